"""Dump the flags of `vllm serve`. Run it with a Python that has vLLM."""

import argparse
import ast
import dataclasses

import vllm
import vllm.platforms
from vllm.platforms.cpu import CpuPlatform

from engines import dump, wheels

PARSER_SOURCES = r"(engine/arg_utils|entrypoints/.*cli_args|entrypoints/cli/serve)\.py"


def later_choices() -> dict[str, list[str]]:
    """The flags that the parser takes any value for, and the names that vLLM then holds them to."""
    from vllm.config.cache import CacheDType
    from vllm.config.speculative import SpeculativeMethod
    from vllm.model_executor.layers.quantization import QUANTIZATION_METHODS
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager

    return {
        "--tool-call-parser": [*ToolParserManager.list_registered(), "None"],
        "--reasoning-parser": ReasoningParserManager.list_registered(),
        "--kv-cache-dtype": list(CacheDType.__args__),
        "--spec-method": list(SpeculativeMethod.__args__),
        "--quantization": [*QUANTIZATION_METHODS, "None"],
    }


def checked_keys(action: argparse.Action) -> list[str]:
    if not callable(action.type) or not dump.succeeds(action.type, "{}") or dump.succeeds(action.type, '{"x":1}'):
        return []
    config = action.type("{}")
    return [it.name for it in dataclasses.fields(config)] if dataclasses.is_dataclass(config) else []


def names_in(wheel: str) -> set[str]:
    """The long flags in a release's source, which is read without installing it."""
    names = set()
    for source in wheels.sources(wheel, PARSER_SOURCES):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".add_argument"):
                names |= {str(it.value) for it in node.args if isinstance(it, ast.Constant)}
            elif isinstance(node, ast.ClassDef) and node.name.endswith("FrontendArgs"):
                fields = (ast.unparse(it.target) for it in node.body if isinstance(it, ast.AnnAssign))
                names |= {"--" + name.replace("_", "-") for name in fields}
    return {name for name in names if name.startswith("--")}


def main() -> None:
    # The parser wants a platform, of which it asks only the name of its devices.
    CpuPlatform.device_type = "cuda"
    vllm.platforms._current_platform = CpuPlatform()
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    program, subcommand = FlexibleArgumentParser(), ServeSubcommand()
    parser = subcommand.subparser_init(program.add_subparsers(dest="subparser"))
    flags, choices = dump.of_parser(parser), later_choices()
    for flag in flags:
        flag.keys = checked_keys(parser._option_string_actions[flag.names[0]])
        if flag.names[0] in choices:
            flag.accepts, flag.is_closed = sorted(choices[flag.names[0]]), True
    published = wheels.by_release("vllm")
    by_release = {release: set.union(*map(names_in, its)) for release, its in published.items()}
    dump.add_history(flags, by_release)
    dump.write("vllm", list(by_release), flags)
    dump.judge_commands("vllm", lambda words: subcommand.validate(program.parse_args(words[1:])))


main()
