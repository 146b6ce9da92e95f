//! The command line as clap sees it, built from the library's own list of options.

use clap::{Arg, ArgAction};
use strum::VariantArray;

use super::flag::flag;
use super::{doctor, housekeeping, serve};
use crate::quant::quality;
use crate::request::Command;
use crate::training;

/// The id of the arguments that have no flag.
pub(super) const OPERANDS: &str = "operands";

const HELP: &str = "\
{about}

Examples:
  vram-fit meta-llama/Llama-3.1-70B --gpu rtx4090
  vram-fit Qwen/Qwen3-32B -g 2x3090 -q Q6_K -c 32k
  vram-fit llama3.1:8b --gpu auto
  vram-fit Qwen/Qwen3-32B --gpu h100 --engine vllm --users 16
  vram-fit recommend --gpu 12GB
  vram-fit hardware Qwen/Qwen3-32B --min-speed 30
  vram-fit explain --gpu 4090 -- vllm serve Qwen/Qwen3-8B
  vram-fit explain compose.yaml --gpu l40s
  vram-fit train meta-llama/Llama-3.1-8B --gpu 24GB
  vram-fit check .

{usage-heading} {usage}

{all-args}{after-help}";

const SHORT_HELP: &str = "\
{about}

Start with one of these:
  vram-fit Qwen/Qwen3-32B --gpu rtx4090       does it fit, and how to start it?
  vram-fit llama3.1:8b --gpu auto             an Ollama model, on this machine
  vram-fit recommend --gpu 12GB               the best models for a GPU
  vram-fit hardware Qwen/Qwen3-32B            what to buy or rent for a model
  vram-fit train Qwen/Qwen3-8B --gpu 24GB     does fine-tuning fit?
  vram-fit explain -g 4090 -- vllm serve ID   will this command start?
  vram-fit check .                            is a model card true?
  vram-fit serve                              all of it in a browser

{usage-heading} vram-fit [COMMAND] [MODEL]... [OPTIONS]

MODEL is a Hugging Face id or address, an Ollama name, a folder or a file.

The usual options:
{options}

--help lists every command and option, and `vram-fit COMMAND -h` describes one.{after-help}";

/// The options that short help lists, beside a command's own.
const USUAL_OPTIONS: [&str; 7] = ["gpu", "quant", "context", "batch", "engine", "ram", "json"];

const EXIT_CODES: &str = "Exit codes: 0 answered (also when nothing fits), 1 a check failed, \
    2 bad arguments or a broken model, 3 the Hub failed or refused.";

const MODEL_HELP: &str =
    "A Hub id or address, id:Q4_K_M, a folder, a config.json, or a .gguf or .safetensors file";

const MODELS_HELP: &str = "A Hub id or address, id:Q4_K_M, an Ollama name, a folder, a config.json, or a \
    .gguf or .safetensors file. Several are compared; with none, models are recommended for --gpu";

pub(super) fn program() -> clap::Command {
    let others = Command::VARIANTS.iter().filter(|&&command| command != Command::Estimate);
    job(Command::Estimate)
        .name("vram-fit")
        .bin_name("vram-fit")
        .version(env!("CARGO_PKG_VERSION"))
        .help_template(HELP)
        .after_help(format!("{EXIT_CODES}\n\n{}", quality::CREDIT))
        .max_term_width(100)
        .args_conflicts_with_subcommands(true)
        .arg_required_else_help(true)
        .subcommands(others.map(|&command| job(command)))
        .subcommand(serve::subcommand())
        .subcommand(doctor::subcommand())
        .subcommands(housekeeping::subcommands())
}

/// The same program, whose help is one screen for each command.
pub(super) fn with_short_help() -> clap::Command {
    let shortened = |job: clap::Command, command: Command| {
        // A subcommand's own options are those that `vram-fit MODEL` lacks.
        let common = Command::Estimate.declared_options();
        let is_own = |name: &str| common.iter().all(|it| it.info().name != name);
        let is_listed =
            |name: &str| USUAL_OPTIONS.contains(&name) || name == OPERANDS || is_own(name);
        let echoes = training::options::TRAINERS_SWITCHES.iter().map(|it| it.info().name);
        job.mut_args(|arg| {
            let name = arg.get_id().as_str();
            let is_echo = command == Command::Train && echoes.clone().any(|it| it == name);
            let is_hidden = is_echo || !is_listed(name);
            arg.hide(is_hidden).help_heading(None)
        })
    };
    let main = shortened(program(), Command::Estimate).help_template(SHORT_HELP);
    main.after_help(quality::CREDIT).mut_subcommands(|job| match job.get_name().parse() {
        Ok(command) => shortened(job, command).after_help("--help lists every option."),
        Err(_) => job,
    })
}

fn job(command: Command) -> clap::Command {
    let operand = |name, help| Arg::new(OPERANDS).value_name(name).help(help);
    let several = |name, help| operand(name, help).num_args(0..).action(ArgAction::Append);
    let model = operand("MODEL", MODEL_HELP);
    let (about, operands) = match command {
        Command::Estimate => (
            "Will this model fit my GPU? Reads its headers, never its weights",
            several("MODEL", MODELS_HELP),
        ),
        Command::Recommend => {
            return with_flags(command)
                .about("List the best models for a rig, or for several side by side");
        }
        Command::Hardware => {
            ("List the smallest rigs that run a model well, to buy or to rent", model)
        }
        Command::Explain => (
            "Say whether a command, a script, a Compose file or Kubernetes manifests start on a rig. They are never run",
            operand(
                "COMMAND|FILE",
                "A command as words or as one string, or a file [default: read from stdin]",
            )
            .num_args(0..)
            .trailing_var_arg(true),
        ),
        Command::Inspect => {
            ("Show a model's dimensions, layers and stored types, and where each came from", model)
        }
        Command::Train => {
            ("Size fine-tuning: the peak, the cards needed and the largest batch", model)
        }
        Command::Rules => {
            ("Show the well-known rules of thumb beside this program's figure", model)
        }
        Command::Check => (
            "Verify the hardware claims of model cards, and that deployment files start, for CI",
            several(
                "PATH|MODEL",
                "Folders, cards, Hub ids, or with --gpu, Compose files, manifests and scripts [default: .]",
            ),
        ),
        Command::Card => (
            "Make a hardware table for a model card, or keep one up to date",
            operand("MODEL", "A Hub id or address, or the folder that the card is in")
                .required(true),
        ),
        Command::Gpus => (
            "List or search the known cards",
            several("WORD", "Part of a card's name, or a vendor"),
        ),
    };
    with_flags(command).about(about).arg(operands)
}

fn with_flags(command: Command) -> clap::Command {
    let flags = command.options().into_iter().flat_map(|group| {
        group.declared.into_iter().map(move |option| flag(option).help_heading(&group.heading))
    });
    // A negative number goes to its option's own parser, whose error names the option.
    clap::Command::new(command.to_string()).args(flags).allow_negative_numbers(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flag_definitions_are_consistent() {
        super::program().debug_assert();
        super::with_short_help().debug_assert();
    }
}
