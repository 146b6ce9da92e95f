"""List the architectures that SGLang has code of its own for."""

from engines import project
from engines.sglang import machine


def main() -> None:
    machine.set_up("h100")
    from sglang.srt.models.registry import import_model_classes

    # The registry itself passes over a model that it cannot import.
    native = import_model_classes("sglang.srt.models", strict=True)
    project.write_lines("src/engine/sglang/architectures.txt", sorted(native))


main()
