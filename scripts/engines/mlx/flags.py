"""Dump the flags of mlx-lm's programs. Run it with a Python that has mlx-lm."""

import argparse
import contextlib
import importlib
from unittest import mock

import mlx_lm

from engines import dump


def parser_of(program: str) -> argparse.ArgumentParser:
    """Some programs build their parser in `main`, which is stopped when it is about to parse."""
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit) as parse,
        contextlib.suppress(SystemExit),
    ):
        importlib.import_module(f"mlx_lm.{program}").main()
    parser: argparse.ArgumentParser = parse.call_args.args[0]
    return parser


parsers = {program: parser_of(program) for program in ("server", "generate", "chat", "benchmark", "convert")}
flags = dump.merged({program: dump.of_parser(parser) for program, parser in parsers.items()})
dump.write("mlx", [mlx_lm.__version__], flags)
dump.judge_commands("mlx", lambda words: parsers[words[0].removeprefix("mlx_lm.")].parse_args(words[1:]))
