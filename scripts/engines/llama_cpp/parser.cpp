// llama.cpp's own argument parser, for flags.py. It loads no model.
//
//   llama-parser list PROGRAM            each option, as a line of JSON
//   llama-parser try PROGRAM             for each line "FLAG VALUE" of stdin, whether the flag takes the value
//   llama-parser parse PROGRAM WORD...   exits with 0 if the words are taken

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "arg.h"
#include "common.h"

// A handler may exit or write to the terminal, so it runs in a child.
static bool takes(const common_arg & option, common_params & params, const std::string & value) {
    std::cout.flush();
    if (fork() == 0) {
        close(STDIN_FILENO);
        close(STDOUT_FILENO);
        try {
            option.handler_int ? option.handler_int(params, std::stoi(value)) : option.handler_string(params, value);
        } catch (const std::exception &) {
            _exit(1);
        }
        _exit(0);
    }
    int status = 0;
    wait(&status);
    return status == 0;
}

int main(int argc, char ** argv) {
    const std::map<std::string, llama_example> programs = {
        {"server", LLAMA_EXAMPLE_SERVER},
        {"cli", LLAMA_EXAMPLE_CLI},
        {"completion", LLAMA_EXAMPLE_COMPLETION},
        {"mtmd-cli", LLAMA_EXAMPLE_MTMD},
    };
    const std::string job = argv[1];
    const llama_example program = programs.at(argv[2]);
    common_params params;
    if (job == "parse") {
        return !common_params_parse(argc - 2, argv + 2, params, program);
    }
    const auto options = common_params_parser_init(params, program).options;
    for (const auto & option : options) {
        if (job == "list" && !option.is_preset_only) {
            const auto text = [](const char * it) { return it ? it : ""; };
            std::cout << nlohmann::json{
                {"names", option.args},
                {"negations", option.args_neg},
                {"variable", text(option.env)},
                {"count", option.handler_str_str ? 2 : option.handler_int || option.handler_string},
                {"help", text(option.value_hint) + (" " + option.help)},
            } << "\n";
        }
    }
    for (std::string flag, value; job == "try" && std::cin >> flag >> value;) {
        const auto is_meant = [&](const common_arg & it) { return flag == it.args[0]; };
        std::cout << takes(*std::find_if(options.begin(), options.end(), is_meant), params, value) << "\n";
    }
}
