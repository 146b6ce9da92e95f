//! What autograd keeps for each token, in bytes, module by module as transformers writes them.

use super::recurrent::Mixer;
use super::settings::{Precision, Targets, TrainSettings, Trainer};
use crate::engine::transformers::AttentionKernel;
use crate::model::{Attention, Layer, Model, Part, Role, Tensor};

const F32: f64 = 4.0;
/// The model types whose LoRA layers Unsloth replaces with its own fused kernels.
const UNSLOTH_FUSED_TYPES: [&str; 6] = ["llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2"];

/// Every figure is in bytes for each token of the batch.
pub(super) struct Activations {
    pub all_layers: f64,
    pub largest_layer: f64,
    /// Each layer's input, which is all that checkpointing keeps on the GPU.
    pub layer_inputs: f64,
    /// The gradients that a layer's backward pass has alive beside what it saved.
    pub backward: f64,
    /// The last norm and the head's input.
    pub after_layers: f64,
    pub logits_forward: f64,
    pub logits_backward: f64,
}

impl Activations {
    pub(super) fn of(model: &Model, settings: &TrainSettings) -> Self {
        let precision = settings.precision;
        let step = Autograd {
            model,
            settings,
            hidden: model.dims.hidden as f64,
            half: precision.compute_bytes() as f64,
            stream: precision.weight_bytes() as f64,
            trains_all: settings.lora_targets.is_none(),
            has_fused_lora: settings.trainer == Trainer::Unsloth
                && settings.lora_targets == Some(Targets::AllLinear)
                && model.config.is_any_of(&UNSLOTH_FUSED_TYPES),
            has_layer_norms: model.loaded().any(is_layer_norm_bias),
        };
        let grouped = model.tensors_by_layer();
        let layers = model.layers.iter().zip(&grouped);
        let backward = layers.clone().map(|(layer, tensors)| step.backward(layer, tensors));
        let backward = backward.fold(0.0, f64::max);
        let saved: Vec<_> = layers.map(|(layer, tensors)| step.saved(layer, tensors)).collect();

        let vocab = model.dims.vocab as f64;
        // Liger cuts the tokens so that a chunk's logits are about as large as the hidden states.
        let logits = if settings.fused_loss { step.hidden.min(vocab) } else { vocab };
        let softcap = if model.mechanics.softcaps_logits { step.half } else { 0.0 };
        let upcast = if precision == Precision::Fp32 { 0.0 } else { F32 };
        let inputs_kept = if settings.offloads_activations() { 1 } else { model.layers.len() };
        Self {
            all_layers: saved.iter().sum(),
            largest_layer: saved.iter().copied().fold(0.0, f64::max),
            layer_inputs: inputs_kept as f64 * step.stream * step.hidden,
            backward,
            after_layers: step.norm(step.hidden, step.stream)
                + step.if_trained(step.half * step.hidden),
            // The logits, their float32 copy and the log-softmax.
            logits_forward: logits * (step.half + upcast + F32 + softcap),
            // The log-softmax, its gradient, and the logits' gradient.
            logits_backward: logits * (3.0 * F32 + softcap),
        }
    }
}

/// Says what each module saves for the backward pass.
struct Autograd<'a> {
    model: &'a Model,
    settings: &'a TrainSettings,
    hidden: f64,
    /// The bytes of a value that a matrix product takes and gives.
    half: f64,
    /// The bytes of a value in the residual stream.
    stream: f64,
    trains_all: bool,
    has_fused_lora: bool,
    has_layer_norms: bool,
}

/// RMSNorm has no bias.
fn is_layer_norm_bias(tensor: &Tensor) -> bool {
    let norm = tensor.name.strip_suffix(".bias").map(str::to_ascii_lowercase);
    tensor.layer().is_some()
        && norm.is_some_and(|name| name.contains("norm") || name.starts_with("ln"))
}

