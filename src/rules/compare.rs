//! Each rule of thumb beside this program's own figure.

use strum::VariantArray;

use super::answer::{AccelerateRow, Figure, GpuCount, RulesReport};
use super::formulas::{Inputs, Parts, Rule, Task};
use super::unused_options;
use crate::caveat::{Caveat, Caveats};
use crate::error::{Error, Result};
use crate::limits;
use crate::load::request::dimensions;
use crate::model::{Model, Overrides, Source, Tensor};
use crate::placement::{Machine, search};
use crate::planner::{Planner, Setup, selection};
use crate::quant::{Quant, Recipe, WeightFormat};
use crate::query::Query;
use crate::report::json::SCHEMA;
use crate::training::{Choices, Method, Precision, TrainStep};
use crate::units::{Bytes, Tokens};

const DEFAULT_CONTEXT: u64 = 4096;
const DEFAULT_QUANT: &str = "fp16";
const ACCELERATE_TYPES: [(&str, f64); 4] =
    [("fp32", 4.0), ("fp16", 2.0), ("int8", 1.0), ("int4", 0.5)];

/// This program's own figure for a task, and the set-up that it is for.
struct OwnFigure {
    bytes: Bytes,
    setup: String,
    caveats: Caveats,
}

pub(crate) fn compare(model: &Model, query: &Query) -> Result<RulesReport> {
    let (choices, mut notes) = (&Choices::read(&query.options)?, query.caveats.clone());
    // No rule may use a dimension that is only a guess.
    let is_typed = model.origin.source == Source::Manual;
    let unknown = &if is_typed { dimensions(&query.options)?.missing() } else { Vec::new() };
    let contexts = query.contexts_for(model, &[DEFAULT_CONTEXT], &mut notes)?;
    let batch = query.checked_batch()?;
    let machines = if query.has_default_rigs { Vec::new() } else { query.machines()? };
    let query =
        &if query.quants.is_empty() { query.clone().quant(DEFAULT_QUANT) } else { query.clone() };
    // Training does not depend on the quantization, so it is sized once for each context.
    let training = contexts.iter().map(|&context| {
        [Method::Full, Method::Lora].map(|method| own_training(model, choices, method, context))
    });
    let training: Vec<_> = training.collect();

    let (planner, any_machine) = (Planner::new(model), query.machines()?.remove(0).into());
    let (mut figures, mut setups) = (Vec::new(), Vec::new());
    for (engine, quants) in selection::first_rows(model, query)? {
        for quant in quants {
            let bytes_per_parameter = nominal_bytes(model, &quant)?;
            notes.extend(selection::missing_file(model, &quant));
            let setup = Setup::asked(query, engine, quant.clone(), contexts[0], &any_machine)?;
            if let Err(cause) = planner.profile(&setup) {
                notes.add(Caveat::NoOwnFigure { quant: quant.to_string(), cause });
            }
            for (&context, [full, lora]) in contexts.iter().zip(&training) {
                let inference = own_inference(&planner, &setup.at(context));
                setups.push(setup.at(context));
                for own in [&inference, full, lora].into_iter().flatten() {
                    notes.absorb(&own.caveats);
                }
                let inputs = Inputs {
                    model,
                    unknown,
                    bytes_per_parameter,
                    context,
                    batch,
                    gpus: machines.first().map_or(1, |machine| machine.budgets.len() as u64),
                    precision: choices.precision.unwrap_or(Precision::Mixed),
                    optimizer: choices.optimizer,
                };
                for rule in usable(&inputs, &mut notes) {
                    for (task, parts) in rule.figures(&inputs) {
                        let own = match task {
                            Task::Inference => &inference,
                            Task::Training => full,
                            Task::Lora => lora,
                        };
                        let own = own.as_ref();
                        figures.push(figure(rule, task, parts, &quant, &inputs, &machines, own));
                    }
                }
            }
        }
    }
    unused_options::warn(query, &planner, &setups, &mut notes);
    if figures.iter().any(|figure| {
        figure.total_bytes.max(figure.own_bytes.unwrap_or_default()) == Bytes::TOO_LARGE
    }) {
        return Err(Error::overflow());
    }
    let (largest, all) =
        (Bytes::new(model.largest_piece(Tensor::elements)), Bytes::new(model.parameters));
    let accelerate = ACCELERATE_TYPES.map(|(dtype, width)| AccelerateRow {
        dtype,
        largest_layer_bytes: largest.scaled(width),
        total_bytes: all.scaled(width),
        training_bytes: all.scaled(4.0 * width),
    });
    Ok(RulesReport {
        schema: SCHEMA,
        warnings: notes,
        model: model.summary(),
        rules: figures,
        accelerate: accelerate.into(),
    })
}

