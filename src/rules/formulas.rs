//! The well-known rules of thumb, each as its authors wrote it, flaws included.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Model;
use crate::training::{Optimizer, Precision};
use crate::units::{Bytes, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Rule {
    #[serde(rename = "times-1.2")]
    #[strum(to_string = "times-1.2")]
    TimesOnePointTwo,
    Accelerate,
    CanItRun,
    LlmVramCalculator,
    VramEstimator,
    #[serde(rename = "adam-3x")]
    #[strum(to_string = "adam-3x")]
    AdamThreeTimes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Task {
    Inference,
    Training,
    Lora,
}

pub(crate) type Parts = Vec<(&'static str, Bytes)>;

#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub model: &'a Model,
    /// The flags of the dimensions that are only guesses, which no rule may use.
    pub unknown: &'a [&'static str],
    pub bytes_per_parameter: f64,
    pub context: Tokens,
    pub batch: u64,
    pub gpus: u64,
    pub precision: Precision,
    pub optimizer: Optimizer,
}

impl Rule {
    pub(crate) fn credit(self) -> &'static str {
        match self {
            Self::TimesOnePointTwo => "EleutherAI, Transformer Math 101",
            Self::Accelerate => "accelerate estimate-memory and the Model Memory Calculator",
            Self::CanItRun => "the Space \"Can you run it? LLM version\"",
            Self::LlmVramCalculator => "the LLM VRAM Calculator, inferred from its worked examples",
            Self::VramEstimator => "vram.asmirnov.xyz",
            Self::AdamThreeTimes => "a common batch-size estimator",
        }
    }

    /// Why it differs from what the engine does.
    pub(crate) fn leaves_out(self, task: Task) -> &'static str {
        match (self, task) {
            (Self::TimesOnePointTwo | Self::CanItRun, Task::Inference) => {
                "a flat 20% stands for a cache that grows with context"
            }
            (Self::Accelerate, Task::Inference) => {
                "weights only; the original also omits an untied head, counted here"
            }
            (Self::LlmVramCalculator, _) => {
                "every layer caches every token at 16 bits, and 10% stands for the rest"
            }
            (Self::VramEstimator, Task::Inference) => {
                "no cache; eager attention's scores and every position's logits"
            }
            (Self::VramEstimator, _) => {
                "eager attention, no checkpointing, and gradients added to activations"
            }
            (Self::AdamThreeTimes, _) => {
                "no gradients or logits, and one layer's worth of activations"
            }
            (_, Task::Lora) => {
                "2% of the parameters train, and 20% stands for activations and logits"
            }
            _ => "no activations or logits, and everything at the weights' width",
        }
    }

    /// Whether its figure is for each GPU, and not for all together.
    pub(crate) fn is_per_gpu(self) -> bool {
        self == Self::VramEstimator
    }

    /// How many GPUs it calls for. Two of the rules compare decimal gigabytes with a GPU's binary ones.
    pub(crate) fn gpus_for(self, need: Bytes, advertised: Bytes) -> u64 {
        let is_decimal = matches!(self, Self::TimesOnePointTwo | Self::LlmVramCalculator);
        let each =
            if is_decimal { advertised.scaled(1e9 / Bytes::gib(1).as_f64()) } else { advertised };
        need.get().div_ceil(each.get().max(1)).max(1)
    }

    /// The flags of the dimensions that it needs and that are unknown.
    pub(crate) fn missing_inputs(self, inputs: &Inputs) -> Vec<&'static str> {
        let needs: &[_] = match self {
            Self::LlmVramCalculator => &["--layers", "--hidden", "--heads", "--kv-heads"],
            Self::VramEstimator => {
                &["--layers", "--hidden", "--heads", "--kv-heads", "--intermediate", "--vocab"]
            }
            Self::AdamThreeTimes => &["--hidden"],
            _ => &[],
        };
        let has_no_attention = inputs.model.attentions().next().is_none();
        let is_unknown = |flag: &&str| {
            inputs.unknown.contains(flag)
                || inputs.model.layers.is_empty()
                || (has_no_attention && *flag == "--heads")
        };
        needs.iter().copied().filter(is_unknown).collect()
    }

    pub(crate) fn figures(self, inputs: &Inputs) -> Vec<(Task, Parts)> {
        let parameters = Bytes::new(inputs.model.parameters);
        let size = parameters.scaled(inputs.bytes_per_parameter);
        let with_a_fifth = vec![("weights", size), ("overhead", size.scaled(0.2))];
        let with_adam = vec![("weights", size), ("gradients", size), ("optimizer", size * 2)];
        match self {
            Self::TimesOnePointTwo => vec![(Task::Inference, with_a_fifth)],
            Self::Accelerate => {
                vec![(Task::Inference, vec![("weights", size)]), (Task::Training, with_adam)]
            }
            Self::CanItRun => {
                let adapters = parameters.scaled(8.0 * 0.02);
                let lora = vec![
                    ("weights", size),
                    ("adapters", adapters),
                    ("overhead", (size + adapters).scaled(0.2)),
                ];
                vec![
                    (Task::Inference, with_a_fifth),
                    (Task::Training, with_adam),
                    (Task::Lora, lora),
                ]
            }
            Self::LlmVramCalculator => {
                let cache = Bytes::rounded(UniformModel::of(inputs).full_cache());
                let overhead = (size + cache).scaled(0.1);
                let parts = vec![("weights", size), ("cache", cache), ("overhead", overhead)];
                vec![(Task::Inference, parts)]
            }
            Self::VramEstimator => vram_estimator(inputs),
            Self::AdamThreeTimes => {
                let width = inputs.precision.compute_bytes();
                let activations = Bytes::product(&[
                    2,
                    inputs.batch,
                    inputs.context.get(),
                    inputs.model.dims.hidden,
                    width,
                ]);
                let (weights, optimizer) =
                    (("weights", parameters * width), parameters * 2 * width);
                let parts = vec![weights, ("optimizer", optimizer), ("activations", activations)];
                vec![(Task::Training, parts)]
            }
        }
    }
}

