//! What a GGUF file is for, by its header.

use serde_json::Value;

use super::names::is_draft_word;
use crate::format::gguf::Header;
use crate::format::names::words;

/// `general.file_type`, by `llama_ftype` in llama.cpp's `llama.h`. The gaps are retired types.
const FILE_TYPES: &str = "F32 F16 Q4_0 Q4_1 - - - Q8_0 Q5_0 Q5_1 Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_K_S \
    Q4_K_M Q5_K_S Q5_K_M Q6_K IQ2_XXS IQ2_XS Q2_K_S IQ3_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S IQ3_M IQ2_S \
    IQ2_M IQ4_XS IQ1_M BF16 - - - TQ1_0 TQ2_0 MXFP4_MOE NVFP4";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::load) enum Purpose {
    Model,
    /// It proposes tokens for another model, and cannot run without that model.
    Draft,
    Projector,
    ImportanceMatrix,
    Adapter,
    /// A smaller model that was uploaded under the main one's name.
    OtherModel,
}

impl Purpose {
    pub(in crate::load) fn of_architecture(architecture: &str) -> Self {
        if architecture == "clip" {
            Self::Projector
        } else if words(architecture).any(|word| is_draft_word(&word)) {
            Self::Draft
        } else {
            Self::Model
        }
    }

    /// `headers` are those of one file's splits.
    pub(super) fn of_headers(headers: &[Header]) -> Self {
        let text = |key| headers.first()?.metadata.get(key)?.as_str();
        let names = || headers.iter().flat_map(|header| &header.tensors).map(|it| &it.name);
        // An MTP block that is saved alone keeps the model's architecture and its block number.
        let is_lone_mtp_block = names().any(|name| name.contains(".nextn."))
            && !names().any(|name| name.starts_with("blk.0."));
        match text("general.type") {
            Some("imatrix") => Self::ImportanceMatrix,
            Some("adapter") => Self::Adapter,
            _ if is_lone_mtp_block => Self::Draft,
            _ => Self::of_architecture(text("general.architecture").unwrap_or_default()),
        }
    }
}

/// Whether two files have the same architecture, depth and width, as a model's quantizations do.
pub(super) fn are_one_model(a: &Header, b: &Header) -> bool {
    let outline = |header: &Header| {
        let architecture = header.metadata.get("general.architecture")?.as_str()?.to_owned();
        let count = |key| header.metadata.get(&format!("{architecture}.{key}"))?.as_u64();
        // Some uploads keep the MTP block and others drop it.
        let layers =
            count("block_count")?.saturating_sub(count("nextn_predict_layers").unwrap_or(0));
        Some((layers, count("embedding_length"), architecture))
    };
    outline(a) == outline(b)
}

/// The quantization that a header declares, for a file whose name gives none.
pub(super) fn declared_quant(header: &Header) -> Option<&'static str> {
    let number = header.metadata.get("general.file_type").and_then(Value::as_u64)?;
    FILE_TYPES.split(' ').nth(number.try_into().ok()?).filter(|name| *name != "-")
}
