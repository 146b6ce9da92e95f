"""Dump the flags of llama.cpp's programs.

flags.py BUILD LLAMA_PARSER EARLIER_BUILD FOLDER_OF_ITS_PROGRAMS
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from engines import dump

PROGRAMS = ("server", "cli", "completion", "mtmd-cli")
# Their values name this machine's devices, or another machine, so they are not tried.
UNTRIED = re.compile(r"--rpc|--.*device.*|--.*override-tensor.*|--connect.*|--server-base")
# llama.cpp takes these wherever it takes `on` and `off`, and `all` wherever it counts layers.
UNDOCUMENTED = ["on", "off", "true", "false", "enabled", "disabled", "1", "0", "all"]

build, parser, earlier_build, earlier_programs = sys.argv[1:]


def ask(*arguments: str, text: str = "") -> str:
    # Some handlers create the file that they are given.
    with tempfile.TemporaryDirectory() as folder:
        run = subprocess.run([parser, *arguments], input=text, cwd=folder, capture_output=True, text=True, check=True)
    return run.stdout


def taken(program: str, name: str, values: list[str]) -> list[str]:
    answers = ask("try", program, text="".join(f"{name} {value}\n" for value in values)).split()
    return [value for value, answer in zip(values, answers, strict=True) if answer == "1"]


def flag_of(program: str, option: dict[str, Any]) -> dump.Flag:
    names = sorted(option["names"], key=lambda name: not name.startswith("--"))
    flag = dump.Flag(names, option["negations"], [option["variable"]] * bool(option["variable"]), str(option["count"]))
    if "the argument has been removed" in option["help"]:
        flag.releases = ["gone"]
    elif flag.count == "1" and not any(map(UNTRIED.fullmatch, names)):
        first = option["names"][0]
        flag.accepts = taken(program, first, dump.PROBES)
        if not {"x", "ff", "{}"} & {*flag.accepts}:
            words = [*re.findall(r"[A-Za-z][\w.+-]*\w", option["help"]), *UNDOCUMENTED]
            is_number = bool({"2", "64", "0.5"} & {*flag.accepts})
            words = [it for it in dict.fromkeys(words) if it not in dump.PROBES and not (is_number and it.isdigit())]
            flag.accepts += taken(program, first, words)
            flag.is_closed = not is_number and any(it[0].isalpha() for it in flag.accepts)
            flag.is_list = flag.is_closed and bool(taken(program, first, [",".join(flag.accepts[-1:] * 2)]))
    return flag


def names_in_help(program: Path) -> set[str]:
    text = subprocess.run([program, "--help"], capture_output=True, text=True, check=True).stdout
    starts = re.findall(r"(?m)^((?:--?\w[\w.-]*, +)*--?\w[\w.-]*)(.*)", text)
    return {name for names, rest in starts if "has been removed" not in rest for name in re.split(", +", names)}


flags = dump.merged({it: [flag_of(it, json.loads(row)) for row in ask("list", it).splitlines()] for it in PROGRAMS})
current = {name for flag in flags if not flag.releases for name in flag.names + flag.negations}
# Only a build that was made with its back end lists `--rpc`.
earlier = {"--rpc"}.union(*(names_in_help(Path(earlier_programs, f"llama-{it}")) for it in PROGRAMS))
dump.add_history(flags, {earlier_build: earlier, build: current})
dump.write("llama_cpp", [earlier_build, build], flags)
dump.judge_commands("llama_cpp", lambda words: ask("parse", words[0].removeprefix("llama-"), *words[1:]))
