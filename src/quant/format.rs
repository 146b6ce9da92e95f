//! The weight formats of vLLM and transformers.

use crate::model::{Model, Packing, Part, Place, Tensor};
use crate::units::Bytes;

/// The group size that nearly all published AWQ and GPTQ checkpoints use.
const GROUP: f64 = 128.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum WeightFormat {
    /// As stored.
    Native,
    #[strum(to_string = "fp32", serialize = "f32", serialize = "float32")]
    Fp32,
    #[strum(to_string = "fp16", serialize = "f16", serialize = "float16")]
    Fp16,
    #[strum(to_string = "bf16", serialize = "bfloat16")]
    Bf16,
    Fp8,
    Int8,
    Nvfp4,
    Mxfp4,
    Gptq,
    Awq,
    Nf4,
}

impl WeightFormat {
    /// The packing of a checkpoint in this format.
    pub(crate) fn packing(self) -> Option<Packing> {
        match self {
            Self::Native | Self::Fp32 | Self::Fp16 | Self::Bf16 => None,
            Self::Fp8 => Some(Packing::Fp8),
            Self::Nvfp4 => Some(Packing::Nvfp4),
            Self::Mxfp4 => Some(Packing::Mxfp4),
            Self::Gptq => Some(Packing::Gptq),
            Self::Awq => Some(Packing::Awq),
            Self::Int8 | Self::Nf4 => Some(Packing::Bitsandbytes),
        }
    }

    /// Whether the model's own checkpoint is what this format asks for.
    pub(crate) fn is_as_stored(self, model: &Model) -> bool {
        let stored_bytes =
            || model.loaded().filter(|it| self.quantizes(it)).map(|it| it.stored).sum::<Bytes>();
        let elements =
            || model.loaded().filter(|it| self.quantizes(it)).map(Tensor::elements).sum::<u64>();
        match self {
            Self::Native => true,
            _ if model.packing.is_none() || model.packing != self.packing() => false,
            // bitsandbytes has two widths.
            Self::Int8 | Self::Nf4 => (stored_bytes().get() < elements()) == (self == Self::Nf4),
            _ => true,
        }
    }

    /// The bytes of each value that the model computes with.
    pub(crate) fn activation_bytes(self, model: &Model) -> u64 {
        let largest = model.loaded().max_by_key(|tensor| tensor.stored);
        let is_f32 = self == Self::Fp32
            || (self == Self::Native && largest.is_some_and(|tensor| tensor.dtype == "F32"));
        if is_f32 { 4 } else { 2 }
    }

    /// Embeddings, the head, norms and routers stay 16-bit in every format.
    pub(crate) fn quantizes(self, tensor: &Tensor) -> bool {
        let in_decoder = tensor.layer().is_some() && tensor.is_linear();
        match self {
            Self::Native | Self::Fp32 | Self::Fp16 | Self::Bf16 => false,
            Self::Fp8 | Self::Nvfp4 | Self::Gptq | Self::Awq => in_decoder,
            Self::Mxfp4 => in_decoder && tensor.part == Part::Experts,
            // It replaces `nn.Linear` modules, and transformers 5 fuses experts into parameters.
            Self::Int8 | Self::Nf4 => {
                tensor.is_linear() && tensor.part != Part::Experts && tensor.place != Place::Adapter
            }
        }
    }

    /// The size of a tensor once converted to this format.
    pub(crate) fn bytes(self, tensor: &Tensor) -> Bytes {
        let elements = Bytes::new(tensor.elements());
        let (rows, cols) = (
            Bytes::product(&[tensor.count, tensor.rows]),
            Bytes::product(&[tensor.count, tensor.cols]),
        );
        // Four bits, and for each group a 16-bit scale and a 4-bit zero point.
        let grouped = elements.scaled(0.5 + 2.5 / GROUP);
        match self {
            Self::Native => tensor.stored,
            _ if tensor.place == Place::Adapter => tensor.stored,
            Self::Fp32 => elements * 4,
            Self::Fp8 if self.quantizes(tensor) => elements,
            Self::Int8 if self.quantizes(tensor) => elements + rows * 4,
            Self::Nvfp4 if self.quantizes(tensor) => elements.scaled(0.5 + 1.0 / 16.0),
            Self::Mxfp4 if self.quantizes(tensor) => elements.scaled(0.5 + 1.0 / 32.0),
            Self::Awq if self.quantizes(tensor) => grouped,
            Self::Gptq if self.quantizes(tensor) => grouped + cols * 4,
            Self::Nf4 if self.quantizes(tensor) => nf4_bytes(tensor),
            _ => elements * 2,
        }
    }
}

/// With double quantization: a byte for each block of 64, and a float for 256 of those.
pub(crate) fn nf4_bytes(tensor: &Tensor) -> Bytes {
    Bytes::new(tensor.elements()).scaled(0.5 + 1.0 / 64.0 + 4.0 / (64.0 * 256.0))
}
