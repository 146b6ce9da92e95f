//! The Python that sets a run up as it was sized, for Trainer, TRL or Unsloth.

use std::collections::BTreeSet;

use super::fit::Run;
use super::settings::{Method, Optimizer, Precision, Sharding, Targets, TrainSettings, Trainer};
use super::step::keeps_packing;
use super::trainable::spares_mixer_output;
use crate::engine::transformers::checkpoint::{Pretrained, nf4_arguments, python_string};
use crate::engine::transformers::{AttentionKernel, device};
use crate::hardware::Rig;
use crate::model::{Kind, Model, Tensor};

/// Nothing for a model that is not a text generator, which each library trains in its own way.
pub(super) fn lines(
    model: &Model,
    run: &Run,
    sharding: Option<Sharding>,
    rig: &Rig,
) -> Vec<String> {
    let settings = &run.step.settings;
    if model.kind != Kind::TextGenerator {
        return Vec::new();
    }
    let checkpoint = if keeps_packing(model, settings) {
        Pretrained::as_stored(model)
    } else if settings.method != Method::Qlora && settings.trainer != Trainer::Unsloth {
        Pretrained::dequantized(model, "t")
    } else {
        Pretrained::unquantized(model)
    };
    let mut lines: Vec<_> = crate::report::words::notes(&checkpoint.notes)
        .iter()
        .map(|note| format!("# {note}"))
        .collect();
    if sharding.is_some() {
        lines.push(format!(
            "# Start it with: torchrun --nproc-per-node {} train.py",
            rig.gpus.len()
        ));
    }
    let script = Script { model, settings, batch: run.choices.batch, sharding, rig, checkpoint };
    lines.extend(match settings.trainer {
        Trainer::Transformers => script.for_trainer(),
        Trainer::Trl => script.for_trl(),
        Trainer::Unsloth => script.for_unsloth(),
    });
    lines
}

struct Script<'a> {
    model: &'a Model,
    settings: &'a TrainSettings,
    batch: u64,
    sharding: Option<Sharding>,
    rig: &'a Rig,
    checkpoint: Pretrained,
}

