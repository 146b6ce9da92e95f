//! Ollama's options: the server's variables, and the parameters that a model carries.

use serde_json::Value;

use crate::engine::llama_cpp::settings::{FIT_TARGET, FLASH_ATTN, GPU_LAYERS, UBATCH};
use crate::engine::{Stated, Workload};
use crate::error::Result;
use crate::format::manifest::PARAMS;
use crate::limits;
use crate::model::Model;
use crate::options::{NamedOption, OptionList, Options};
use crate::units::{Bytes, Tokens};

pub(super) const SERVER_CONTEXT: NamedOption<Tokens> = NamedOption::new(
    "server-context",
    "N",
    "The OLLAMA_CONTEXT_LENGTH that the server has, which replaces its default context",
    str::parse,
);
pub(super) const SCHED_SPREAD: NamedOption<bool> = NamedOption::switch(
    "sched-spread",
    "Use every GPU, even if one would do (OLLAMA_SCHED_SPREAD)",
);

pub(super) const OPTIONS: OptionList =
    &[&SERVER_CONTEXT, &SCHED_SPREAD, &FLASH_ATTN, &FIT_TARGET, &UBATCH, &GPU_LAYERS];

/// Ollama left to itself, and then each variable that may keep a model from spilling to RAM.
pub(super) fn to_try(given: &Options, gpus: usize) -> Vec<Options> {
    /// Less than llama.cpp's usual margin of 1024 MiB, and still some room for the runtime to grow.
    const SMALL_MARGIN_MIB: &str = "256";
    let spread = (gpus > 1).then_some((SCHED_SPREAD.name(), "true"));
    let unset = spread.into_iter().chain([(FIT_TARGET.name(), SMALL_MARGIN_MIB)]);
    let unset = unset.filter(|(name, _)| given.text(name).is_none());
    [Options::default()].into_iter().chain(unset.map(|it| Options::from_iter([it]))).collect()
}

/// The server's variables, apart from `OLLAMA_NUM_PARALLEL` and `OLLAMA_KV_CACHE_TYPE`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ServerSettings {
    pub context: Option<Tokens>,
    pub flash_attention: Option<bool>,
    pub spreads: bool,
    /// What llama.cpp's `--fit` leaves free on each GPU.
    pub fit_target: Option<Bytes>,
}

/// The `PARAMETER` lines of a Modelfile that bear on memory. They win over the server's variables.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Parameters {
    pub num_ctx: Option<Tokens>,
    pub num_batch: Option<u64>,
    pub num_gpu: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct OllamaSettings {
    pub(super) server: ServerSettings,
    /// Those that replace the model's own.
    pub(super) parameters: Parameters,
}

impl OllamaSettings {
    pub(super) fn read(workload: &Workload) -> Result<Self> {
        if let Some(Stated::Ollama(stated)) = workload.stated.as_deref() {
            return Ok(*stated);
        }
        let options = &workload.options;
        Ok(Self {
            server: ServerSettings {
                context: options.get(&SERVER_CONTEXT)?,
                flash_attention: options.get(&FLASH_ATTN)?,
                spreads: options.is_on(&SCHED_SPREAD),
                fit_target: options.get(&FIT_TARGET)?,
            },
            parameters: Parameters {
                num_ctx: None,
                num_batch: options.get(&UBATCH)?,
                num_gpu: options.get(&GPU_LAYERS)?,
            },
        })
    }
}

impl Parameters {
    /// Those that the model was published with.
    pub(super) fn of_model(model: &Model) -> Self {
        let positive =
            |key, most: u64| Some(parameter(model, key).filter(|&value| value > 0)?.min(most));
        Self {
            num_ctx: positive("num_ctx", limits::CONTEXT).map(Tokens::new),
            num_batch: positive("num_batch", limits::BATCH),
            num_gpu: parameter(model, "num_gpu")
                .map(|layers| layers.min(limits::LAYERS + 1) as usize),
        }
    }

    pub(super) fn replaced_by(self, other: Self) -> Self {
        Self {
            num_batch: other.num_batch.or(self.num_batch),
            num_gpu: other.num_gpu.or(self.num_gpu),
            ..self
        }
    }
}

/// A number in the model's `params` layer. A negative one leaves the choice to Ollama.
pub(super) fn parameter(model: &Model, key: &str) -> Option<u64> {
    let value = model.side_configs.get(PARAMS)?.get(key).and_then(Value::as_f64)?;
    if value >= 0.0 { Some(value as u64) } else { None }
}
