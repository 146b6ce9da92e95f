//! One training step under transformers and PEFT. Its peak is the largest of a few moments.

use schemars::JsonSchema;
use serde::Serialize;

use super::activations::Activations;
use super::recurrent::Mixer;
use super::settings::{Method, Optimizer, TrainSettings, Trainer};
use super::sharding::{Cluster, ModelStates, Shard};
use super::trainable::Trainable;
use crate::caveat::{Caveat, Caveats};
use crate::engine::transformers::{AttentionKernel, FRAGMENTATION, RUNTIME};
use crate::error::{Result, usage};
use crate::model::{Kind, Layer, Model, Packing, Part, Place, Tensor};
use crate::quant::{WeightFormat, nf4_bytes};
use crate::units::Bytes;

/// When in a step the peak falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Moment {
    #[strum(to_string = "the end of the forward pass")]
    EndOfForward,
    #[strum(to_string = "the start of the backward pass")]
    StartOfBackward,
    #[strum(to_string = "a layer's backward pass")]
    InALayer,
    #[strum(to_string = "the end of the backward pass")]
    EndOfBackward,
    #[strum(to_string = "the optimizer's step")]
    OptimizerStep,
}

/// The tensors that are allocated on a GPU at one moment.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub(crate) struct LiveMemory {
    pub moment: Moment,
    pub weights_bytes: Bytes,
    pub gradients_bytes: Bytes,
    pub optimizer_bytes: Bytes,
    pub activations_bytes: Bytes,
    pub logits_bytes: Bytes,
}

impl LiveMemory {
    pub(crate) fn allocated(&self) -> Bytes {
        self.weights_bytes
            + self.gradients_bytes
            + self.optimizer_bytes
            + self.activations_bytes
            + self.logits_bytes
    }

    /// The CUDA context, and what the allocator wastes on short-lived tensors.
    pub(crate) fn overhead(&self) -> Bytes {
        RUNTIME
            + (self.gradients_bytes + self.activations_bytes + self.logits_bytes)
                .scaled(FRAGMENTATION)
    }

    pub(crate) fn total(&self) -> Bytes {
        self.allocated() + self.overhead()
    }
}

/// A model that is set up for training, at any batch size and on any number of GPUs.
pub(crate) struct TrainStep {
    pub settings: TrainSettings,
    pub caveats: Caveats,
    pub trainable_parameters: u64,
    pub(super) states: ModelStates,
    activations: Activations,
    /// The running layer's 4-bit experts at 16 bits.
    dequantized_layer: Bytes,
    trainable: Trainable,
}

impl TrainStep {
    pub(crate) fn new(model: &Model, mut settings: TrainSettings) -> Result<Self> {
        let mut caveats = model.caveats.clone();
        let asked = Some(settings.attention).filter(|&kernel| kernel != AttentionKernel::default());
        let value_bytes = settings.precision.compute_bytes();
        settings.attention = match unsloths_attention(model, &settings) {
            Some(kernel) if asked.is_none() => kernel,
            _ => AttentionKernel::usable(asked, model, value_bytes, &mut caveats),
        };
        flag_assumptions(model, &settings, &mut caveats)?;
        let trainable = Trainable::of(model, &settings)?;
        if trainable.merged_experts > Bytes::ZERO {
            caveats.add(Caveat::AdaptedExperts);
        }
        // For an MXFP4 checkpoint Unsloth loads its own NF4 upload, with a module for each expert.
        let is_replaced = model.packing == Some(Packing::Mxfp4) && keeps_packing(model, &settings);
        let is_as_stored = keeps_packing(model, &settings) && !is_replaced;
        let is_4bit_expert = |tensor: &Tensor| {
            tensor.part == Part::Experts
                && tensor.is_linear()
                && quantizes_experts(model, &settings)
        };
        let bytes = |tensor: &Tensor| match settings.method {
            Method::Qlora if is_as_stored => tensor.stored,
            Method::Qlora if WeightFormat::Nf4.quantizes(tensor) || is_4bit_expert(tensor) => {
                nf4_bytes(tensor)
            }
            _ => Bytes::new(tensor.elements()) * settings.precision.weight_bytes(),
        };
        let mut layers = vec![Bytes::ZERO; model.layers.len()];
        let mut outside_layers = Bytes::ZERO;
        for tensor in model.loaded().filter(|tensor| tensor.place != Place::Adapter) {
            *tensor
                .layer()
                .and_then(|index| layers.get_mut(index))
                .unwrap_or(&mut outside_layers) += bytes(tensor);
        }
        let dequantized = model.loaded().filter(|it| !is_replaced && is_4bit_expert(it));
        let sparse_layers = model.layers.iter().filter(|layer| layer.ffn.expert_width > 0).count();
        let dequantized_layer = dequantized.map(|it| Bytes::new(it.elements()) * 2).sum::<Bytes>()
            / sparse_layers.max(1) as u64;
        let gradients = Bytes::new(trainable.parameters) * trainable.width;
        let adapters = if settings.method == Method::Full { Bytes::ZERO } else { gradients };
        Ok(Self {
            caveats,
            trainable_parameters: trainable.parameters,
            states: ModelStates {
                weights: layers.iter().copied().sum::<Bytes>() + outside_layers + adapters,
                gradients,
                optimizer: settings.optimizer.state(trainable.parameters, trainable.width),
                optimizer_in_f32: settings.optimizer.state(trainable.parameters, 4),
                trained_parameters: trainable.parameters,
                trained_width: trainable.width,
                largest_layer: layers.into_iter().max().unwrap_or_default(),
                outside_layers,
            },
            activations: Activations::of(model, &settings),
            dequantized_layer,
            trainable,
            settings,
        })
    }

