//! Answers `train`: an estimate for each method and context, and a set-up for each rig.

use std::collections::BTreeMap;

use super::answer::{TrainEstimate, TrainFit, TrainSetup, Training};
use super::choices::Choices;
use super::fit::{Run, StepVerdict};
use super::options::{
    BF16, CHECKPOINTING, FUSED_LOSS, LORA_RANK, LORA_TARGETS, METHOD, METHOD_SWITCHES, NO_BF16,
    SHARDING,
};
use super::settings::{Method, Precision};
use super::{code, remedy};
use crate::caveat::{Caveat, Caveats};
use crate::engine::Engine;
use crate::engine::transformers::{AttentionKernel, device};
use crate::error::{Error, Result, usage};
use crate::model::{Kind, Model};
use crate::options::workload::{BATCH, CONTEXT};
use crate::placement::{Machine, Usage, Verdict, headroom};
use crate::query::Query;
use crate::units::Bytes;

pub(crate) fn estimate(model: &Model, query: &Query) -> Result<Training> {
    let (choices, mut caveats) = (Choices::read(&query.options)?, query.caveats.clone());
    let contexts = query.contexts_for(model, &[choices.default_context], &mut caveats)?;
    let machines = query.machines()?;
    check_options(model, query, &choices, &mut caveats)?;
    check_rigs(&machines, query, &choices, &mut caveats)?;
    let methods = match choices.method {
        Some(method) => vec![method],
        None if model.kind == Kind::Other => vec![Method::Full],
        None => vec![Method::Full, Method::Lora, Method::Qlora],
    };
    // The rigs share each estimate, so its precision must suit them all.
    let has_bf16 = machines.iter().all(|machine| device::has_bf16(&machine.rig));
    let mut runs = Vec::new();
    for method in methods {
        for &context in &contexts {
            let run = Run::new(model, query.options.clone(), method, context, has_bf16)?;
            caveats.absorb(&run.step.caveats);
            runs.push(run);
        }
    }
    let estimates =
        runs.iter().map(|run| estimate_of(model, run, &machines)).collect::<Result<Vec<_>>>()?;
    let setups =
        machines.iter().map(|it| setup(model, &runs, it, &mut caveats)).collect::<Result<_>>()?;
    caveats.add(Caveat::RuntimeAllowance((Engine::Transformers.capabilities().allowance)()));
    Ok(Training {
        warnings: caveats,
        model: model.summary(),
        trainer: choices.trainer,
        setups,
        estimates,
    })
}

/// Refuses options that contradict each other, and names those that do nothing for this model.
fn check_options(
    model: &Model,
    query: &Query,
    choices: &Choices,
    caveats: &mut Caveats,
) -> Result<()> {
    let for_adapters = query.options.only(&[&LORA_RANK, &LORA_TARGETS]);
    if choices.method == Some(Method::Full) && !for_adapters.is_empty() {
        return Err(usage!("--lora-rank and --lora-targets contradict --method full")
            .with_hint("use --method lora or qlora"));
    }
    if model.kind == Kind::Other {
        caveats.no_effect_of(&for_adapters, "LoRA is sized for text models only");
        let of_a_step = query.options.only(&[&CONTEXT, &BATCH, &CHECKPOINTING, &FUSED_LOSS]);
        caveats.no_effect_of(&of_a_step, "this model's activations are not estimated");
    }
    for (switch, methods) in METHOD_SWITCHES {
        if query.options.is_on(switch) && choices.method.is_some_and(|it| !methods.contains(&it)) {
            caveats.no_effect(switch.name(), "--method replaces it");
        }
    }
    if query.options.is_on(&NO_BF16)
        && !choices.shuns_bf16
        && choices.precision.is_some_and(Precision::autocasts)
    {
        caveats.no_effect(NO_BF16.name(), "--precision replaces it");
    }
    let tunes_in_full = choices.method.is_none_or(|method| method == Method::Full);
    if choices.precision == Some(Precision::Fp16Autocast) && tunes_in_full {
        caveats.no_effect(
            "precision fp16-autocast",
            "full fine-tuning needs float32 weights under float16 autocast, which is mixed",
        );
    }
    Ok(())
}

/// Refuses a rig with no GPU, and warns where a rig cannot do what the options ask.
fn check_rigs(
    machines: &[Machine],
    query: &Query,
    choices: &Choices,
    caveats: &mut Caveats,
) -> Result<()> {
    for Machine { rig, .. } in machines {
        if rig.is_cpu() {
            return Err(usage!("--gpu cpu: fine-tuning is sized for GPUs only")
                .with_hint("name a GPU, or a size such as 24GB"));
        }
        let needs_bf16 =
            choices.precision.is_some_and(Precision::needs_bf16) || query.options.is_on(&BF16);
        if needs_bf16 && !device::has_bf16(rig) {
            caveats.extend([device::no_bf16(rig, "--precision fp16-autocast")]);
        }
        if choices.attention == AttentionKernel::Flash && !device::has_flash_attention(rig) {
            caveats.extend([device::no_flash_attention(rig)]);
        }
        if rig.gpus[0].is_apple() {
            caveats.add(Caveat::NotCuda);
        }
    }
    if machines.iter().any(|machine| machine.budgets.len() > 1) {
        caveats.add(Caveat::Untraced {
            parts: "the buffers of DDP, ZeRO and FSDP",
            basis: "defaults",
        });
    } else if query.options.has(&SHARDING) {
        caveats.add(Caveat::Sharding);
    }
    Ok(())
}

