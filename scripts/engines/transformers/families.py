"""Writes src/model/config/families.json: what a config leaves unsaid, for every text model type.

Defaults come from transformers' config classes, and patterns and layouts from fixtures/families.jsonl.
"""

import dataclasses
import json
import re
from typing import Any

import transformers
from peft.utils import transformers_weight_conversion as peft_conversion
from transformers.models.auto import modeling_auto

from engines.project import ROOT, Row, read_rows, write_lines
from engines.transformers.survey import default_config

MAPPINGS = ("CAUSAL_LM", "IMAGE_TEXT_TO_TEXT", "SEQ_TO_SEQ_CAUSAL_LM", "SPEECH_SEQ_2_SEQ", "MASKED_LM")
LETTERS = {"sliding_attention": "S", "hybrid_sliding": "S", "chunked_attention": "C"}

# The survey tests in tests/cli/accuracy.rs fail on a type that belongs in one of these two lists.
CACHE_UNLIKE_THE_RULES = """
big_bird blt florence2 gemma4_unified_assistant openai-gpt prophetnet recurrent_gemma reformer xlm xlnet
"""
LAYOUT_UNLIKE_THE_RULES = """
apertus1p5 bailing_hybrid bart bigbird_pegasus blenderbot-small blenderbot blip-2 blip cosmos3_edge cpmant
deepseek_v4 dory dots3_note dots3_note_text electra ernie4_5_vl_moe florence2 gemma3n_text gemma4 gemma4_text
glm46v glm4v glm5_next glm_ocr glmga granite_docling hrm_text hunyuan_v1_moe hyperclovax_vision_v2 idefics
idefics2 inkling2 inkling2_loop inkling2_loop_text inkling2_text inkling_mm_model inkling_text instructblip
instructblipvideo jetmoe kimi_linear kosmos-2.5 lfm2 lfm2_vl lfm3_vl lighton_ocr longcat_flash marian mbart
mimo_v2_flash minimax mistral_large4 mllama mllama_text_model molmo2 molmo3 moshi moss_transcribe_diarize muse_glimmer
muse_spark mvp nemotron_h_omni ovis2_5 paddleocr_vl pegasus phi4_multimodal pix2struct plbart pp_formulanet
prophetnet qwen2_5_omni_thinker qwen3_omni_moe_thinker qwen4 qwen4_text recurrent_gemma rembert roc_bert rwkv
t5gemma2 trocr unlimited_ocr video_llava vision-encoder-decoder whisper xlnet xlstm xmod zamba zamba2
"""
QUIRKS = {
    "hrm_text": ["looped"],
    "dots3_note_text": ["f32-index"],
    "bigbird_pegasus": ["never-tied"],
    "inkling_text": ["f32-conv"],
    "inkling2_text": ["f32-conv"],
    "inkling2_loop_text": ["f32-conv"],
    "minimax": ["half-state"],
    "xlstm": ["half-state"],
}


def declared_defaults(config_class: Any, wanted: set[str]) -> Row:
    fields = dataclasses.fields(config_class)
    found = {f.name: f.default for f in fields if f.name in wanted and isinstance(f.default, (int, str))}
    return {
        key: value for key, value in found.items() if value or key in ("use_sliding_window", "use_prompt", "is_moe")
    }


def pattern(layer_types: list[str]) -> str:
    """The shortest unit that repeats into the default kinds of attention."""
    letters = "".join(LETTERS.get(kind, "F") for kind in layer_types)
    return next(letters[:n] for n in range(1, len(letters) + 1) if (letters[:n] * len(letters)).startswith(letters))


def layout(tensors: list[str], hidden: int) -> Row:
    in_layers = [line for line in tensors if "{" in line and not re.search("vis|audio|image|mtp", line)]

    def has(name: str) -> bool:
        return any(re.search(name, line) for line in in_layers)

    traits = {
        "plain-mlp": not has(r"gate_proj|gate_up|\.w3|input_linear|c_fc_1|\.Wi\b|\.v1\b"),
        "fused-gate-up": has(r"mlp\.gate_up_proj\.weight"),
        "fused-qkv": has(r"(query_key_value|c_attn|qkv_proj|[Ww]qkv)\.weight"),
        "qkv-bias": has(r"(q_proj|query|query_key_value|c_attn|qkv_proj)\.bias"),
        "output-bias": has(r"(o_proj|out_proj|att\w+\.(dense|c_proj))\.bias"),
        "mlp-bias": has(r"(down_proj|fc2|4h_to_h|mlp\.c_proj|fc_out)[._]bias"),
        "qk-norm": has(r"\.q_(layer)?norm\.weight"),
        "learned-positions": any(
            re.search(r"^(?!.*(vis|audio)).*(wpe|position_embeddings|embed_positions)", t) for t in tensors
        ),
    }
    norms = sum(
        bool(re.search(rf"\{{0[-,}}]\S*(norm|Norm|ln_)(?<![qk]_norm)\S* \w+ {hidden}$", line)) for line in in_layers
    )
    return {"traits": [name for name, holds in traits.items() if holds], "norms": norms}


def main() -> None:
    # A default is worth keeping only if the Rust code can ask for its key.
    wanted = {key for path in (ROOT / "src").rglob("*.rs") for key in re.findall(r'"(\w+)"', path.read_text())}
    rows: dict[str, Row] = {}

    def row(model_type: str, config_class: Any) -> Row:
        return rows.setdefault(model_type, {"classes": [], "defaults": declared_defaults(config_class, wanted)})

    for mapping in MAPPINGS:
        for model_type, names in getattr(modeling_auto, f"MODEL_FOR_{mapping}_MAPPING_NAMES").items():
            classes = row(model_type, transformers.CONFIG_MAPPING[model_type])["classes"]
            classes += [name for name in ([names] if isinstance(names, str) else names) if name not in classes]

    # Plain types first, so that a wrapper's defaults do not stand for its decoder's.
    for record in sorted(read_rows("families"), key=lambda record: "text_config" in record["config"]):
        model_type = record["id"]
        config = default_config(model_type).get_text_config()
        family = row(config.model_type or model_type, type(config))
        if config.model_type not in ("", model_type):
            rows[model_type]["decoder"] = config.model_type
        if "norms" not in family:
            family |= layout(record["tensors"], getattr(config, "hidden_size", 0))
            if kinds := getattr(config, "layer_types", None):
                family["pattern"] = pattern(kinds)

    for model_type, family in rows.items():
        family.setdefault("traits", []).extend(QUIRKS.get(model_type, []))
        conversion = peft_conversion._MODEL_TO_CONVERSION_PATTERN.get(model_type)
        family["traits"] += ["adapted-experts"] * (conversion in peft_conversion._MOE_FUSED_TARGETS)
        family["traits"] += ["custom-cache"] * (model_type in CACHE_UNLIKE_THE_RULES.split())
        family["traits"] += ["custom-layout"] * (model_type in LAYOUT_UNLIKE_THE_RULES.split())
    kept = {name: {key: value for key, value in family.items() if value} for name, family in sorted(rows.items())}
    lines = (f'"{name}":{json.dumps(row, separators=(",", ":"))}' for name, row in kept.items())
    write_lines("src/model/config/families.json", ["{", ",\n".join(lines), "}"])


if __name__ == "__main__":
    main()