    /// The activations that the forward pass saves for a batch, and the logits at their largest.
    pub(crate) fn saved_and_logits(&self, batch: u64) -> (Bytes, Bytes) {
        let [_, start_of_backward, ..] = self.moments(batch, None);
        (start_of_backward.activations_bytes, start_of_backward.logits_bytes)
    }

    /// The peak on one GPU, alone or as one of a cluster.
    pub(crate) fn peak(&self, batch: u64, cluster: Option<Cluster>) -> LiveMemory {
        let [first, rest @ ..] = self.moments(batch, cluster);
        rest.into_iter().fold(first, |peak, alive| {
            if alive.allocated() > peak.allocated() { alive } else { peak }
        })
    }

    fn moments(&self, batch: u64, cluster: Option<Cluster>) -> [LiveMemory; 6] {
        let (settings, per_token, trainable) = (&self.settings, &self.activations, &self.trainable);
        let tokens = batch as f64 * settings.context.get() as f64;
        let for_batch = |bytes_per_token: f64| Bytes::rounded(bytes_per_token * tokens);
        let Shard { weights, optimizer, buffers, gradients } = self.states.shard(cluster);
        // Sharded weights are gathered in 16 bits and released, so autocast keeps no copies of them.
        let is_sharded = weights < self.states.weights;
        let with_casts = |casts: Bytes| if is_sharded { weights } else { weights + casts };

        let (kept, recomputed, saved_casts, merged_experts) = if settings.checkpointing {
            (per_token.layer_inputs, per_token.largest_layer, trainable.head_cast, Bytes::ZERO)
        } else {
            (per_token.all_layers, 0.0, trainable.saved_casts, trainable.merged_experts)
        };
        let head_gradient = trainable.head.min(gradients);
        // A fused loss computes the head's gradient during the forward pass.
        let early_gradient = if settings.fused_loss { head_gradient } else { Bytes::ZERO };
        // The layer that is running also has its merged experts, and their gradient.
        let running_layer = for_batch(recomputed + per_token.backward)
            + trainable.merged_layer * 2
            + self.dequantized_layer;

        let end_of_forward = LiveMemory {
            moment: Moment::EndOfForward,
            weights_bytes: with_casts(saved_casts.max(trainable.cached_casts)),
            gradients_bytes: buffers + early_gradient,
            optimizer_bytes: optimizer,
            activations_bytes: for_batch(kept + per_token.after_layers) + merged_experts,
            logits_bytes: for_batch(per_token.logits_forward),
        };
        let start_of_backward = LiveMemory {
            moment: Moment::StartOfBackward,
            weights_bytes: with_casts(saved_casts),
            logits_bytes: for_batch(per_token.logits_backward),
            ..end_of_forward
        };
        let in_last_layer = LiveMemory {
            moment: Moment::InALayer,
            weights_bytes: with_casts(saved_casts - trainable.head_cast),
            gradients_bytes: buffers + head_gradient,
            optimizer_bytes: optimizer,
            activations_bytes: for_batch(kept)
                + (merged_experts - trainable.merged_layer)
                + running_layer,
            logits_bytes: Bytes::ZERO,
        };
        let in_first_layer = LiveMemory {
            weights_bytes: weights,
            gradients_bytes: buffers + (gradients - trainable.untied_embedding),
            activations_bytes: running_layer,
            ..in_last_layer
        };
        let end_of_backward = LiveMemory {
            moment: Moment::EndOfBackward,
            gradients_bytes: buffers + gradients + trainable.tied_copies,
            activations_bytes: Bytes::ZERO,
            ..in_first_layer
        };
        // The plain AdamW takes the roots of all second moments at once, which is half of its state.
        let roots =
            if settings.optimizer == Optimizer::AdamwTorch { optimizer / 2 } else { Bytes::ZERO };
        let step = LiveMemory {
            moment: Moment::OptimizerStep,
            gradients_bytes: buffers + gradients,
            optimizer_bytes: optimizer + roots,
            ..end_of_backward
        };
        [end_of_forward, start_of_backward, in_last_layer, in_first_layer, end_of_backward, step]
    }
}

