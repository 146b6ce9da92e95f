//! The memory of a multimodal projector: its weights, and the compute buffer of its vision tower.

use serde_json::Value;

use super::settings::{LlamaSettings, ProjectorPlace};
use crate::format::gguf::Header;
use crate::limits;
use crate::model::{Model, Place};
use crate::placement::Usage;
use crate::units::Bytes;

/// Working memory where it is not modelled. One log leaves 1.4 GiB unaccounted, weights included.
const ALLOWANCE: Bytes = Bytes::mib(400);

/// What the projector takes wherever it is placed; nothing if none is loaded.
pub(super) fn usage(model: &Model, settings: &LlamaSettings) -> Usage {
    let (weights, tower) = match &model.projector {
        _ if settings.projector == ProjectorPlace::NotLoaded => return Usage::default(),
        Some(file) => (file.bytes, file.header.as_ref().and_then(VisionTower::of_header)),
        None if settings.towers_as_projector => {
            let towers = model.tensors.iter().filter(|tensor| tensor.place == Place::Tower);
            let weights = towers.map(|tensor| Bytes::new(tensor.elements()) * 2).sum();
            (weights, VisionTower::of_config(model))
        }
        None => return Usage::default(),
    };
    match tower {
        _ if weights == Bytes::ZERO => Usage::default(),
        Some(tower) if settings.build.reserves_projector_buffer => {
            Usage { weights, compute: tower.buffer(settings.flash_attn()), ..Usage::default() }
        }
        _ => Usage { weights, overhead: ALLOWANCE, ..Usage::default() },
    }
}

struct VisionTower {
    width: u64,
    ffn_width: u64,
    heads: u64,
    /// Of the image that llama.cpp reserves the buffer for.
    patches: u64,
}

impl VisionTower {
    fn of_header(header: &Header) -> Option<Self> {
        let text = |key: &str| header.metadata.get(key).and_then(Value::as_str);
        // A tower inside a model's file has its keys under that model's architecture.
        let architecture = text("general.architecture")?;
        let kind = text("clip.vision.projector_type").or(text("clip.projector_type"));
        let count = |key: &str| {
            let value = header.metadata.get(&format!("{architecture}.vision.{key}"))?;
            Some(value.as_u64()?.min(limits::DIMENSION))
        };
        let width = count("embedding_length")?;
        Some(Self {
            width,
            ffn_width: count("feed_forward_length").unwrap_or(4 * width),
            heads: count("attention.head_count")?,
            patches: patches(
                kind.unwrap_or(architecture),
                count("image_size"),
                count("patch_size"),
            )?,
        })
    }

    fn of_config(model: &Model) -> Option<Self> {
        let count = |key: &str| model.config.count(&format!("vision_config.{key}"));
        let width = count("embed_dim").or(count("hidden_size"))?;
        Some(Self {
            width,
            ffn_width: count("intermediate_size").unwrap_or(4 * width),
            heads: count("num_attention_heads").or(count("num_heads"))?,
            patches: patches(model.config.model_type()?, count("image_size"), count("patch_size"))?,
        })
    }

    fn buffer(&self, flash_attn: bool) -> Bytes {
        let scores = if flash_attn { 0 } else { self.heads.saturating_mul(self.patches) };
        Bytes::product(&[4, self.patches, scores.saturating_add(3 * self.width + self.ffn_width)])
    }
}

/// Towers that take images of any size warm up on a fixed number of tokens, each merged from
/// several patches (`set_warmup_n_tokens` in `mtmd-model.cpp`). The others have one image size.
fn patches(kind: &str, image_size: Option<u64>, patch_size: Option<u64>) -> Option<u64> {
    const WARMUPS: &[(&[&str], u64)] = &[
        (&["qwen", "glm4v", "glm5v", "kimik", "dots", "exaone4_5", "mimovl"], 46 * 46 * 4),
        (&["pixtral", "mistral3", "lightonocr", "kimivl", "lfm2"], 256 * 4),
        (&["gemma4"], 256 * 9),
    ];
    let warmup = WARMUPS.iter().find(|(kinds, _)| kinds.iter().any(|it| kind.starts_with(it)));
    match warmup {
        Some(&(_, patches)) => Some(patches),
        None => Some(image_size?.checked_div(patch_size?)?.pow(2)),
    }
}
