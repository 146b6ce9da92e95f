//! Bytes to records. Nothing here knows where the bytes came from or what a tensor is for.

pub(crate) mod ggml;
pub(crate) mod gguf;
pub(crate) mod json;
pub(crate) mod lfs;
pub(crate) mod safetensors;

/// What a parser makes of the first bytes of a file.
#[derive(Debug, PartialEq)]
pub(crate) enum Parsed<T> {
    Whole(T),
    /// The header goes on at least to this offset, which is inside the file.
    NeedsUpTo(u64),
}
