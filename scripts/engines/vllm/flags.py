"""Dump the flags of `vllm serve`, and the releases that have each architecture. Run it with a Python that has vLLM."""

import argparse
import ast
import dataclasses
import json
import re
import urllib.request

import vllm
import vllm.platforms
from remotezip import RemoteZip
from vllm.platforms.cpu import CpuPlatform

from engines import dump, project

# The first release whose default engine is V1.
OLDEST = (0, 8)
PARSER_SOURCES = re.compile(r"vllm/(engine/arg_utils|entrypoints/.*cli_args|entrypoints/cli/serve)\.py")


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


def wheels() -> dict[str, list[str]]:
    """For each minor release up to the installed one, the address of a wheel of each patch."""
    request = urllib.request.Request(
        "https://pypi.org/simple/vllm/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}
    )
    found = {}
    for file in json.load(urllib.request.urlopen(request))["files"]:
        if match := re.fullmatch(r"vllm-(\d+)\.(\d+)\.(\d+)-.*x86_64\.whl", file["filename"]):
            found[tuple(map(int, match.groups()))] = file["url"]
    installed = tuple(map(int, vllm.__version__.split(".")))
    by_release: dict[str, list[str]] = {}
    for version in sorted(it for it in found if OLDEST <= it <= installed):
        by_release.setdefault(f"{version[0]}.{version[1]}", []).append(found[version])
    return by_release


def names_in(wheel: str) -> set[str]:
    """The long flags in a release's source, which is read without installing it."""
    names = set()
    with RemoteZip(wheel) as archive:
        for path in filter(PARSER_SOURCES.fullmatch, archive.namelist()):
            for node in ast.walk(ast.parse(archive.read(path))):
                if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".add_argument"):
                    names |= {str(it.value) for it in node.args if isinstance(it, ast.Constant)}
                elif isinstance(node, ast.ClassDef) and node.name.endswith("FrontendArgs"):
                    fields = (ast.unparse(it.target) for it in node.body if isinstance(it, ast.AnnAssign))
                    names |= {"--" + name.replace("_", "-") for name in fields}
    return {name for name in names if name.startswith("--")}


def architectures_in(wheel: str) -> set[str]:
    with RemoteZip(wheel) as archive:
        registry = archive.read("vllm/model_executor/models/registry.py").decode()
    return set(re.findall(r'^ +"(\w+)": *\(', registry, re.MULTILINE))


def write_architectures(wheels_by_release: dict[str, list[str]], last: dict[str, str]) -> None:
    """Each architecture that some of the releases lack, with the first and the last that have it."""
    first: dict[str, str] = {}
    for release, its in wheels_by_release.items():
        first = dict.fromkeys(architectures_in(its[-1]), release) | first
    oldest = next(iter(wheels_by_release))
    names = sorted({*last} | {name for name, release in first.items() if release != oldest})
    lines = (f"{name} {first.get(name, oldest)} {last.get(name, '')}".rstrip() for name in names)
    (project.ROOT / "src/engine/vllm/architectures.txt").write_text("".join(f"{line}\n" for line in lines))


def main() -> None:
    # The parser wants a platform, of which it asks only the name of its devices.
    CpuPlatform.device_type = "cuda"
    vllm.platforms._current_platform = CpuPlatform()
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.model_executor.models.registry import _PREVIOUSLY_SUPPORTED_MODELS
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    program, subcommand = FlexibleArgumentParser(), ServeSubcommand()
    parser = subcommand.subparser_init(program.add_subparsers(dest="subparser"))
    flags, choices = dump.of_parser(parser), later_choices()
    for flag in flags:
        flag.keys = checked_keys(parser._option_string_actions[flag.names[0]])
        if flag.names[0] in choices:
            flag.accepts, flag.is_closed = sorted(choices[flag.names[0]]), True
    published = wheels()
    by_release = {release: set.union(*map(names_in, its)) for release, its in published.items()}
    dump.add_history(flags, by_release)
    dump.write("vllm", list(by_release), flags)
    dump.judge_commands("vllm", lambda words: subcommand.validate(program.parse_args(words[1:])))
    write_architectures(published, _PREVIOUSLY_SUPPORTED_MODELS)


main()
