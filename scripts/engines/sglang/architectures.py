"""List the architectures that SGLang has code of its own for, each with the first release that defines its class."""

import re

from engines import project, wheels
from engines.sglang import machine


def first_releases() -> dict[str, str]:
    first: dict[str, str] = {}
    for wheel in (wheel for its in wheels.by_release("sglang").values() for wheel in its):
        release = wheel.rpartition("/")[2].split("-")[1]
        for source in wheels.sources(wheel, r"srt/models/.*\.py"):
            first = dict.fromkeys(re.findall(r"^class (\w+)", source, re.MULTILINE), release) | first
    return first


def main() -> None:
    first = first_releases()
    machine.set_up("h100")
    from sglang.srt.models.registry import import_model_classes

    # The registry itself passes over a model that it cannot import.
    native = import_model_classes("sglang.srt.models", strict=True)
    lines = (f"{name} {first.get(name, '')}".strip() for name in sorted(native))
    project.write_lines("src/engine/sglang/architectures.txt", lines)


main()