fn usable(inputs: &Inputs, notes: &mut Caveats) -> Vec<Rule> {
    let (usable, lacking): (Vec<Rule>, Vec<Rule>) =
        Rule::VARIANTS.iter().partition(|rule| rule.missing_inputs(inputs).is_empty());
    for rule in lacking {
        notes.add(Caveat::RuleLeftOut {
            rule: rule.to_string(),
            needs: rule.missing_inputs(inputs),
        });
    }
    usable
}

fn figure(
    rule: Rule,
    task: Task,
    parts: Parts,
    quant: &Quant,
    inputs: &Inputs,
    machines: &[Machine],
    own: Option<&OwnFigure>,
) -> Figure {
    let sum = |parts: &Parts| parts.iter().map(|(_, bytes)| *bytes).sum::<Bytes>();
    let gpus_of = |machine: &Machine| {
        let advertised = machine.rig.repeatable_gpu()?.memory;
        let on_each = |gpus| {
            rule.figures(&Inputs { gpus, ..*inputs })
                .iter()
                .any(|(own, parts)| *own == task && sum(parts) <= advertised)
        };
        if rule.is_per_gpu() {
            search::smallest(limits::CARDS as u64, on_each)
        } else {
            Some(rule.gpus_for(sum(&parts), advertised))
        }
    };
    let fits: Vec<_> = machines
        .iter()
        .map(|machine| GpuCount { gpu: machine.rig.name(), cards_needed: gpus_of(machine) })
        .collect();
    Figure {
        rule,
        task,
        quant: quant.to_string(),
        context: inputs.context,
        batch: inputs.batch,
        total_bytes: sum(&parts),
        parts,
        cards_needed: fits.first().and_then(|fit| fit.cards_needed),
        fits,
        own_bytes: own.map(|own| own.bytes),
        own_setup: own.map(|own| own.setup.clone()),
        own_is_assumed: own.is_some_and(|own| own.caveats.bases().is_guess()),
        credit: rule.credit(),
        difference: rule.leaves_out(task),
    }
}

fn own_inference(planner: &Planner, setup: &Setup) -> Option<OwnFigure> {
    Some(OwnFigure {
        bytes: planner.footprint(setup).ok()?.gpu.total(),
        setup: format!("{} in {}", setup.quant, setup.engine),
        caveats: planner.profile(setup).ok()?.caveats.clone(),
    })
}

/// `None` if the method is not sized for this model, as LoRA is not for an image model.
fn own_training(
    model: &Model,
    choices: &Choices,
    method: Method,
    context: Tokens,
) -> Option<OwnFigure> {
    // The figure is for no rig in particular, so it is taken to have bfloat16.
    let step = TrainStep::new(model, choices.settings(method, context, true)).ok()?;
    Some(OwnFigure {
        bytes: step.peak(choices.batch, None).total(),
        setup: format!("{method}, {}, {}", step.settings.precision, step.settings.optimizer),
        caveats: step.caveats,
    })
}

/// The bytes for each parameter that a calculator would take.
fn nominal_bytes(model: &Model, quant: &Quant) -> Result<f64> {
    let each = |bytes: Bytes, model: &Model| bytes.as_f64() / model.parameters.max(1) as f64;
    let priced = |recipe: Recipe| {
        let reference = Overrides::REFERENCE.model()?;
        Ok((each(recipe.sizes(&reference, true).iter().map(|(_, bytes)| *bytes).sum(), &reference)
            * 100.0)
            .round()
            / 100.0)
    };
    match quant {
        Quant::Recipe(recipe) => priced(*recipe),
        Quant::File(index, name) => {
            name.parse().map_or(Ok(each(model.gguf_files[*index].tensor_bytes, model)), priced)
        }
        Quant::Bits(bits) | Quant::Named(_, bits) => Ok(each(bits.bytes(model.parameters), model)),
        Quant::Format(WeightFormat::Native) => {
            Ok(each(model.loaded().map(|tensor| tensor.stored).sum(), model))
        }
        Quant::Format(WeightFormat::Fp32) => Ok(4.0),
        Quant::Format(WeightFormat::Fp16 | WeightFormat::Bf16) => Ok(2.0),
        Quant::Format(WeightFormat::Fp8 | WeightFormat::Int8) => Ok(1.0),
        Quant::Format(_) => Ok(0.5),
    }
}
