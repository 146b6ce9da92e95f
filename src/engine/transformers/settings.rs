//! transformers' options.

use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

use super::model_type;
use crate::caveat::{Caveat, Caveats};
use crate::model::Model;
use crate::options::NamedOption;

pub(crate) const ATTENTION: NamedOption<AttentionKernel> =
    NamedOption::choice("attention", "KERNEL", "The attention kernel [default: sdpa]")
        .hidden_aliases(&["attn-implementation"]);

/// How transformers computes attention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum AttentionKernel {
    #[default]
    Sdpa,
    Eager,
    #[strum(to_string = "flash", serialize = "flash-attention-2", serialize = "flash-attention-3")]
    Flash,
}

impl AttentionKernel {
    /// The kernel that runs when this one, or none, is asked for. `value_bytes` is the size of
    /// the type that the model computes in.
    pub(crate) fn usable(
        asked: Option<Self>,
        model: &Model,
        value_bytes: u64,
        caveats: &mut Caveats,
    ) -> Self {
        let mut no_effect = |kernel: Self, why: &str| {
            caveats.no_effect(&format!("attention {kernel}"), why);
        };
        let kernel = match asked {
            Some(kernel) if model.attentions().next().is_none() => {
                no_effect(kernel, "no attention layer of this model is sized");
                return Self::default();
            }
            Some(Self::Flash) if value_bytes == 4 => {
                no_effect(Self::Flash, "FlashAttention does not compute in fp32");
                Self::Sdpa
            }
            _ => asked.unwrap_or_default(),
        };
        if kernel == Self::Sdpa && model_type::lacks_sdpa(model) {
            caveats.add(Caveat::EagerAttention);
            return Self::Eager;
        }
        kernel
    }

    /// The keyword argument that selects it; `None` if it is what transformers takes anyway.
    pub(crate) fn keyword(self, model: &Model) -> Option<String> {
        let name = match self {
            Self::Sdpa => return None,
            Self::Eager if model_type::lacks_sdpa(model) => return None,
            Self::Eager => "eager",
            Self::Flash => "flash_attention_2",
        };
        Some(format!(r#"attn_implementation="{name}""#))
    }
}
