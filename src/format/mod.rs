//! Bytes to records. Nothing here knows where the bytes came from or what a tensor is for.

pub(crate) mod ggml;
pub(crate) mod gguf;
pub(crate) mod json;
pub(crate) mod lfs;
#[cfg_attr(not(feature = "native"), allow(dead_code, reason = "a browser cannot reach Ollama"))]
pub(crate) mod manifest;
pub(crate) mod names;
pub(crate) mod safetensors;
pub(crate) mod yaml;

/// What a parser makes of the first bytes of a file.
#[derive(Debug, PartialEq)]
pub(crate) enum Parsed<T> {
    Whole(T),
    /// The header goes on at least to this offset, which is inside the file.
    NeedsUpTo(u64),
}

/// The elements of a tensor of this shape, unless they are more than any model has.
fn elements(shape: &[u64]) -> Option<u64> {
    let product = shape.iter().try_fold(1u64, |product, &side| product.checked_mul(side));
    product.filter(|&count| count <= crate::limits::PARAMETERS)
}