/// A model as the calculators see it: every layer like the first, with the letters of their formulas.
struct UniformModel {
    layers: f64,
    h: f64,
    a: f64,
    g: f64,
    f: f64,
    head_dim: f64,
    b: f64,
    s: f64,
}

impl UniformModel {
    fn of(inputs: &Inputs) -> Self {
        let model = inputs.model;
        let (a, g, head_dim) = model
            .attentions()
            .next()
            .map_or((1, 1, 0), |it| (it.heads, it.kv_heads, it.head_dim()));
        Self {
            layers: model.layers.len() as f64,
            h: model.dims.hidden as f64,
            a: a as f64,
            g: g as f64,
            f: model.widest_ffn() as f64,
            head_dim: head_dim as f64,
            b: inputs.batch as f64,
            s: inputs.context.get() as f64,
        }
    }

    fn full_cache(&self) -> f64 {
        2.0 * self.layers * self.g * self.head_dim * self.b * self.s * 2.0
    }
}

fn vram_estimator(inputs: &Inputs) -> Vec<(Task, Parts)> {
    let UniformModel { layers, h, a, g, f, b, s, .. } = UniformModel::of(inputs);
    let (e, w) = if inputs.precision == Precision::Fp32 { (4.0, 4.0) } else { (2.0, 6.0) };
    let p = inputs.model.parameters as f64 / inputs.gpus as f64;
    let activations = b * s * (e * (6.0 * h + 2.0 * h * g / a + 2.0 * f) + 2.0 * h)
        + (2.0 * e + 1.0) * a * b * s * s;
    let logits = 4.0 * b * s * inputs.model.dims.vocab as f64;
    // It rounds each part to a MiB.
    let mib = |bytes: f64| Bytes::mib((bytes / Bytes::mib(1).as_f64()).round() as u64);
    let kernels = ("kernels", Bytes::mib(1000));
    let inference = vec![
        kernels,
        ("weights", mib(e * p)),
        ("activations", mib(activations)),
        ("logits", mib(logits)),
    ];
    let training = vec![
        kernels,
        ("weights", mib(w * p)),
        ("gradients", mib(4.0 * p)),
        ("optimizer", mib(4.0 * p) * inputs.optimizer.moments()),
        ("activations", mib(layers * activations)),
        ("logits", mib(2.0 * logits)),
    ];
    vec![(Task::Inference, inference), (Task::Training, training)]
}
