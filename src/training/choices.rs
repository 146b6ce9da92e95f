//! The training options as they were given, and each library's defaults for the others.

use super::options::{
    BF16, CHECKPOINTING, FP16, FUSED_LOSS, LORA_RANK, LORA_TARGETS, METHOD, METHOD_SWITCHES,
    NO_BF16, NO_CHECKPOINTING, OPTIMIZER, PRECISION, SHARDING, TRAINER,
};
use super::settings::{Method, Optimizer, Precision, Sharding, Targets, TrainSettings, Trainer};
use crate::engine::transformers::{ATTENTION, AttentionKernel};
use crate::error::{Result, usage};
use crate::options::Options;
use crate::options::workload::BATCH;
use crate::units::Tokens;

/// Unsloth's default and a usual choice. PEFT's own default is 8.
const DEFAULT_RANK: u64 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Choices {
    pub trainer: Trainer,
    /// `None` stands for all three.
    pub method: Option<Method>,
    pub precision: Option<Precision>,
    pub optimizer: Optimizer,
    pub attention: AttentionKernel,
    pub checkpointing: bool,
    pub fused_loss: bool,
    pub lora_rank: Option<u64>,
    pub lora_targets: Option<Targets>,
    /// `None` stands for DDP if that fits, and else FSDP.
    pub sharding: Option<Sharding>,
    /// The sequences on each GPU.
    pub batch: u64,
    pub default_context: u64,
    /// 16 bits means float16, even on a GPU that has bfloat16.
    pub shuns_bf16: bool,
}

impl Choices {
    /// The defaults are those of TRL 1.20's `SFTConfig` and of Unsloth 2026.10. `Trainer` sets no
    /// length, so it gets TRL's, and one sequence at a time.
    pub(crate) fn read(options: &Options) -> Result<Self> {
        let trainer = options.get(&TRAINER)?.unwrap_or_default();
        let (batch, default_context, optimizer, method, sharding) = match trainer {
            Trainer::Transformers => (1, 1024, Optimizer::Adamw, None, None),
            Trainer::Trl => (8, 1024, Optimizer::Adamw, None, None),
            Trainer::Unsloth => {
                (4, 2048, Optimizer::Adamw8bit, Some(Method::Qlora), Some(Sharding::Ddp))
            }
        };
        let saves_memory = trainer != Trainer::Transformers;
        let checkpointing = match (options.is_on(&CHECKPOINTING), options.is_on(&NO_CHECKPOINTING))
        {
            (true, true) => {
                return Err(usage!("--checkpointing contradicts --no-checkpointing"));
            }
            (false, false) => saves_memory,
            (is_on, _) => is_on,
        };
        Ok(Self {
            trainer,
            method: options.get(&METHOD)?.or(switched_method(options, trainer)?).or(method),
            precision: precision(options)?,
            shuns_bf16: options.is_on(&FP16),
            optimizer: options.get(&OPTIMIZER)?.unwrap_or(optimizer),
            attention: options.get(&ATTENTION)?.unwrap_or_default(),
            checkpointing,
            fused_loss: options.is_on(&FUSED_LOSS) || saves_memory,
            lora_rank: options.get(&LORA_RANK)?,
            lora_targets: options.get(&LORA_TARGETS)?,
            sharding: options.get(&SHARDING)?.or(sharding),
            batch: options.get(&BATCH)?.unwrap_or(batch),
            default_context,
        })
    }

    /// The settings of one method, on GPUs that do or do not have bfloat16.
    pub(crate) fn settings(
        &self,
        method: Method,
        context: Tokens,
        has_bf16: bool,
    ) -> TrainSettings {
        let (has_adapters, has_bf16) = (method != Method::Full, has_bf16 && !self.shuns_bf16);
        let usual = match self.trainer {
            // TRL loads a model that it is given by name in float32, even under adapters.
            Trainer::Trl => Precision::Mixed,
            Trainer::Transformers if !has_adapters => Precision::Mixed,
            _ => Precision::half(has_bf16),
        };
        let precision = match self.precision.unwrap_or(usual) {
            // PyTorch's gradient scaler refuses float16 gradients, so trained weights stay float32.
            Precision::Fp16Autocast if !has_adapters => Precision::Mixed,
            precision => precision,
        };
        let lora_rank = has_adapters.then(|| self.lora_rank.unwrap_or(DEFAULT_RANK));
        let lora_targets =
            has_adapters.then(|| self.lora_targets.clone().unwrap_or(Targets::AllLinear));
        TrainSettings {
            method,
            precision,
            optimizer: self.optimizer,
            attention: self.attention,
            checkpointing: self.checkpointing,
            fused_loss: self.fused_loss,
            lora_rank,
            lora_targets,
            context,
            trainer: self.trainer,
            has_bf16,
        }
    }
}

/// The method that the trainers' own switches ask for: of those that they leave, the nearest to the
/// library's default.
fn switched_method(options: &Options, trainer: Trainer) -> Result<Option<Method>> {
    let given: Vec<_> = METHOD_SWITCHES.iter().filter(|it| options.is_on(it.0)).collect();
    let mut methods = [Method::Full, Method::Lora, Method::Qlora];
    if trainer == Trainer::Unsloth {
        methods.reverse();
    }
    let left = methods.into_iter().find(|method| given.iter().all(|it| it.1.contains(method)));
    let names: Vec<_> = given.iter().map(|it| it.0.name()).collect();
    let method = left.ok_or_else(|| usage!("--{} contradict each other", names.join(" and --")))?;
    Ok((!given.is_empty()).then_some(method))
}

/// `--bf16` and `--fp16` turn autocast on or off, and leave the weights as wide as they are.
fn precision(options: &Options) -> Result<Option<Precision>> {
    let given = options.get(&PRECISION)?;
    let is_half = given.is_some_and(|it| it.weight_bytes() == 2);
    Ok(match [&BF16, &NO_BF16, &FP16].map(|it| options.is_on(it)) {
        [true, true, _] | [true, _, true] => {
            return Err(usage!("--bf16 contradicts --fp16 and --no-bf16"));
        }
        [false, false, false] => given,
        [false, true, false] => given.or(Some(Precision::Fp32)),
        [bf16, ..] => given.map(|_| if is_half { Precision::half(bf16) } else { Precision::Mixed }),
    })
}