impl Script<'_> {
    fn for_trainer(&self) -> Vec<String> {
        let mut lines = self.imports("transformers as t");
        let mut arguments = self.training_arguments();
        if self.settings.checkpointing {
            arguments.push("gradient_checkpointing=True".into());
        }
        if self.settings.fused_loss {
            arguments.push("use_liger_kernel=True".into());
        }
        // ZeRO-3 shards the model as it loads, but only if the arguments exist by then.
        lines.extend(call("args = t.TrainingArguments", &arguments));
        let class = self.checkpoint.class.as_deref().unwrap_or("AutoModelForCausalLM");
        let loading = [vec![self.checkpoint.name.clone()], self.loading_arguments()].concat();
        lines.extend(call(&format!("model = t.{class}.from_pretrained"), &loading));
        if let Some(lora) = self.lora_config() {
            lines.extend(call("lora = peft.LoraConfig", &lora));
            lines.push("model = peft.get_peft_model(model, lora)".into());
        }
        lines.push(format!(
            "# Give both to t.Trainer, with sequences cut to {} tokens.",
            self.settings.context.get()
        ));
        lines
    }

    fn for_trl(&self) -> Vec<String> {
        let mut lines = self.imports("transformers as t, trl");
        lines.extend(call("loading = dict", &self.loading_arguments()));
        lines.extend(self.sft_config("model_init_kwargs=loading"));
        let mut arguments =
            vec![self.checkpoint.name.clone(), "args=args".into(), "train_dataset=dataset".into()];
        if let Some(lora) = self.lora_config() {
            lines.extend(call("lora = peft.LoraConfig", &lora));
            arguments.push("peft_config=lora".into());
        }
        lines.extend(call("trainer = trl.SFTTrainer", &arguments));
        lines
    }

    fn for_unsloth(&self) -> Vec<String> {
        let settings = self.settings;
        let mut lines =
            vec!["from unsloth import FastLanguageModel".into(), "import torch, trl".into()];
        let mut loading = vec![
            self.checkpoint.name.clone(),
            format!("max_seq_length={}", settings.context.get()),
            format!(
                "load_in_4bit={}",
                if settings.method == Method::Qlora { "True" } else { "False" }
            ),
        ];
        // It would otherwise load its own 4-bit upload, which keeps some layers in 16 bits.
        if self.model.packing.is_none() {
            loading.push("use_exact_model_name=True".into());
        }
        loading.extend(self.checkpoint.keywords.clone());
        match (settings.method, settings.precision) {
            (Method::Full, Precision::Mixed) => loading.push("float32_mixed_precision=True".into()),
            (_, precision) if precision == Precision::half(settings.has_bf16) => {}
            _ => loading.push(format!("dtype=torch.{}", self.weights_dtype())),
        }
        if settings.method == Method::Full {
            loading.push("full_finetuning=True".into());
        }
        let no_checkpointing = "use_gradient_checkpointing=False".to_owned();
        let checkpointing = if settings.checkpointing { None } else { Some(no_checkpointing) };
        loading.extend(checkpointing.clone());
        lines.extend(call("model, tokenizer = FastLanguageModel.from_pretrained", &loading));
        if let (Some(rank), Some(targets)) = (settings.lora_rank, &settings.lora_targets) {
            let mut lora = vec!["model".into(), format!("r={rank}")];
            if *targets != Targets::AllLinear {
                lora.push(self.target_modules(targets));
            }
            lora.extend(checkpointing);
            lines.extend(call("model = FastLanguageModel.get_peft_model", &lora));
        }
        // Unsloth accumulates two steps by default, which keeps the gradients through the peak.
        lines.extend(self.sft_config("gradient_accumulation_steps=1"));
        let arguments =
            ["model", "args=args", "train_dataset=dataset", "processing_class=tokenizer"];
        lines.extend(call("trainer = trl.SFTTrainer", &arguments.map(String::from)));
        lines
    }

    fn imports(&self, modules: &str) -> Vec<String> {
        let peft = if self.settings.method == Method::Full { "" } else { "peft, " };
        vec![format!("import {peft}{modules}")]
    }

    fn sft_config(&self, more: &str) -> Vec<String> {
        let mut arguments = vec![format!("max_length={}", self.settings.context.get())];
        arguments.extend(self.training_arguments());
        if !self.settings.checkpointing {
            arguments.push("gradient_checkpointing=False".into());
        }
        arguments.push(more.into());
        call("args = trl.SFTConfig", &arguments)
    }

    /// The arguments that all three libraries take from transformers' `TrainingArguments`.
    fn training_arguments(&self) -> Vec<String> {
        let settings = self.settings;
        let autocast = match settings.precision.autocasts() {
            false => "bf16=False",
            true if settings.uses_bf16() => "bf16=True",
            true => "fp16=True",
        };
        let optimizer = match settings.optimizer {
            Optimizer::Adamw => r#"optim="adamw_torch_fused""#,
            Optimizer::AdamwTorch => r#"optim="adamw_torch""#,
            Optimizer::Adamw8bit => r#"optim="adamw_8bit""#,
            Optimizer::PagedAdamw8bit => r#"optim="paged_adamw_8bit""#,
            Optimizer::PagedAdamw32bit => r#"optim="paged_adamw_32bit""#,
            Optimizer::Sgd => r#"optim="sgd""#,
            Optimizer::SgdMomentum => r#"optim="sgd", optim_args="momentum=0.9""#,
        };
        let mut arguments = vec![
            format!("per_device_train_batch_size={}", self.batch),
            autocast.into(),
            optimizer.into(),
        ];
        let zero = |stage: u8| {
            format!(
                r#"deepspeed={{"zero_optimization": {{"stage": {stage}}}, "train_micro_batch_size_per_gpu": "auto", "bf16": {{"enabled": "auto"}}, "fp16": {{"enabled": "auto"}}}}"#
            )
        };
        arguments.extend(match self.sharding {
            None | Some(Sharding::Ddp) => None,
            Some(Sharding::Zero1) => Some(zero(1)),
            Some(Sharding::Zero2) => Some(zero(2)),
            Some(Sharding::Zero3) => Some(zero(3)),
            Some(Sharding::Fsdp) => Some("fsdp=True".into()),
        });
        arguments
    }

    fn weights_dtype(&self) -> &'static str {
        match self.settings.precision {
            Precision::Fp32 | Precision::Mixed => "float32",
            Precision::Bf16 | Precision::Bf16Autocast => "bfloat16",
            Precision::Fp16Autocast => "float16",
        }
    }

    /// The keyword arguments of `from_pretrained`.
    fn loading_arguments(&self) -> Vec<String> {
        let (settings, dtype) = (self.settings, self.weights_dtype());
        let mut arguments = self.checkpoint.keywords.clone();
        arguments.push(format!(r#"dtype="{dtype}""#));
        if settings.attention != AttentionKernel::Flash || device::has_flash_attention(self.rig) {
            arguments.extend(settings.attention.keyword(self.model));
        }
        if settings.method == Method::Qlora && !keeps_packing(self.model, settings) {
            let compute = match settings.precision {
                Precision::Mixed => device::half_dtype(self.rig),
                _ => dtype,
            };
            let mut config = nf4_arguments(compute);
            // Sharding flattens a layer's weights into one buffer, so they must have one type.
            if matches!(self.sharding, Some(Sharding::Fsdp | Sharding::Zero3)) {
                config += &format!(r#", bnb_4bit_quant_storage="{dtype}""#);
            }
            let config: Vec<_> = config.split(", ").map(String::from).collect();
            arguments.push(call("quantization_config=t.BitsAndBytesConfig", &config).join("\n"));
        }
        arguments
    }

    fn lora_config(&self) -> Option<Vec<String>> {
        let (rank, targets) = (self.settings.lora_rank?, self.settings.lora_targets.as_ref()?);
        Some(vec![
            format!("r={rank}"),
            self.target_modules(targets),
            r#"task_type="CAUSAL_LM""#.into(),
        ])
    }

    fn target_modules(&self, targets: &Targets) -> String {
        let names: BTreeSet<&str> = match targets {
            Targets::AllLinear if !spares_mixer_output(self.model) => {
                return r#"target_modules="all-linear""#.into();
            }
            Targets::Named(names) => names.iter().map(String::as_str).collect(),
            Targets::QueryAndValue | Targets::AllLinear => {
                let adapted =
                    self.model.loaded().filter(|tensor| self.settings.adapts(self.model, tensor));
                adapted.map(Tensor::leaf).collect()
            }
        };
        let names: Vec<_> = names.into_iter().map(python_string).collect();
        format!("target_modules=[{}]", names.join(", "))
    }
}

/// A call on one line if it fits in 80 columns, and else with a line for each argument.
fn call(function: &str, arguments: &[String]) -> Vec<String> {
    let line = format!("{function}({})", arguments.join(", "));
    if line.len() <= 80 && !line.contains('\n') {
        return vec![line];
    }
    let mut lines = vec![format!("{function}(")];
    for argument in arguments {
        lines.extend(format!("{argument},").lines().map(|line| format!("    {line}")));
    }
    lines.push(")".into());
    lines
}