/// Whether the run trains adapters on the checkpoint's own quantized weights. transformers has no
/// backward pass for FP4, while Unsloth has its own.
pub(super) fn keeps_packing(model: &Model, settings: &TrainSettings) -> bool {
    let can_train = match model.packing {
        None | Some(Packing::Mlx | Packing::Exl2 | Packing::Exl3) => false,
        Some(Packing::Mxfp4 | Packing::Nvfp4) => settings.trainer == Trainer::Unsloth,
        Some(_) => true,
    };
    can_train && settings.method == Method::Qlora
}

/// Unsloth quantizes fused experts that have a gate (`moe_utils_bnb4bit.py` in unsloth_zoo).
fn quantizes_experts(model: &Model, settings: &TrainSettings) -> bool {
    let is_gated = model.layers.iter().any(|it| it.ffn.expert_width > 0 && it.ffn.gated);
    is_gated && settings.trainer == Trainer::Unsloth && settings.method == Method::Qlora
}

/// The attention that Unsloth puts in the place of transformers'. Its flex attention for gpt-oss
/// keeps as little as FlashAttention, on any GPU.
fn unsloths_attention(model: &Model, settings: &TrainSettings) -> Option<AttentionKernel> {
    match model.config.model_type().filter(|_| settings.trainer == Trainer::Unsloth)? {
        "gpt_oss" => Some(AttentionKernel::Flash),
        "gemma2" | "gemma3n" | "gemma3n_text" => Some(AttentionKernel::Eager),
        _ => None,
    }
}

fn flag_assumptions(model: &Model, settings: &TrainSettings, caveats: &mut Caveats) -> Result<()> {
    if let (Some(packing), false) = (model.packing, keeps_packing(model, settings)) {
        let sized = "16 bits, under a method that cannot train that format".into();
        caveats.add(Caveat::OtherCheckpoint { stored: packing.to_string(), sized });
    }
    let is_traced = |(layer, tensors): (&Layer, Vec<&Tensor>)| {
        (layer.state.is_none() || Mixer::of(model, layer, &tensors).is_some())
            && layer.summaries.is_empty()
            && layer.attention.is_none_or(|it| it.latent.is_none() && !it.borrows_cache())
    };
    match model.kind {
        Kind::Other if settings.method != Method::Full => {
            return Err(usage!("LoRA is sized for text models, and this is not one").with_hint("use --method full"));
        }
        Kind::Other => caveats.compute_assumed("this is not a text transformer, so its activations are left out"),
        Kind::TextGenerator if model.layers.iter().zip(model.tensors_by_layer()).all(is_traced) => {}
        _ => caveats.compute_assumed("activations are modelled for plain attention, gated delta and Mamba-2, and this model is sized as if it had those"),
    }
    if model.loaded().any(|tensor| tensor.place == Place::Tower)
        && model.kind == Kind::TextGenerator
    {
        caveats.add(Caveat::TextOnly(
            "the batch is taken to be text, so the image or audio tower saves no activations",
        ));
    }
    if settings.method == Method::Qlora
        || settings.optimizer.is_8bit()
        || settings.optimizer == Optimizer::PagedAdamw32bit
        || settings.fused_loss
    {
        caveats.weights_modelled();
        caveats.add(Caveat::Untraced { parts: "bitsandbytes and fused losses", basis: "formats" });
    }
    if settings.trainer == Trainer::Unsloth {
        caveats.add(Caveat::Untraced { parts: "Unsloth's kernels and offload", basis: "source" });
    }
    let has_4bit_experts = keeps_packing(model, settings) || quantizes_experts(model, settings);
    if settings.method == Method::Qlora && model.dims.experts > 0 && !has_4bit_experts {
        caveats.add(Caveat::ExpertsNotQuantized);
    }
    Ok(())
}
