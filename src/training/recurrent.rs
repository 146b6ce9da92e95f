//! What a recurrent mixer keeps for the backward pass, in bytes for each token.
//!
//! With no further kernels installed, transformers scans in chunks with plain operators in float32,
//! and autograd saves nearly all of them. The factors were solved from traces of each mixer at
//! eight sets of dimensions. The inputs of its projections are not among them.

use super::settings::{Precision, TrainSettings, Trainer};
use crate::model::{Layer, Model, Part, Role, Tensor};

/// A mixer whose code was traced.
#[derive(Clone, Copy)]
pub(super) struct Mixer {
    kind: Kind,
    heads: f64,
    /// The width of all heads' values.
    values: f64,
    /// The values in the state for each of those.
    state_size: f64,
    conv_channels: f64,
}

#[derive(Clone, Copy)]
enum Kind {
    GatedDelta,
    Mamba2 { chunk: f64 },
}

impl Mixer {
    pub(super) fn of(model: &Model, layer: &Layer, tensors: &[&Tensor]) -> Option<Self> {
        let of = |role| tensors.iter().find(|it| it.part == Part::Recurrent && it.role == role);
        let (state, heads) = (layer.state?, of(Role::Decay)?.elements());
        let values = of(Role::AttentionOut)?.cols;
        let count = |key| model.config.count(key).filter(|&count| count > 0);
        // Mamba's first version has a decay rate for every value, and not for every head.
        let kind = match count("mamba_chunk_size").or(count("chunk_size")) {
            _ if heads >= values => return None,
            _ if count("linear_key_head_dim").is_some() => Kind::GatedDelta,
            chunk => Kind::Mamba2 { chunk: chunk? as f64 },
        };
        Some(Self {
            kind,
            heads: heads as f64,
            values: values as f64,
            state_size: state.recurrent as f64 / values as f64,
            conv_channels: state.conv_channels as f64,
        })
    }

    pub(super) fn saved(self, settings: &TrainSettings) -> f64 {
        let Self { kind, heads, values, state_size, conv_channels } = self;
        let (keys, state) = (heads * state_size, values * state_size);
        let trained = if settings.lora_targets.is_none() { values } else { 0.0 };
        let (is_f32, autocasts) =
            (settings.precision == Precision::Fp32, settings.precision.autocasts());
        let scan = match kind {
            // Unsloth bundles flash-linear-attention, which recomputes the states. This one is read
            // from its source.
            Kind::GatedDelta if settings.trainer == Trainer::Unsloth => {
                128.0 * heads + 14.0 * values + 2.0 * trained
            }
            Kind::GatedDelta if autocasts => {
                38.0 * keys + 28.0 * values + 930.0 * heads + state / 8.0 + 2.0 * trained
            }
            Kind::GatedDelta => {
                let wider = if is_f32 { 4.0 * conv_channels + 21.0 * values } else { 0.0 };
                32.0 * keys + 26.0 * values + 1314.0 * heads + state / 16.0 + 2.0 * trained + wider
            }
            Kind::Mamba2 { chunk } if autocasts => {
                26.0 * values
                    + 12.0 * keys
                    + 8.0 * heads * chunk
                    + 4.0 * state / chunk
                    + 8.0 * trained
            }
            Kind::Mamba2 { chunk } => {
                let wider = if is_f32 { 8.0 * conv_channels - 6.0 * values } else { 0.0 };
                let in_chunks = 12.0 * heads * chunk + 8.0 * state / chunk;
                34.0 * values + 20.0 * keys + in_chunks + 8.0 * trained + wider
            }
        };
        4.0 * conv_channels + scan
    }

    /// What is alive beside that at the peak of its backward pass, or of recomputing its forward pass.
    pub(super) fn transient(self, settings: &TrainSettings) -> f64 {
        let by_training =
            |trained, frozen| if settings.lora_targets.is_none() { trained } else { frozen };
        self.values
            * match self.kind {
                Kind::GatedDelta => by_training(12.0, 14.5),
                Kind::Mamba2 { .. } if !settings.checkpointing => by_training(10.0, 16.0),
                Kind::Mamba2 { .. } if settings.precision.autocasts() => by_training(37.0, 44.0),
                Kind::Mamba2 { .. } => by_training(25.0, 30.0),
            }
    }
}
