//! Ollama's options: the server's variables, and the parameters that a model carries.

use crate::engine::llama_cpp::settings::{FIT_TARGET, FLASH_ATTN, GPU_LAYERS, UBATCH};
use crate::engine::{Stated, Workload};
use crate::error::{Result, usage};
use crate::format::manifest::PARAMS;
use crate::limits;
use crate::model::Model;
use crate::options::workload::{DEFAULT_DRAFT_TOKENS, DRAFT, DRAFT_TOKENS};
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

pub(super) const OPTIONS: OptionList = &[
    &SERVER_CONTEXT, &SCHED_SPREAD, &FLASH_ATTN, &FIT_TARGET, &UBATCH, &GPU_LAYERS, &DRAFT,
    &DRAFT_TOKENS,
];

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
    /// The tokens that the model's MTP layer drafts. Ollama drafts none unless it is set.
    pub draft_num_predict: Option<u64>,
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
        let by_default = match options.text(DRAFT.name()) {
            Some(draft) if !draft.eq_ignore_ascii_case("mtp") => {
                return Err(usage!("--draft {draft}: Ollama is modelled with --draft mtp only")
                    .with_hint("use --engine llama.cpp"));
            }
            Some(_) if !Parameters::of_model(workload.model).drafts() => Some(DEFAULT_DRAFT_TOKENS),
            _ => None,
        };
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
                draft_num_predict: options.get(&DRAFT_TOKENS)?.or(by_default),
            },
        })
    }
}

impl Parameters {
    /// Those that the model was published with.
    pub(super) fn of_model(model: &Model) -> Self {
        let mut parameters = Self::default();
        for (key, value) in model.side_configs.get(PARAMS).into_iter().flatten() {
            value.as_f64().into_iter().for_each(|value| parameters.set(key, value));
        }
        parameters
    }

    /// A negative value leaves the choice to Ollama, and other keys do not bear on memory.
    pub(super) fn set(&mut self, key: &str, value: f64) {
        let count = |least, most: u64| (value >= least).then(|| most.min(value as u64));
        match key {
            "num_ctx" => self.num_ctx = count(1.0, limits::CONTEXT).map(Tokens::new),
            "num_batch" => self.num_batch = count(1.0, limits::BATCH),
            "num_gpu" => self.num_gpu = count(0.0, limits::LAYERS + 1).map(|it| it as usize),
            "draft_num_predict" => self.draft_num_predict = count(f64::MIN, limits::DRAFT_TOKENS),
            _ => {}
        }
    }

    pub(super) fn drafts(self) -> bool {
        self.draft_num_predict.is_some_and(|tokens| tokens > 0)
    }

    pub(super) fn replaced_by(self, other: Self) -> Self {
        Self {
            num_batch: other.num_batch.or(self.num_batch),
            num_gpu: other.num_gpu.or(self.num_gpu),
            draft_num_predict: other.draft_num_predict.or(self.draft_num_predict),
            ..self
        }
    }
}
