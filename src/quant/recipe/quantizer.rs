//! Which ggml type `llama-quantize` gives each tensor (`llama-quant.cpp`, builds 9222 and 12651).
//!
//! Recipes that need an importance matrix are taken as having one, and the others as not.

use super::Recipe;
use crate::format::ggml::GgmlType::{self, *};
use crate::model::{Attention, Model, Part, Place, Role, Tensor};
use crate::text::contains_any;
use crate::units::Bytes;

/// The categories that the recipes tell apart.
#[derive(Clone, Copy, PartialEq)]
enum Category {
    Output,
    Embedding,
    Value,
    Key,
    Query,
    AttentionOut,
    GateOrUp,
    Down,
    Other,
}

/// One pass of the quantizer over a model.
pub(super) struct Quantizer<'a> {
    recipe: Recipe,
    model: &'a Model,
    is_tied: bool,
    /// With the prediction layer, if the file has one.
    layers: usize,
    /// Four or more query heads share a KV head.
    is_grouped: bool,
    is_70b: bool,
    is_falcon: bool,
    values: usize,
    values_seen: usize,
    downs_seen: usize,
    /// A recurrent mixer's gate is a part of its `attn_qkv`, and so has the type that that got.
    pub fuses_gates: bool,
    last_fused_qkv: Option<GgmlType>,
}

pub(super) fn is_mixer_gate(tensor: &Tensor) -> bool {
    tensor.leaf() == "in_proj_z"
}

impl<'a> Quantizer<'a> {
    pub(super) fn new(recipe: Recipe, model: &'a Model, tensors: &[&Tensor]) -> Self {
        // llama.cpp asks the first layer, and stores latent attention with one KV head.
        let architecture = model.gguf_architecture.as_ref();
        let attention = if architecture.is_some_and(|it| it.states_heads_once()) {
            model.attentions().next()
        } else {
            model.layers.first().and_then(|layer| layer.attention.as_ref())
        };
        let group = attention.map_or(1, |it| {
            if it.latent.is_some() { it.heads } else { it.heads / it.kv_heads.max(1) }
        });
        let mut quantizer = Self {
            recipe,
            model,
            is_tied: tensors.iter().all(|tensor| tensor.role != Role::Head),
            layers: model.layers.len()
                + usize::from(tensors.iter().any(|tensor| tensor.place == Place::Prediction)),
            is_grouped: group >= 4,
            is_70b: architecture.is_some_and(|it| it.is_70b(model.layers.len(), group > 1)),
            is_falcon: architecture.is_some_and(|it| it.is_falcon()),
            values: 0,
            values_seen: 0,
            downs_seen: 0,
            fuses_gates: false,
            last_fused_qkv: None,
        };
        quantizer.values =
            tensors.iter().filter(|tensor| quantizer.category(tensor) == Category::Value).count();
        quantizer
    }

    pub(super) fn bytes(&mut self, tensor: &Tensor) -> Bytes {
        let elements = tensor.elements();
        let layer = tensor.layer().and_then(|index| self.model.layers.get(index));
        if matches!(
            tensor.role,
            Role::Vector
                | Role::Bias
                | Role::Router
                | Role::Convolution
                | Role::Decay
                | Role::Positions
        ) {
            return F32.bytes(elements);
        }
        let is_exempt = tensor.role == Role::Matrix
            && contains_any(&tensor.name, &["altup", "laurel", "per_layer_model_proj"]);
        if is_exempt || tensor.place == Place::Adapter {
            return F16.bytes(elements);
        }
        if tensor.part == Part::Experts && tensor.dtype == "MXFP4" {
            return Mxfp4.bytes(elements);
        }
        let attention = layer.and_then(|layer| layer.attention);
        if tensor.role == Role::FusedQkv
            && self.model.gguf_architecture.as_ref().is_some_and(|it| it.splits_fused_qkv())
            && let Some(Attention { key_width, value_width, .. }) = attention
        {
            let queries = tensor.rows.saturating_sub(key_width + value_width);
            let parts = [
                (Category::Query, queries),
                (Category::Key, key_width),
                (Category::Value, value_width),
            ];
            let mut size = |(category, rows): (Category, u64)| {
                self.kind(category, tensor, tensor.cols, false)
                    .bytes(rows.saturating_mul(tensor.cols))
            };
            return parts.into_iter().map(&mut size).sum();
        }
        if tensor.role == Role::LatentUp
            && let Some(head) = attention.and_then(|it| it.latent)
        {
            // Split into `attn_k_b`, whose rows are a head long, and `attn_v_b`.
            let keys = elements / (head.nope_dim + head.value_dim).max(1) * head.nope_dim;
            let mut of =
                |row, elements| self.kind(Category::Other, tensor, row, true).bytes(elements);
            return of(head.nope_dim, keys) + of(tensor.cols, elements - keys);
        }
        // Split into `attn_qkv` and `attn_gate`.
        let gate = match layer.and_then(|layer| layer.state) {
            Some(state) if tensor.leaf().ends_with("qkvz") => {
                tensor.rows.saturating_sub(state.conv_channels) * tensor.cols
            }
            _ => 0,
        };
        let is_stacked = tensor.count > 1;
        let kind = match self.last_fused_qkv {
            Some(kind) if self.fuses_gates && is_mixer_gate(tensor) => kind,
            _ => self.kind(self.category(tensor), tensor, tensor.cols, is_stacked),
        };
        if tensor.role == Role::FusedQkv {
            self.last_fused_qkv = Some(kind);
        }
        kind.bytes(elements - gate)
            + self.kind(Category::Other, tensor, tensor.cols, is_stacked).bytes(gate)
    }

