//! Which parameters learn, and the copies of weights that autocast and tying bring.

use std::collections::BTreeSet;

use super::settings::{Precision, Settings, Targets};
use crate::error::{Error, Result};
use crate::model::{Model, Part, Place, Role, Tensor};
use crate::units::Bytes;

pub(super) struct Trainable {
    pub parameters: u64,
    /// The bytes of one, and of its gradient. PEFT keeps adapters in float32.
    pub width: u64,
    /// Gradients that exist before and after those of the layers.
    pub head: Bytes,
    pub untied_embedding: Bytes,
    /// Summing a tied table's two gradients takes further copies of it.
    pub tied_copies: Bytes,
    /// The 16-bit copies of float32 matrices that the backward pass needs.
    pub saved_casts: Bytes,
    pub head_cast: Bytes,
    /// Those that autocast keeps until the forward pass ends, even under checkpointing.
    pub cached_casts: Bytes,
}

impl Trainable {
    pub(super) fn of(model: &Model, settings: &Settings) -> Result<Self> {
        let own = || model.loaded().filter(|tensor| tensor.place != Place::Adapter);
        let in_role = |role| own().filter(|tensor| tensor.role == role).map(Tensor::elements).sum::<u64>();
        let tied = model.tied_embedding().map_or(0, Tensor::elements);
        let head = in_role(Role::Head) + tied;
        // Grouped products of experts are not autocast.
        let matrices = own().filter(|tensor| tensor.layer().is_some() && tensor.is_linear() && tensor.part != Part::Experts);
        let is_mixed = settings.precision == Precision::Mixed;
        let cast = |elements: u64| Bytes::product(&[elements, 2, is_mixed.into()]);
        let (head_cast, base_casts) = (cast(head), cast(head + matrices.map(Tensor::elements).sum::<u64>()));

        let (Some(rank), Some(targets)) = (settings.lora_rank, &settings.lora_targets) else {
            let width = settings.precision.weight_bytes();
            return Ok(Self {
                parameters: model.parameters - model.loaded().filter(|t| t.place == Place::Adapter).map(Tensor::elements).sum::<u64>(),
                width,
                head: Bytes::new(head) * width,
                untied_embedding: Bytes::new(in_role(Role::Embedding) - tied) * width,
                tied_copies: Bytes::new(tied) * width * if is_mixed { 1 } else { 2 },
                saved_casts: base_casts,
                head_cast,
                cached_casts: base_casts,
            });
        };
        targets.check(model)?;
        let adapted = own().filter(|tensor| targets.include(tensor));
        let parameters = adapted.map(|it| Bytes::product(&[rank, it.rows + it.cols, it.count])).sum::<Bytes>().get();
        let adapter_casts = Bytes::product(&[parameters, 2, settings.precision.autocasts().into()]);
        Ok(Self {
            parameters,
            width: 4,
            head: Bytes::ZERO,
            untied_embedding: Bytes::ZERO,
            tied_copies: Bytes::ZERO,
            saved_casts: base_casts + adapter_casts,
            head_cast,
            cached_casts: head_cast + adapter_casts,
        })
    }
}

impl Targets {
    pub(super) fn include(&self, tensor: &Tensor) -> bool {
        match self {
            // Fused experts are parameters, and not linear modules.
            Self::AllLinear => tensor.is_linear() && tensor.part != Part::Experts && tensor.cols > 1,
            Self::QueryAndValue => matches!(tensor.role, Role::Query | Role::QueryUp | Role::Value | Role::FusedQkv),
            Self::Named(names) => names.iter().any(|name| is_named(tensor, name)),
        }
    }

    fn check(&self, model: &Model) -> Result<()> {
        let has = |name: &&String| model.loaded().any(|tensor| is_named(tensor, name));
        let lacking = match self {
            Self::Named(names) => names.iter().find(|name| !has(name)).cloned(),
            _ => (!model.loaded().any(|tensor| self.include(tensor))).then(|| self.to_string()),
        };
        let Some(lacking) = lacking else { return Ok(()) };
        let modules = model.loaded().filter(|tensor| tensor.layer().is_some() && Self::AllLinear.include(tensor));
        let modules: Vec<_> = modules.map(Tensor::leaf).collect::<BTreeSet<_>>().into_iter().collect();
        Err(Error::usage(format_args!("--lora-targets: the model has no module `{lacking}`"))
            .with_hint(format_args!("it has {}", modules.join(", "))))
    }
}

/// PEFT matches the end of a module's path.
fn is_named(tensor: &Tensor, name: &str) -> bool {
    let ends_so = tensor.name.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    ends_so && tensor.cols > 1 && tensor.part != Part::Experts
}
