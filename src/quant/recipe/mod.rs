//! The quantizations that `llama-quantize` makes, and the size of a model in each.

mod quantizer;

use self::quantizer::{Quantizer, is_mixer_gate};
use crate::format::ggml::GgmlType::{self, *};
use crate::model::{Model, Packing, Part, Place, Role, Tensor};
use crate::units::Bytes;

/// From the most bits a weight to the fewest.
#[allow(
    non_camel_case_types,
    clippy::upper_case_acronyms,
    reason = "these are llama.cpp's own names"
)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::IntoStaticStr)]
#[strum(ascii_case_insensitive)]
pub(crate) enum Recipe {
    #[strum(to_string = "F32", serialize = "fp32")]
    F32,
    #[strum(to_string = "F16", serialize = "fp16")]
    F16,
    BF16,
    Q8_0,
    Q6_K,
    Q5_1,
    #[strum(to_string = "Q5_K_M", serialize = "Q5_K")]
    Q5_K_M,
    Q5_K_S,
    Q5_0,
    Q4_1,
    #[strum(to_string = "Q4_K_M", serialize = "Q4_K")]
    Q4_K_M,
    IQ4_NL,
    Q4_K_S,
    Q4_0,
    IQ4_XS,
    #[strum(to_string = "MXFP4_MOE", serialize = "mxfp4")]
    MXFP4_MOE,
    Q3_K_L,
    #[strum(to_string = "Q3_K_M", serialize = "Q3_K")]
    Q3_K_M,
    IQ3_M,
    IQ3_S,
    Q3_K_S,
    IQ3_XS,
    IQ3_XXS,
    Q2_K,
    Q2_K_S,
    IQ2_M,
    IQ2_S,
    IQ2_XS,
    IQ2_XXS,
    Q2_0,
    TQ2_0,
    IQ1_M,
    TQ1_0,
    IQ1_S,
    Q1_0,
}

/// A tensor and its size in a GGUF file.
pub(crate) type Converted<'a> = (&'a Tensor, Bytes);

impl Recipe {
    pub(crate) const LADDER: &[Self] = &[
        Self::F16,
        Self::Q8_0,
        Self::Q6_K,
        Self::Q5_K_M,
        Self::Q4_K_M,
        Self::IQ4_XS,
        Self::Q3_K_M,
        Self::Q2_K,
        Self::IQ2_XXS,
    ];

    /// The recipes that are shown by default. MXFP4 experts keep their type, as they are uploaded.
    pub(crate) fn ladder(model: &Model) -> Vec<Self> {
        let mut ladder = Self::LADDER.to_vec();
        if model.packing == Some(Packing::Mxfp4) {
            ladder.insert(1, Self::MXFP4_MOE);
        }
        ladder
    }

    /// The size of each tensor that conversion keeps. Towers go to a projector file of their own.
    pub(crate) fn sizes(self, model: &Model, has_late_converter: bool) -> Vec<Converted<'_>> {
        let architecture = model.gguf_architecture.as_ref();
        let is_kept = |tensor: &&Tensor| match tensor.place {
            Place::Tower => false,
            Place::Prediction => {
                !model.gguf_files.is_empty()
                    || architecture.is_some_and(|it| it.keeps_prediction_layers(has_late_converter))
            }
            Place::Unloaded => {
                tensor.role == Role::Head && architecture.is_some_and(|it| it.keeps_tied_head())
            }
            _ => true,
        };
        let mut tensors: Vec<_> = model.tensors.iter().filter(is_kept).collect();
        // The order of the file: by layer, routed experts before shared ones, and a mixer's gate last.
        tensors.sort_by_key(|tensor| {
            (tensor.place, tensor.part != Part::Experts, is_mixer_gate(tensor))
        });
        let mut quantizer = Quantizer::new(self, model, &tensors);
        quantizer.fuses_gates =
            has_late_converter && architecture.is_some_and(|it| it.fuses_mixer_gate());
        tensors.into_iter().map(|tensor| (tensor, quantizer.bytes(tensor))).collect()
    }

    /// The type that most tensors get.
    fn base(self) -> GgmlType {
        match self {
            Self::F32 => F32,
            Self::F16 => F16,
            Self::BF16 => BF16,
            Self::Q8_0 => Q8_0,
            Self::Q6_K => Q6_K,
            Self::Q5_1 => Q5_1,
            Self::Q5_K_M | Self::Q5_K_S => Q5_K,
            Self::Q5_0 => Q5_0,
            Self::Q4_1 => Q4_1,
            Self::Q4_K_M | Self::Q4_K_S => Q4_K,
            Self::IQ4_NL => IQ4_NL,
            Self::Q4_0 => Q4_0,
            Self::IQ4_XS => IQ4_XS,
            Self::MXFP4_MOE => Mxfp4,
            Self::Q3_K_L | Self::Q3_K_M | Self::Q3_K_S => Q3_K,
            Self::IQ3_M | Self::IQ3_S | Self::IQ3_XS => IQ3_S,
            Self::IQ3_XXS => IQ3_XXS,
            Self::Q2_K | Self::Q2_K_S => Q2_K,
            Self::IQ2_M => IQ2_S,
            Self::IQ2_S | Self::IQ2_XS => IQ2_XS,
            Self::IQ2_XXS => IQ2_XXS,
            Self::Q2_0 => Q2_0,
            Self::TQ2_0 => TQ2_0,
            Self::IQ1_M => IQ1_M,
            Self::TQ1_0 => TQ1_0,
            Self::IQ1_S => IQ1_S,
            Self::Q1_0 => Q1_0,
        }
    }

    /// Whether `llama-quantize` refuses it without `--imatrix`.
    pub(crate) fn needs_importance_matrix(self) -> bool {
        self.is_iq1_or_iq2() || matches!(self, Self::IQ3_XXS | Self::IQ3_XS | Self::Q2_K_S)
    }

    /// The IQ1 and IQ2 recipes, which have rules of their own.
    fn is_iq1_or_iq2(self) -> bool {
        matches!(
            self,
            Self::IQ2_M | Self::IQ2_S | Self::IQ2_XS | Self::IQ2_XXS | Self::IQ1_M | Self::IQ1_S
        )
    }
}
