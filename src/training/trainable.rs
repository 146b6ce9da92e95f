//! Which parameters are trained, and the extra copies of weights that autocast and tying cause.

use std::collections::BTreeSet;

use super::settings::{Method, Precision, Targets, TrainSettings, Trainer};
use crate::error::{Result, usage};
use crate::model::{Model, Part, Place, Role, Tensor};
use crate::units::Bytes;

pub(super) struct Trainable {
    pub parameters: u64,
    /// The bytes of one trained parameter, and so of its gradient.
    pub width: u64,
    /// The output head's gradient, which the backward pass makes first.
    pub head: Bytes,
    /// The input embedding's gradient, which it makes last.
    pub untied_embedding: Bytes,
    /// Summing a tied table's two gradients takes further copies of it.
    pub tied_copies: Bytes,
    /// The 16-bit copies of float32 matrices that the backward pass needs.
    pub saved_casts: Bytes,
    pub head_cast: Bytes,
    /// The 16-bit copies that autocast keeps until the forward pass ends, even under checkpointing.
    pub cached_casts: Bytes,
    /// An adapter on fused experts is added to their weights, and autograd saves that sum.
    pub merged_experts: Bytes,
    /// One layer's share of `merged_experts`.
    pub merged_layer: Bytes,
}

impl Trainable {
    pub(super) fn of(model: &Model, settings: &TrainSettings) -> Result<Self> {
        let base = || model.loaded().filter(|tensor| tensor.place != Place::Adapter);
        let in_role =
            |role| base().filter(|tensor| tensor.role == role).map(Tensor::elements).sum::<u64>();
        let tied = model.tied_embedding().map_or(0, Tensor::elements);
        let head = in_role(Role::Head) + tied;
        // Autocast copies neither the experts, whose products are grouped, nor 4-bit weights.
        let matrices = base().filter(|tensor| {
            tensor.layer().is_some()
                && tensor.is_linear()
                && tensor.part != Part::Experts
                && settings.method != Method::Qlora
        });
        let is_mixed = settings.precision == Precision::Mixed;
        let cast = |elements: u64| Bytes::product(&[elements, 2, is_mixed.into()]);
        let (head_cast, base_casts) =
            (cast(head), cast(head + matrices.map(Tensor::elements).sum::<u64>()));

        let (Some(rank), Some(targets)) = (settings.lora_rank, &settings.lora_targets) else {
            let width = settings.precision.weight_bytes();
            return Ok(Self {
                parameters: model.parameters
                    - model
                        .loaded()
                        .filter(|t| t.place == Place::Adapter)
                        .map(Tensor::elements)
                        .sum::<u64>(),
                width,
                head: Bytes::new(head) * width,
                untied_embedding: Bytes::new(in_role(Role::Embedding) - tied) * width,
                tied_copies: Bytes::new(tied) * width * if is_mixed { 1 } else { 2 },
                saved_casts: base_casts,
                head_cast,
                cached_casts: base_casts,
                merged_experts: Bytes::ZERO,
                merged_layer: Bytes::ZERO,
            });
        };
        targets.check(model, settings.trainer)?;
        let is_unsloth = settings.trainer == Trainer::Unsloth;
        let adapted = || base().filter(|tensor| settings.adapts(model, tensor));
        let adapter_parameters = |it: &Tensor| {
            // An expert's gate and up projections share one adapter, whose rank PEFT doubles.
            let is_half = it.part == Part::Experts && matches!(it.role, Role::Gate | Role::Up);
            Bytes::product(&[rank, it.rows * (1 + u64::from(is_half)) + it.cols, it.count])
                / (1 + u64::from(is_half && is_unsloth))
        };
        let parameters = adapted().map(adapter_parameters).sum::<Bytes>().get();
        // Unsloth applies an expert's adapter apart from its weights.
        let merged = adapted().filter(|tensor| tensor.part == Part::Experts && !is_unsloth);
        let merged: u64 = merged.map(Tensor::elements).sum();
        let merged_experts = Bytes::new(merged) * settings.precision.weight_bytes();
        let sparse_layers = model.layers.iter().filter(|layer| layer.ffn.expert_width > 0).count();
        // PEFT keeps adapters in float32, but TRL casts QLoRA's to bfloat16.
        let is_cast_by_trl = settings.trainer == Trainer::Trl
            && settings.method == Method::Qlora
            && settings.uses_bf16();
        let is_autocast = settings.precision.autocasts() && !is_cast_by_trl;
        let adapter_casts = Bytes::product(&[parameters, 2, is_autocast.into()]);
        Ok(Self {
            parameters,
            width: if is_cast_by_trl { 2 } else { 4 },
            head: Bytes::ZERO,
            untied_embedding: Bytes::ZERO,
            tied_copies: Bytes::ZERO,
            saved_casts: base_casts + adapter_casts,
            head_cast,
            cached_casts: head_cast + adapter_casts,
            merged_experts,
            merged_layer: merged_experts / sparse_layers.max(1) as u64,
        })
    }
}

