"""Rewrite each engine's flags.txt from its dump. The last column is our own judgement, and is kept.

src/engine/flags/table.rs describes the columns.
"""

import sys

from engines import dump, project


def value_of(flag: dump.Flag, engine: str) -> str:
    """The narrowest type that holds what the flag took."""
    accepts = flag.accepts
    if flag.count == "0":
        return ""
    if flag.is_closed:
        kind = "list" if flag.is_list else "one"
    elif {"x", "ff"} & {*accepts} or ("1GB" in accepts and engine != "llama_cpp"):
        kind = "text"
    elif "{}" in accepts:
        kind = "json"
    elif not {"2", "64", "0.5"} & {*accepts}:
        kind = "text"
    elif engine == "llama_cpp":
        kind = "prefix"
    else:
        kind = "number" if "0.5" in accepts else "count" if "8k" in accepts else "int"
    words = accepts if flag.is_closed else [] if kind == "text" else [it for it in accepts if it[0].isalpha()]
    return " ".join([kind + flag.count.replace("1", ""), *words, *(f".{key}" for key in flag.keys)])


def rewrite(engine: str) -> None:
    path = project.ROOT / "src/engine" / engine / "flags.txt"
    old = [[cell.strip() for cell in line.split("|")] for line in path.read_text().splitlines()[1:]]
    releases, flags = dump.read(engine)
    lines, listed = [f"releases {' '.join(releases)}"], set()
    for flag in flags:
        names = [*flag.names, *(f"!{it}" for it in flag.negations), *(f"${it}" for it in flag.variables)]
        listed |= {*names}
        # Programs of one engine may give a short name different meanings.
        bearing = next((row[-1] for row in old if names[0] in row[0].split()), "?")
        cells = [" ".join(names), value_of(flag, engine), " ".join(flag.programs), " ".join(flag.releases), bearing]
        lines.append(" | ".join(cells))
    # People go on pasting a flag long after every release that is dumped has lost it.
    for names_cell, value, programs, _, bearing in old:
        if left := [name for name in names_cell.split() if name not in listed and name.lstrip("!") not in listed]:
            lines.append(" | ".join([" ".join(left), value, programs, "gone", bearing]))
    path.write_text("".join(f"{' '.join(line.split())}\n" for line in lines))


for engine in sys.argv[1:]:
    rewrite(engine)