impl Autograd<'_> {
    fn saved(&self, layer: &Layer, tensors: &[&Tensor]) -> f64 {
        let mixer = Mixer::of(self.model, layer, tensors);
        let norms = tensors.iter().filter(|tensor| tensor.role == Role::Vector && tensor.is_norm());
        let norms = norms.filter(|norm| mixer.is_none() || norm.part != Part::Recurrent);
        let norms = norms.map(|norm| match (norm.leaf().chars().next(), layer.attention) {
            (Some('q'), Some(attention)) => self.norm(attention.query_width() as f64, self.half),
            (Some('k'), Some(attention)) => self.norm(attention.key_width as f64, self.half),
            _ => self.norm(norm.rows as f64, self.stream),
        });
        let recurrent = match (mixer, layer.state) {
            (Some(mixer), _) => mixer.saved(self.settings),
            // A mixer that was not traced is taken to keep four copies of its channels.
            (None, state) => state.map_or(0.0, |it| 4.0 * self.half * it.conv_channels as f64),
        };
        let dropout_masks =
            if self.model.mechanics.drops_residuals { 2.0 * self.hidden } else { 0.0 };
        norms.sum::<f64>()
            + self.linear_inputs(tensors)
            + layer.attention.map_or(0.0, |attention| self.attention(&attention))
            + layer.attention.map_or(0.0, |attention| self.fused_projection(&attention, tensors))
            + layer.attention.map_or(0.0, |attention| self.output_gate(&attention, tensors))
            + self.feed_forward(layer, tensors)
            + recurrent
            + dropout_masks
    }

    fn if_trained(&self, bytes: f64) -> f64 {
        if self.trains_all { bytes } else { 0.0 }
    }

    fn is_trained(&self, tensor: &Tensor) -> bool {
        self.trains_all || self.settings.adapts(self.model, tensor)
    }

    fn autocasts(&self) -> bool {
        self.settings.precision.autocasts()
    }

    fn norm(&self, width: f64, input_bytes: f64) -> f64 {
        let mechanics = &self.model.mechanics;
        if self.has_layer_norms {
            return width * if self.autocasts() { F32 } else { input_bytes };
        }
        // RMSNorm keeps its input as float32, and for its weight's gradient the normed input.
        width
            * (F32 + self.if_trained(if mechanics.norms_scale_in_f32 { F32 } else { input_bytes }))
    }

    /// A linear layer keeps its input only if it is trained; an adapter keeps a copy of its own.
    fn linear_inputs(&self, tensors: &[&Tensor]) -> f64 {
        // Unsloth's kernels keep one input for attention and one for the MLP.
        if self.has_fused_lora {
            return 2.0 * self.half * self.hidden;
        }
        let linears =
            || tensors.iter().filter(|tensor| tensor.is_linear() && tensor.part != Part::Experts);
        let reads_a_norm =
            |tensor: &Tensor| !matches!(tensor.role, Role::AttentionOut | Role::Down);
        let norms_give_f32 = self.stream == F32 || self.has_layer_norms;
        let rank = self.settings.lora_rank.unwrap_or(0) as f64;
        let copy_bytes = if self.trains_all || self.autocasts() { self.half } else { F32 };

        let (mut bytes, mut shared_inputs) = (0.0, Vec::new());
        for linear in linears().filter(|linear| self.is_trained(linear)) {
            let is_cast = if self.trains_all {
                self.autocasts() && norms_give_f32 && reads_a_norm(linear)
            } else {
                self.half < F32
            };
            let input = match linear.role {
                _ if is_cast => None,
                // The fused kernels keep their output anyway.
                Role::AttentionOut
                    if self.settings.attention != AttentionKernel::Eager
                        && linear.part != Part::Recurrent =>
                {
                    continue;
                }
                Role::AttentionOut | Role::Down => None,
                _ if self.model.mechanics.parallel_residual => Some(Part::Attention),
                _ => Some(linear.part),
            };
            if input.is_none_or(|input| !shared_inputs.contains(&input)) {
                shared_inputs.extend(input);
                bytes += copy_bytes * linear.cols as f64;
            }
            bytes += copy_bytes * rank;
        }
        bytes
    }

    fn attention(&self, attention: &Attention) -> f64 {
        let (queries, length) =
            (attention.query_width() as f64, self.settings.context.get() as f64);
        let cached = (attention.key_width + attention.value_width) as f64;
        let keys_and_values = if attention.latent.is_some() { 2.0 * queries } else { cached };
        let passes_window =
            attention.span.window().is_some_and(|window| self.settings.context >= window);
        match self.settings.attention {
            AttentionKernel::Eager => {
                self.half * 3.0 * queries + self.scores_kept() * attention.heads as f64 * length
            }
            // With a mask, keys and values are repeated to every head, and the mask is kept.
            AttentionKernel::Sdpa if passes_window => self.half * (4.0 * queries + length),
            _ => self.half * (2.0 * queries + keys_and_values) + F32 * attention.heads as f64,
        }
    }

    /// The values are a view, which keeps the queries and keys alive as they were before rotation.
    fn fused_projection(&self, attention: &Attention, tensors: &[&Tensor]) -> f64 {
        let is_viewed =
            self.settings.attention != AttentionKernel::Eager && self.model.mechanics.rotary;
        let is_fused = tensors.iter().any(|tensor| tensor.role == Role::FusedQkv);
        if is_viewed && is_fused {
            self.half * (attention.query_width() + attention.key_width) as f64
        } else {
            0.0
        }
    }

    /// A query projection of twice the width also makes a gate for the output, as in Qwen3.5. It
    /// keeps the sigmoid and the output, and the next projection gets an input of its own.
    fn output_gate(&self, attention: &Attention, tensors: &[&Tensor]) -> f64 {
        let width = attention.query_width();
        let is_gated = tensors.iter().any(|it| it.role == Role::Query && it.rows == 2 * width);
        if is_gated { (2.0 * self.half + self.if_trained(self.half)) * width as f64 } else { 0.0 }
    }

    /// Bytes for each score of eager attention: the softmax, and what is made of it.
    fn scores_kept(&self) -> f64 {
        let mechanics = &self.model.mechanics;
        let softcap = if mechanics.softcaps_attention { self.half } else { 0.0 };
        let probabilities = match (mechanics.drops_attention, self.half < F32) {
            (true, _) => self.half + 1.0,
            (false, true) => self.half,
            (false, false) => 0.0,
        };
        F32 + probabilities + softcap
    }

    fn feed_forward(&self, layer: &Layer, tensors: &[&Tensor]) -> f64 {
        // Autocast runs `gelu_new`'s cube in float32, and so all that follows it.
        let step_bytes = if self.autocasts() { F32 } else { self.half };
        let activation = self.half + f64::from(self.model.mechanics.activation_steps) * step_bytes;
        let gate = if layer.ffn.gated { 2.0 * self.half } else { 0.0 };
        // Unsloth's kernel keeps the two projections, and recomputes the activation.
        let per_channel = if self.has_fused_lora { gate } else { activation + gate };
        let dense = layer.ffn.dense_width as f64 * per_channel;

        // Each routed copy of a token keeps the gate, the activation and the expert's output.
        let width = layer.ffn.expert_width as f64;
        let is_trained =
            tensors.iter().any(|tensor| tensor.part == Part::Experts && self.is_trained(tensor));
        let routed =
            3.0 * width + self.hidden + if is_trained { width + 2.0 * self.hidden } else { 0.0 };
        dense + self.copies_routed(layer) * routed * self.stream
    }

    fn copies_routed(&self, layer: &Layer) -> f64 {
        if layer.ffn.expert_width > 0 { self.model.dims.active_experts as f64 } else { 0.0 }
    }

    fn backward(&self, layer: &Layer, tensors: &[&Tensor]) -> f64 {
        let mixer =
            Mixer::of(self.model, layer, tensors).map_or(0.0, |it| it.transient(self.settings));
        let mlp = 2.0 * self.half * layer.ffn.active_width(&self.model.dims) as f64;
        // The softmax's gradient comes and goes in float32, once the 16-bit copy is released.
        let scores = match (layer.attention, self.settings.attention) {
            (Some(attention), AttentionKernel::Eager) => {
                (F32 + self.half) * attention.heads as f64 * self.settings.context.get() as f64
            }
            _ => 0.0,
        };
        mlp.max(scores).max(mixer) + self.stream * self.hidden
    }
}
