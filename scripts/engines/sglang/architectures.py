"""Lists the architectures that SGLang has, and those that it leaves to transformers."""

from types import SimpleNamespace

from engines import configs, dump, project
from engines.sglang import machine


def main() -> None:
    machine.set_up("h100")
    from sglang.srt.configs.model_config import ModelImpl
    from sglang.srt.model_loader.utils import resolve_transformers_arch
    from sglang.srt.models.registry import import_model_classes
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

    # The registry itself passes over a model that it cannot import.
    native = set(import_model_classes("sglang.srt.models", strict=True))
    others = set(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values())
    others.update(name for model in project.models().values() for name in model["config"]["architectures"])
    others.update(name for family in configs.families().values() for name in family.get("classes", []))
    # Only the class decides whether the fallback is allowed.
    config = SimpleNamespace(
        hf_config=None, hf_text_config=None, is_generation=True, is_multimodal=False, model_impl=ModelImpl.AUTO
    )
    allowed = [name for name in others - native if dump.succeeds(resolve_transformers_arch, config, [name])]
    project.write_lines(
        "src/engine/sglang/architectures.txt", sorted([*native, *(f"{it} transformers" for it in allowed)])
    )


main()
