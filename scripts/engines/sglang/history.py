"""The flags of SGLang's earlier releases, read from their wheels without installing them."""

import ast
import json
import re
import urllib.request
from collections.abc import Iterator

from remotezip import RemoteZip

OLDEST = (0, 5)
PARSER_SOURCES = re.compile(r"sglang/(cli/serve|srt/server_args|srt/arg_groups/fields/\w+)\.py")


def flags_before(release: str) -> dict[str, set[str]]:
    """For each minor release before this one, the long flags that any of its patches has."""
    request = urllib.request.Request(
        "https://pypi.org/simple/sglang/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}
    )
    wheels = {}
    for file in json.load(urllib.request.urlopen(request))["files"]:
        if match := re.fullmatch(r"sglang-(\d+)\.(\d+)\.(\d+)-.*(any|x86_64)\.whl", file["filename"]):
            wheels[tuple(map(int, match.groups()[:3]))] = file["url"]
    by_release: dict[str, set[str]] = {}
    for version in sorted(it for it in wheels if OLDEST <= it < tuple(map(int, release.split(".")))):
        names = by_release.setdefault(f"{version[0]}.{version[1]}", {"--help"})
        with RemoteZip(wheels[version]) as archive:
            for path in filter(PARSER_SOURCES.fullmatch, archive.namelist()):
                names.update(flags_in(archive.read(path)))
    return by_release


def flags_in(source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        text = ast.unparse(node) if isinstance(node, ast.AnnAssign | ast.Compare) else ""
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".add_argument"):
            yield from quoted_flags(" ".join(map(ast.unparse, node.args)))
        elif isinstance(node, ast.Compare):
            # `sglang serve` looks for its own flags among the words.
            yield from quoted_flags(text)
        elif (field := re.match(r"(\w+): A\[", text)) and "no_cli=True" not in text:
            yield from quoted_flags(text)
            if "cli_name=" not in text:
                yield "--" + field[1].replace("_", "-")


def quoted_flags(code: str) -> list[str]:
    return re.findall(r"'(--[\w-]+)'", code)