    fn category(&self, tensor: &Tensor) -> Category {
        match (tensor.role, tensor.part) {
            (Role::Head, _) => Category::Output,
            (Role::Embedding | Role::Lookup, _) if self.is_tied => Category::Output,
            (Role::Embedding | Role::Lookup, _) => Category::Embedding,
            (_, Part::Indexer | Part::Compressor) | (Role::AttentionOut, Part::Recurrent) => {
                Category::Other
            }
            (Role::Value | Role::FusedQkv, _) => Category::Value,
            (Role::Key, _) => Category::Key,
            (Role::Query, _) => Category::Query,
            (Role::AttentionOut, _) => Category::AttentionOut,
            (Role::Gate | Role::Up | Role::FusedGateUp, _) => Category::GateOrUp,
            (Role::Down, _) => Category::Down,
            _ => Category::Other,
        }
    }

    fn kind(
        &mut self,
        category: Category,
        tensor: &Tensor,
        row: u64,
        is_stacked: bool,
    ) -> GgmlType {
        let base = self.recipe.base();
        if !base.is_quantized() {
            return base;
        }
        let layer = tensor.layer().unwrap_or(self.model.layers.len());
        let is_in_middle = (self.layers / 8..7 * self.layers / 8).contains(&layer);
        let chosen = match category {
            _ if self.recipe == Recipe::MXFP4_MOE && is_stacked => None,
            _ if self.recipe == Recipe::MXFP4_MOE => Some(Q8_0),
            Category::Output => Some(self.output(row)),
            Category::Embedding => self.embedding(),
            _ if self.recipe.is_iq1_or_iq2() => self.in_iq1_or_iq2(category),
            Category::Value => Some(self.value()),
            Category::Key if self.model.dims.experts == 8 => Some(Q8_0),
            Category::Key | Category::Query => self.query_or_key(),
            Category::AttentionOut => self.attention_out(),
            Category::Down => self.down(layer),
            Category::GateOrUp if self.recipe == Recipe::IQ3_XS && is_in_middle => Some(IQ3_XXS),
            Category::GateOrUp | Category::Other => None,
        };
        self.values_seen += usize::from(category == Category::Value);
        self.downs_seen += usize::from(category == Category::Down);
        with_fallback(row, chosen.unwrap_or(base))
    }

    fn output(&self, row: u64) -> GgmlType {
        match self.recipe {
            recipe if recipe == Recipe::Q8_0 || self.is_falcon || !recipe.base().divides(row) => {
                Q8_0
            }
            recipe if recipe.is_iq1_or_iq2() || recipe == Recipe::IQ3_XXS => Q5_K,
            _ => Q6_K,
        }
    }

    fn embedding(&self) -> Option<GgmlType> {
        match self.recipe {
            Recipe::IQ2_S | Recipe::IQ2_M | Recipe::IQ3_XXS => Some(IQ3_S),
            Recipe::TQ1_0 | Recipe::TQ2_0 | Recipe::Q2_0 => Some(Q4_K),
            recipe if recipe.is_iq1_or_iq2() => Some(Q2_K),
            _ => None,
        }
    }

