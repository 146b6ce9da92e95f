"""Write an engine's models.txt from its answers. src/engine/serving/support.rs describes the table."""

from collections import defaultdict
from collections.abc import Iterable

from engines import configs, project
from engines.project import Row


def write(engine: str, answers: Iterable[Row], unmodelled: Iterable[str]) -> None:
    """`answers` are for models with no special flags. `unmodelled` are the types whose caches we get wrong."""
    by_class: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for answer in answers:
        config = configs.of_row(answer)
        # A refusal of a quantized checkpoint may be of its format.
        if config.get("architectures") and not ("refused" in answer and "quantization_config" in config):
            by_class[config["architectures"][0], config["model_type"]].append(answer)
    lines = []
    for (name, model_type), its in sorted(by_class.items()):
        built = [it for it in its if "refused" not in it and "unasked" not in it]
        if built:
            standing = "unmodelled" if model_type in unmodelled else "checked"
        else:
            standing = "refused" if all("refused" in it for it in its) else "unasked"
        traits = sorted({trait for it in built or its for trait in it.get("traits", [])})
        lines.append(" ".join([name, model_type, standing, *traits]))
    project.write_lines(f"src/engine/{engine}/models.txt", lines)
