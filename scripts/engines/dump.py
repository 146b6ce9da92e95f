"""The format of fixtures/flags, and how an argparse parser is put into it."""

import argparse
import contextlib
import io
import shlex
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field

from engines import project

# Values that every flag is tried with. Which of them it takes shows its type.
PROBES = ["2", "64", "0.5", "8k", "1GB", "{}", "x", "ff", "-1", "auto", "None"]


@dataclass
class Flag:
    names: list[str] = field(default_factory=list)
    negations: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    # The words that follow it, as argparse's `nargs`. `=` is a value that must be attached.
    count: str = "0"
    # The probes and the documented words that it took.
    accepts: list[str] = field(default_factory=list)
    # It takes nothing but those.
    is_closed: bool = False
    # It takes several of those, with commas between.
    is_list: bool = False
    # The keys that its JSON object may have, if they are checked.
    keys: list[str] = field(default_factory=list)
    # Empty if all of the engine's programs have it.
    programs: list[str] = field(default_factory=list)
    # The first and the last of the dump's releases that have it. Empty if all have, and `gone` if none has.
    releases: list[str] = field(default_factory=list)


def write(engine: str, releases: list[str], flags: Iterable[Flag]) -> None:
    """The last of `releases` is the one whose parser was asked."""
    rows = [{key: value for key, value in asdict(flag).items() if value} for flag in flags]
    project.write_rows(f"flags/{engine}", [{"releases": releases}, *rows])


def read(engine: str) -> tuple[list[str], list[Flag]]:
    head, *rows = project.read_rows(f"flags/{engine}")
    return head["releases"], [Flag(**row) for row in rows]


def succeeds(work: Callable[..., object], *arguments: object) -> bool:
    try:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            work(*arguments)
    except (Exception, SystemExit):
        return False
    return True


def of_parser(parser: argparse.ArgumentParser) -> list[Flag]:
    flags = []
    for action in parser._actions:
        spellings = [name for name, its in parser._option_string_actions.items() if its is action]
        if not spellings:
            continue
        spellings.sort(key=lambda name: not name.startswith("--"))
        flag = Flag(spellings, count="1" if action.nargs is None else str(action.nargs))
        if flag.count == "0" and not isinstance(action, argparse._StoreConstAction | argparse._HelpAction):
            flag.negations = [name for name in spellings if turns_off(parser, action, name)]
            flag.names = [name for name in spellings if name not in flag.negations]
        elif action.choices:
            candidates = sorted({*map(str, action.choices), *PROBES})
            flag.accepts, flag.is_closed = [it for it in candidates if takes(parser, action, it)], True
        elif flag.count != "0":
            flag.accepts = [probe for probe in PROBES if takes(parser, action, probe)]
        flags.append(flag)
    return flags


def takes(parser: argparse.ArgumentParser, action: argparse.Action, value: str) -> bool:
    return succeeds(parser._get_values, action, [value])


def turns_off(parser: argparse.ArgumentParser, action: argparse.Action, name: str) -> bool:
    namespace = argparse.Namespace()
    succeeds(action, parser, namespace, [], name)
    return getattr(namespace, action.dest, None) is False


def merged(by_program: dict[str, list[Flag]]) -> list[Flag]:
    """The flags of several programs, where those that are alike have one row."""
    flags: list[Flag] = []
    owners: list[list[str]] = []
    for program, its in by_program.items():
        for flag in its:
            if flag not in flags:
                flags.append(flag)
                owners.append([])
            owners[flags.index(flag)].append(program)
    for flag, programs in zip(flags, owners, strict=True):
        flag.programs = programs if len(programs) < len(by_program) else []
    return flags


def add_history(flags: list[Flag], by_release: dict[str, set[str]]) -> None:
    """Notes when each flag came and went, from the names that each release has, the current one last."""
    releases = list(by_release)
    known = {name for flag in flags for name in flag.names + flag.negations}
    flags += [Flag([name], count="?") for name in sorted(set.union(*by_release.values()) - known)]
    for flag in flags:
        having = [release for release, names in by_release.items() if names & {*flag.names, *flag.negations}]
        if having and [having[0], having[-1]] != [releases[0], releases[-1]]:
            flag.releases = [having[0], having[-1]]


def judge_commands(engine: str, start: Callable[[list[str]], object]) -> None:
    """Notes beside each of the engine's awkward commands whether `start` takes its words."""
    rows = project.read_rows("flags/commands")
    for row in rows:
        if row["engine"] == engine:
            row["is_taken"] = succeeds(start, shlex.split(row["command"]))
    project.write_rows("flags/commands", rows)