    fn in_iq1_or_iq2(&self, category: Category) -> Option<GgmlType> {
        let is_iq2_s_or_m = matches!(self.recipe, Recipe::IQ2_S | Recipe::IQ2_M);
        let (raised, experts) = (if is_iq2_s_or_m { IQ3_S } else { Q2_K }, self.model.dims.experts);
        match category {
            Category::Value if self.is_grouped || experts >= 4 => Some(Q4_K),
            Category::Value => Some(raised),
            Category::Key if experts == 8 => Some(Q4_K),
            Category::Down if self.downs_seen < self.layers / 8 => Some(raised),
            Category::AttentionOut if experts == 8 => Some(Q5_K),
            Category::AttentionOut if is_iq2_s_or_m => Some(IQ3_S),
            Category::AttentionOut if matches!(self.recipe, Recipe::IQ1_S | Recipe::IQ1_M) => {
                Some(IQ2_XXS)
            }
            _ => None,
        }
    }

    fn value(&self) -> GgmlType {
        use Recipe as R;
        let chosen = match self.recipe {
            R::Q2_K | R::Q2_K_S | R::IQ3_XXS | R::IQ3_XS | R::IQ3_S if self.is_grouped => Q4_K,
            R::Q2_K => Q3_K,
            R::Q3_K_M if self.values_seen < 2 => Q5_K,
            R::IQ3_M | R::Q3_K_M => Q4_K,
            R::Q3_K_L => Q5_K,
            R::IQ4_NL | R::IQ4_XS if self.is_grouped => Q5_K,
            R::Q4_K_M | R::Q5_K_M if gets_more_bits(self.values_seen, self.values) => Q6_K,
            R::Q4_K_S if self.values_seen < 4 => Q5_K,
            recipe => recipe.base(),
        };
        match chosen {
            _ if self.model.dims.experts == 8 => Q8_0,
            Q3_K | Q4_K if self.is_70b => Q5_K,
            _ => chosen,
        }
    }

    fn query_or_key(&self) -> Option<GgmlType> {
        match self.recipe {
            Recipe::IQ3_XS => Some(IQ3_XXS),
            Recipe::IQ3_XXS => Some(IQ2_S),
            _ => None,
        }
    }

    fn attention_out(&self) -> Option<GgmlType> {
        use Recipe as R;
        match self.recipe {
            R::Q3_K_L if self.is_falcon => Some(Q4_K),
            _ if self.is_falcon => None,
            recipe if self.model.dims.experts == 8 => {
                let is_raised =
                    matches!(recipe.base(), Q2_K | Q3_K | Q4_K | IQ3_XXS | IQ3_S | IQ4_NL | IQ4_XS);
                if is_raised && !matches!(recipe, R::Q3_K_L | R::Q2_K_S) {
                    Some(Q5_K)
                } else {
                    None
                }
            }
            R::Q2_K => Some(Q3_K),
            R::IQ3_XXS => Some(IQ3_S),
            R::Q3_K_M | R::IQ3_M => Some(Q4_K),
            R::Q3_K_L => Some(Q5_K),
            _ => None,
        }
    }

    fn down(&self, layer: usize) -> Option<GgmlType> {
        use Recipe as R;
        let layers = self.layers;
        let (first_16th, first_8th, wide) =
            (layer < layers / 16, layer < layers / 8, gets_more_bits(layer, layers));
        Some(match self.recipe {
            R::Q2_K => Q3_K,
            R::Q2_K_S if first_8th => Q4_K,
            R::Q3_K_M if first_16th => Q5_K,
            R::Q3_K_M if wide || !self.is_falcon => Q4_K,
            R::IQ3_M if first_8th || (wide && self.model.dims.experts == 8) => Q4_K,
            R::Q3_K_L if self.is_falcon => Q4_K,
            R::Q3_K_L => Q5_K,
            R::Q4_K_M if self.is_falcon && wide && !first_16th => Q5_K,
            R::Q4_K_M | R::Q5_K_M if wide => Q6_K,
            R::IQ4_NL | R::IQ4_XS if first_8th => Q5_K,
            R::Q4_K_S if first_8th && !self.is_falcon => Q5_K,
            _ => return None,
        })
    }
}

/// The first and last eighths, and every third between them.
fn gets_more_bits(index: usize, count: usize) -> bool {
    index < count / 8 || index >= 7 * count / 8 || (index - count / 8) % 3 == 2
}

/// A row must be whole blocks, or the tensor takes a type with shorter ones.
fn with_fallback(row: u64, wanted: GgmlType) -> GgmlType {
    let fallback = match wanted {
        Q2_0 | Q2_K | Q3_K | TQ1_0 | TQ2_0 => Q4_0,
        Q4_K => Q5_0,
        Q5_K => Q5_1,
        Q6_K => Q8_0,
        _ => IQ4_NL,
    };
    [wanted, fallback].into_iter().find(|kind| kind.divides(row)).unwrap_or(F16)
}
