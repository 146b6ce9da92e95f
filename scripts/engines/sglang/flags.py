"""Dump the flags of `sglang serve`. Run it with a Python that has SGLang."""

import argparse

import sglang
from sglang.cli import serve
from sglang.srt import server_args

from engines import dump
from engines.sglang import history


def start(words: list[str]) -> None:
    _, arguments = serve._extract_model_type_override(words[2:])
    parser.parse_args(serve._normalize_positional_model_path(arguments)[0])


parser = argparse.ArgumentParser()
server_args.ServerArgs.add_cli_args(parser)
flags = dump.of_parser(parser)
for flag in flags:
    # The parser still has these, in order to say what took their place.
    if flag.names[0] in server_args.REMOVED_FLAGS:
        flag.releases = ["gone"]
# `sglang serve` takes these out before the parser sees them.
flags += [
    dump.Flag(["--model-type"], count="1", accepts=dump.PROBES, programs=["serve"]),
    dump.Flag(["--dry-run"], programs=["serve"]),
]
release = ".".join(sglang.__version__.split(".")[:2])
by_release = history.flags_before(release)
by_release[release] = {name for flag in flags if not flag.releases for name in flag.names + flag.negations}
dump.add_history(flags, by_release)
dump.write("sglang", list(by_release), flags)
dump.judge_commands("sglang", start)