fn estimate_of(model: &Model, run: &Run, machines: &[Machine]) -> Result<TrainEstimate> {
    let (step, batch) = (&run.step, run.choices.batch);
    let peak = step.peak(batch, None);
    if peak.total() == Bytes::TOO_LARGE {
        return Err(Error::overflow());
    }
    let (activations_bytes, logits_bytes) = step.saved_and_logits(batch);
    Ok(TrainEstimate {
        settings: step.settings.clone(),
        batch,
        trainable_parameters: step.trainable_parameters,
        weights_bytes: step.states.weights,
        gradients_bytes: step.states.gradients,
        optimizer_bytes: step.states.optimizer,
        activations_bytes,
        logits_bytes,
        peak_bytes: peak.allocated(),
        overhead_bytes: peak.overhead(),
        total_bytes: peak.total(),
        basis: step.caveats.bases(),
        fits: machines.iter().map(|machine| fit(model, run, machine)).collect(),
    })
}

fn fit(model: &Model, run: &Run, machine: &Machine) -> TrainFit {
    let budgets = &machine.budgets;
    let StepVerdict { verdict, sharding, peak } = run.judge(budgets);
    let usage = Usage {
        weights: peak.weights_bytes,
        compute: peak.allocated() - peak.weights_bytes,
        overhead: peak.overhead(),
        ..Usage::default()
    };
    let (max_batch, max_batch_sharding) = run.largest_batch(budgets).unwrap_or_default();
    let remedy =
        if verdict == Verdict::Fits { None } else { remedy::cheapest(model, run, machine) };
    TrainFit {
        gpu: machine.rig.name(),
        count: budgets.len(),
        verdict,
        reason: headroom::margin(budgets, &vec![usage; budgets.len()]),
        sharding,
        cards_needed: run.gpus_needed(machine),
        max_batch,
        at_peak: peak,
        devices: budgets.iter().map(|budget| budget.device(&usage)).collect(),
        changes_suffice: remedy.as_ref().map(|remedy| remedy.suffices),
        changes: remedy.map(|remedy| remedy.savings).unwrap_or_default(),
        max_batch_sharding,
    }
}

/// The first method that fits as it is. If none does, the changes start from LoRA, and reach
/// QLoRA only if they must.
fn setup(
    model: &Model,
    runs: &[Run],
    machine: &Machine,
    caveats: &mut Caveats,
) -> Result<TrainSetup> {
    let budgets = &machine.budgets;
    let context = runs[0].step.settings.context;
    let first_where = |test: &dyn Fn(&Run) -> bool| {
        runs.iter().position(|run| run.step.settings.context == context && test(run))
    };
    let fitting = first_where(&|run| run.judge(budgets).verdict == Verdict::Fits);
    let index = fitting.or_else(|| first_where(&|run| run.step.settings.method == Method::Lora));
    let index = index.unwrap_or(0);
    let remedy =
        if fitting.is_some() { None } else { remedy::cheapest(model, &runs[index], machine) };
    let run = remedy.as_ref().map_or(&runs[index], |remedy| &remedy.run);
    let StepVerdict { verdict, sharding, peak } = run.judge(budgets);
    let settings = &run.step.settings;
    caveats.absorb(&run.step.caveats);

    let savings = remedy.iter().flat_map(|remedy| &remedy.savings);
    let mut flags: Vec<_> = savings.clone().map(|saving| saving.flag.clone()).collect();
    let mut options: BTreeMap<_, _> = savings.flat_map(|it| it.options.clone()).collect();
    if !run.options.has(&METHOD) {
        flags.insert(0, format!("--method {}", settings.method));
        options.insert(METHOD.name(), settings.method.to_string());
    }
    let on_the_rig = |run| estimate_of(model, run, std::slice::from_ref(machine));
    Ok(TrainSetup {
        gpu: machine.rig.name(),
        count: budgets.len(),
        verdict,
        flags,
        options,
        trainer: settings.trainer,
        method: settings.method,
        context,
        batch: run.choices.batch,
        sharding,
        total_bytes: peak.total(),
        available_bytes: budgets.iter().map(|budget| budget.free()).min().unwrap_or_default(),
        cards_needed: run.gpus_needed(machine),
        code: if verdict.is_held() {
            code::lines(model, run, sharding, &machine.rig)
        } else {
            Vec::new()
        },
        estimate: on_the_rig(run)?,
        machine: machine.clone(),
        unchanged: on_the_rig(&runs[index])?,
    })
}