impl TrainSettings {
    /// Whether the tensor gets an adapter.
    pub(super) fn adapts(&self, model: &Model, tensor: &Tensor) -> bool {
        self.lora_targets.as_ref().is_some_and(|it| it.include(model, self.trainer, tensor))
    }
}

/// PEFT refuses an adapter on the output of these types' mixers, whose kernels read its weight directly.
pub(super) fn spares_mixer_output(model: &Model) -> bool {
    const TYPES: [&str; 5] = ["falcon_h1", "falcon_mamba", "mamba", "mamba2", "nemotron_h"];
    model.config.is_any_of(&TYPES)
}

impl Targets {
    fn include(&self, model: &Model, trainer: Trainer, tensor: &Tensor) -> bool {
        // Fused experts and their router are no linear modules. PEFT reaches only some families',
        // and Unsloth every family's experts.
        let is_router = tensor.role == Role::Router && !tensor.leaf().starts_with("shared");
        let is_routed = tensor.part == Part::Experts || is_router;
        let is_reached = match trainer {
            Trainer::Unsloth => tensor.part == Part::Experts,
            _ => model.mechanics.peft_adapts_experts,
        };
        let is_mixer = tensor.part == Part::Recurrent;
        match self {
            _ if tensor.cols == 1 || (is_routed && !is_reached) => false,
            _ if is_mixer && tensor.role == Role::AttentionOut && spares_mixer_output(model) => {
                false
            }
            Self::AllLinear => tensor.is_linear() || is_routed || tensor.role == Role::Router,
            Self::QueryAndValue => {
                !is_mixer
                    && matches!(
                        tensor.role,
                        Role::Query | Role::QueryUp | Role::Value | Role::FusedQkv
                    )
            }
            Self::Named(names) => names.iter().any(|name| is_named(tensor, name)),
        }
    }

    fn check(&self, model: &Model, trainer: Trainer) -> Result<()> {
        let has = |name: &&String| {
            model
                .loaded()
                .any(|tensor| is_named(tensor, name) && self.include(model, trainer, tensor))
        };
        let lacking = match self {
            Self::Named(names) => names.iter().find(|name| !has(name)).cloned(),
            _ if model.loaded().any(|tensor| self.include(model, trainer, tensor)) => None,
            _ => Some(self.to_string()),
        };
        let Some(lacking) = lacking else { return Ok(()) };
        let modules = model.loaded().filter(|tensor| {
            tensor.layer().is_some() && Self::AllLinear.include(model, trainer, tensor)
        });
        let modules: Vec<_> =
            modules.map(Tensor::leaf).collect::<BTreeSet<_>>().into_iter().collect();
        Err(usage!("--lora-targets: the model has no module `{lacking}`")
            .with_hint(format_args!("it has {}", modules.join(", "))))
    }
}

/// PEFT matches the end of a module's path.
fn is_named(tensor: &Tensor, name: &str) -> bool {
    tensor.name.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
