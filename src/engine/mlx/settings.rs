//! MLX's options.

use crate::engine::{Stated, Workload};
use crate::error::Result;
use crate::limits;
use crate::options::workload::DRAFT;
use crate::options::{NamedOption, OptionList, values};
use crate::units::Tokens;

pub(super) const PREFILL_STEP_SIZE: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "prefill-step-size",
    "Tokens of a prompt that are read at once [default: 2048, or fewer if that makes it fit]",
);
pub(super) const PROMPT_CONCURRENCY: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "prompt-concurrency",
    "Prompts of a batch that are read at once [default: 1]",
);
pub(super) const QUANTIZED_KV_START: NamedOption<Tokens> = NamedOption::new(
    "quantized-kv-start",
    "N",
    "The context from which --kv-type applies [default: 0]",
    |text| if text.trim() == "0" { Ok(Tokens::new(0)) } else { text.parse() },
);
pub(super) const DRAFT_QUANT: NamedOption<String> = NamedOption::new(
    "draft-quant",
    "NAME",
    "The draft model's quantization [default: the target's, or native if it is quantized]",
    values::text,
);

pub(super) const OPTIONS: OptionList =
    &[&PREFILL_STEP_SIZE, &PROMPT_CONCURRENCY, &QUANTIZED_KV_START, &DRAFT, &DRAFT_QUANT];

/// mlx-lm's default, and then the smaller steps that still keep the GPU busy.
pub(super) const PREFILL_STEPS: [u64; 3] = [2048, 1024, 512];

#[derive(Clone, Debug)]
pub(in crate::engine) struct MlxSettings {
    pub prefill_step: Option<u64>,
    pub prompt_concurrency: u64,
    pub quantized_kv_start: Tokens,
    pub draft_quant: Option<String>,
}

impl MlxSettings {
    pub(super) fn read(workload: &Workload) -> Result<Self> {
        if let Some(Stated::Mlx(stated)) = workload.stated.as_deref() {
            return Ok(stated.clone());
        }
        let options = &workload.options;
        Ok(Self {
            prefill_step: options.get(&PREFILL_STEP_SIZE)?,
            prompt_concurrency: options.get(&PROMPT_CONCURRENCY)?.unwrap_or(1),
            quantized_kv_start: options.get(&QUANTIZED_KV_START)?.unwrap_or_default(),
            draft_quant: options.get(&DRAFT_QUANT)?,
        })
    }
}
