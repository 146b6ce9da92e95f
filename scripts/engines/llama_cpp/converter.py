"""Write the table of the model classes that llama.cpp's converter registers.

    converter.py LLAMA_CPP_CHECKOUT

Each line has a class, its GGUF architecture, and `mtp` if conversion keeps its multi-token-prediction blocks.
The converter is parsed and not imported, so this needs nothing but Python.
"""

import ast
import re
import sys
from pathlib import Path

from engines import project


def class_attribute(classes: dict[str, ast.ClassDef], name: str, attribute: str) -> str | None:
    """The source of a class attribute's value, following the base classes from left to right."""
    if name not in classes:
        return None
    for statement in classes[name].body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == attribute:
            return ast.unparse(statement.value)
    inherited = (class_attribute(classes, ast.unparse(base), attribute) for base in classes[name].bases)
    return next(filter(None, inherited), None)


def registered_names(node: ast.ClassDef) -> list[str]:
    calls = [call for call in node.decorator_list if isinstance(call, ast.Call)]
    arguments = [argument for call in calls if ast.unparse(call.func).endswith(".register") for argument in call.args]
    return [str(argument.value) for argument in arguments if isinstance(argument, ast.Constant)]


def main() -> None:
    checkout = Path(sys.argv[1])
    constants = (checkout / "gguf-py/gguf/constants.py").read_text(encoding="utf-8")
    architectures = dict(re.findall(r'MODEL_ARCH\.(\w+):\s+"([^"]+)"', constants))
    modules = [ast.parse(path.read_text(encoding="utf-8")) for path in sorted(checkout.glob("conversion/*.py"))]
    classes = {node.name: node for module in modules for node in module.body if isinstance(node, ast.ClassDef)}
    lines = {}
    for name, node in classes.items():
        constant = (class_attribute(classes, name, "model_arch") or "").rpartition(".")[2]
        if constant in architectures and constant != "MMPROJ":
            keeps_mtp = class_attribute(classes, name, "supports_mtp_export") == "True"
            drops_mtp = class_attribute(classes, name, "no_mtp") == "True"
            for registered in registered_names(node):
                lines[registered] = architectures[constant] + (" mtp" if keeps_mtp and not drops_mtp else "")
    project.write_lines("src/model/gguf/converter.txt", map(" ".join, sorted(lines.items())))


if __name__ == "__main__":
    main()
