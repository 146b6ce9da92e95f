"""The flags of SGLang's earlier releases, read from their wheels without installing them."""

import ast
import re
from collections.abc import Iterator

from engines import wheels

PARSER_SOURCES = r"(cli/serve|srt/server_args|srt/arg_groups/fields/\w+)\.py"


def flags_before(release: str) -> dict[str, set[str]]:
    """For each minor release before this one, the long flags that any of its patches has."""
    earlier = {name: its for name, its in wheels.by_release("sglang").items() if name != release}
    return {
        name: {"--help"}.union(*(flags_in(source) for wheel in its for source in wheels.sources(wheel, PARSER_SOURCES)))
        for name, its in earlier.items()
    }


def flags_in(source: str) -> Iterator[str]:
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
