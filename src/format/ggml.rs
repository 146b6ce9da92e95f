//! ggml's tensor types and their block sizes, as of llama.cpp build 12651 (`ggml-common.h`).

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

/// The discriminants are the ids in a GGUF file.
#[allow(non_camel_case_types, reason = "these are ggml's own names")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, Deserialize, strum::Display, strum::FromRepr, strum::EnumString)]
#[strum(ascii_case_insensitive)]
#[repr(u32)]
pub(crate) enum GgmlType {
    F32 = 0,
    F16 = 1,
    Q4_0 = 2,
    Q4_1 = 3,
    Q5_0 = 6,
    Q5_1 = 7,
    Q8_0 = 8,
    Q2_K = 10,
    Q3_K = 11,
    Q4_K = 12,
    Q5_K = 13,
    Q6_K = 14,
    IQ2_XXS = 16,
    IQ2_XS = 17,
    IQ3_XXS = 18,
    IQ1_S = 19,
    IQ4_NL = 20,
    IQ3_S = 21,
    IQ2_S = 22,
    IQ4_XS = 23,
    I8 = 24,
    I16 = 25,
    I32 = 26,
    I64 = 27,
    F64 = 28,
    IQ1_M = 29,
    BF16 = 30,
    TQ1_0 = 34,
    TQ2_0 = 35,
    Mxfp4 = 39,
    Nvfp4 = 40,
    Q1_0 = 41,
    Q2_0 = 42,
    F8_E4M3 = 43,
}

impl GgmlType {
    /// Elements in a block, and its bytes.
    const fn block(self) -> (u64, u64) {
        match self {
            Self::I8 | Self::F8_E4M3 => (1, 1),
            Self::F16 | Self::BF16 | Self::I16 => (1, 2),
            Self::F32 | Self::I32 => (1, 4),
            Self::F64 | Self::I64 => (1, 8),
            Self::Q8_0 => (32, 34),
            Self::Q5_1 => (32, 24),
            Self::Q5_0 => (32, 22),
            Self::Q4_1 => (32, 20),
            Self::Q4_0 | Self::IQ4_NL => (32, 18),
            Self::Mxfp4 => (32, 17),
            Self::Nvfp4 => (64, 36),
            Self::Q2_0 => (64, 18),
            Self::Q1_0 => (128, 18),
            Self::Q6_K => (256, 210),
            Self::Q5_K => (256, 176),
            Self::Q4_K => (256, 144),
            Self::IQ4_XS => (256, 136),
            Self::Q3_K | Self::IQ3_S => (256, 110),
            Self::IQ3_XXS => (256, 98),
            Self::Q2_K => (256, 84),
            Self::IQ2_S => (256, 82),
            Self::IQ2_XS => (256, 74),
            Self::IQ2_XXS | Self::TQ2_0 => (256, 66),
            Self::IQ1_M => (256, 56),
            Self::TQ1_0 => (256, 54),
            Self::IQ1_S => (256, 50),
        }
    }

    /// Whether a row of this length is a whole number of blocks.
    pub(crate) const fn divides(self, row: u64) -> bool {
        row.is_multiple_of(self.block().0)
    }

    pub(crate) const fn is_quantized(self) -> bool {
        self.block().0 > 1
    }

    pub(crate) fn bytes(self, elements: u64) -> Bytes {
        let (per_block, block_bytes) = self.block();
        Bytes::new(elements.div_ceil(per_block)) * block_bytes
    }
}
