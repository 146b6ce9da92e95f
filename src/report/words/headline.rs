//! The verdict in plain sentences, for someone who has never heard of a KV cache.

use super::{at_speed, capitalized, differences, reasons, sentence, servers, weights, work};
use crate::advice::comparison::SideBySide;
use crate::advice::{Change, RigAdvice, Sizing, Way};
use crate::engine::Reason;
use crate::placement::{Machine, Verdict};
use crate::planner::Finding;
use crate::planner::policy::READING_SPEED;
use crate::quant::quality::QualityLevel;
use crate::report::Unit;

/// For one rig, its verdict and why. For several rigs or engines, a line for each.
pub(crate) fn headline(sizing: &Sizing, unit: Unit) -> Vec<String> {
    let name = super::model(&sizing.model);
    let all: Vec<_> = sizing.advice().collect();
    // The verdicts are those of an engine that refuses the format, whatever the rig.
    if let (true, [first, ..]) = (sizing.is_unloadable, &all[..]) {
        let size = unit.size(first.usual.footprint.weights());
        return vec![
            format!("{name} is in a format that none of the modelled engines loads."),
            format!("Its weights take {size}, and its own engine needs more beside them."),
        ];
    }
    if let [advice] = all[..] {
        let first = format!("{name} {}.", verdict(advice, unit));
        return [first].into_iter().chain(particulars(advice, unit)).collect();
    }
    let lines = all.iter().enumerate().map(|(index, advice)| {
        let line = summary(advice, unit);
        match (sizing.tables.len(), index) {
            (1, 0) => format!("{name} {line}."),
            (1, _) => format!("It {line}."),
            _ => format!("In {}, {name} {line}.", advice.usual.setup.engine),
        }
    });
    lines.collect()
}

/// What follows the model's name: `does not fit one RTX 4090`.
fn verdict(advice: &RigAdvice, unit: Unit) -> String {
    let (usual, choice) = (&advice.usual, advice.as_asked().map(|way| &way.finding));
    let rig = super::rig(&usual.setup.machine.rig);
    let words = match choice {
        Some(it) if it.setup.machine.rig.is_cpu() => format!("runs on {rig}{}", loss(it)),
        Some(it) if it.verdict() == Verdict::Fits => format!("fits {rig}{}", loss(it)),
        Some(it) if it.verdict() == Verdict::Tight => {
            format!("fits {rig}{}, with little to spare", loss(it))
        }
        Some(it) if is_worth_running(it) => {
            format!("runs on {rig} with {} in RAM{}", unit.size(it.outcome.ram()), loss(it))
        }
        None if usual.setup.machine.rig.is_cpu() || is_refused(usual) => {
            format!("does not run on {rig}")
        }
        _ => format!("does not fit {rig}"),
    };
    let as_asked = if choice.is_none() && advice.choice.is_some() { " as asked" } else { "" };
    let hedge = if choice.unwrap_or(usual).basis().is_guess() { "probably " } else { "" };
    format!("{hedge}{words}{as_asked}")
}

fn loss(finding: &Finding) -> String {
    let level = finding.quality.map(|it| it.level).filter(|&it| it >= QualityLevel::Fair);
    level.map(|level| format!(" at {level} quality")).unwrap_or_default()
}

/// Whether an offload is fast enough to lead with, or is what the options ask for.
fn is_worth_running(it: &Finding) -> bool {
    let is_chosen = it.profile.places_as_told && it.more_cards_needed().is_none();
    let has_experts_in_ram = it.outcome.details.cpu_moe_layers > Some(0);
    is_chosen || it.outcome.tokens_per_second().map_or(has_experts_in_ram, |it| it >= READING_SPEED)
}

/// Whether the engine stops for another cause than the memory.
fn is_refused(it: &Finding) -> bool {
    matches!(it.outcome.reasons[0], Reason::Refused(_) | Reason::PastTheLimit { .. })
        && it.more_cards_needed().is_none()
}

/// The sentences after the verdict: what the set-up takes, and what would hold more of it.
fn particulars(advice: &RigAdvice, unit: Unit) -> Vec<String> {
    let (usual, mut sentences) = (&advice.usual, Vec::new());
    let described = |it: &Finding| work(it) + &differences(it, &usual.setup);
    let speed = |it: &Finding| {
        super::speed(it)
            .map(|_| format!("{} runs it{}.", it.setup.engine, at_speed(it).replacen(',', "", 1)))
    };
    match advice.as_asked().map(|way| &way.finding) {
        Some(it) if !it.is_offloaded() => {
            sentences.push(need(it, &described(it), unit));
            sentences.extend(speed(it));
            if !usual.verdict().is_held()
                && it.quality.map(|it| it.level)
                    > usual.quality.map(|it| it.level).max(Some(QualityLevel::Good))
            {
                sentences.push(format!(
                    "{} would need {}.",
                    capitalized(&work(usual)),
                    unit.size(usual.total())
                ));
            }
        }
        Some(it) => {
            sentences.push(need(it, &described(it), unit));
            sentences.extend(if is_worth_running(it) {
                speed(it)
            } else {
                Some(format!(
                    "It runs with {} in RAM{}{}.",
                    unit.size(it.outcome.ram()),
                    loss(it),
                    at_speed(it)
                ))
            });
            sentences.extend(hardware(advice, it));
        }
        None => {
            sentences.push(need(usual, &work(usual), unit));
            sentences.extend(hardware(advice, usual));
            sentences.extend(advice.choice.iter().map(|Way { finding: it, .. }| {
                let in_ram = it
                    .is_offloaded()
                    .then(|| format!(", with {} in RAM", unit.size(it.outcome.ram())));
                format!(
                    "The nearest that runs there is {}{}{}.",
                    described(it),
                    in_ram.unwrap_or_default(),
                    at_speed(it)
                )
            }));
        }
    }
    sentences
}

/// What a set-up needs, beside what the rig has. Where those two figures alone would mislead, the
/// engine's own reason follows them.
fn need(it: &Finding, subject: &str, unit: Unit) -> String {
    let (subject, machine, why) =
        (capitalized(subject), &it.setup.machine, sentence(&reasons(&it.outcome, unit)));
    let has = match &machine.rig.gpus[..] {
        [gpu] if gpu.is_cpu() && it.verdict() == Verdict::No => return why,
        [gpu] if gpu.is_cpu() => {
            return format!("{subject} needs {} of RAM.", unit.size(it.outcome.ram()));
        }
        [gpu] if gpu.unified => "its GPU may use",
        [_] => "the card has",
        _ => "the cards have",
    };
    // Each further card adds buffers of its own.
    let placed = it.outcome.placement.gpus.iter().map(|usage| usage.total()).sum();
    let needs = if it.verdict().is_held() { placed } else { it.total() };
    let figures =
        format!("{subject} needs {}; {has} {}.", unit.size(needs), unit.size(machine.free()));
    let (is_short, is_served) = (needs > machine.free(), it.outcome.details.pool.is_some());
    let is_plain = match it.verdict() {
        Verdict::Fits => true,
        Verdict::Tight => machine.budgets.len() == 1 && !is_served,
        // Only the reason says how a model without layers is offloaded.
        Verdict::Offload => is_short && it.has_context(),
        Verdict::No => is_short && is_served && !is_refused(it),
    };
    if is_plain { figures } else { format!("{figures} {why}") }
}

/// The rig that would hold what this one does not: a plan's, or else the plain count of cards.
fn hardware(advice: &RigAdvice, it: &Finding) -> Option<String> {
    let is_for_it = |plan: &&Way| {
        plan.change == Change::AsAsked
            && plan.setup().engine == it.setup.engine
            && plan.setup().quant == it.setup.quant
    };
    match advice.plans.iter().find(is_for_it) {
        Some(plan) => Some(format!("It takes {}.", servers(plan.setup()))),
        None => Some(format!("Holding all of it takes {} such cards.", it.more_cards_needed()?)),
    }
}

/// The same in one line, for one of several rigs or engines.
fn summary(advice: &RigAdvice, unit: Unit) -> String {
    let verdict = verdict(advice, unit);
    let cards = |it: &Finding| {
        it.more_cards_needed().map(|count| format!("; {count} would hold it")).unwrap_or_default()
    };
    match advice.as_asked() {
        Some(Way { finding: it, .. }) if !it.is_offloaded() => {
            format!("{verdict}: {}{}", work(it), differences(it, &advice.usual.setup))
        }
        Some(Way { finding: it, .. }) if is_worth_running(it) => {
            format!("{verdict}: {}{}", weights(it), cards(it))
        }
        Some(Way { finding: it, .. }) => {
            format!(
                "{verdict}: {} puts {} in RAM{}",
                weights(it),
                unit.size(it.outcome.ram()),
                cards(it)
            )
        }
        None => verdict + &cards(&advice.usual),
    }
}

/// How many of the models fit each rig.
pub(crate) fn comparison_headline(SideBySide { sizings, .. }: &SideBySide) -> Vec<String> {
    let on_rig = |machine: &Machine| {
        let holds = |sizing: &Sizing, test: fn(&Way) -> bool| {
            let choices = sizing.advice_on(&machine.rig).filter_map(RigAdvice::as_asked);
            choices.filter(|it| !it.finding.is_offloaded()).any(test)
        };
        let fitting: Vec<_> = sizings.iter().filter(|it| holds(it, |_| true)).collect();
        let lossy =
            fitting.iter().filter(|it| !holds(it, |way| loss(&way.finding).is_empty())).count();
        let fitting: Vec<_> = fitting.iter().map(|it| super::model(&it.model)).collect();
        let (all, rig) = (sizings.len(), super::rig(&machine.rig));
        let verdict = match &fitting[..] {
            [] if all == 1 => format!("{} does not fit {rig}", super::model(&sizings[0].model)),
            [only] if all == 1 => format!("{only} fits {rig}"),
            [] => format!("None of the {all} models fits {rig}"),
            [only] => format!("Of the {all} models, only {only} fits {rig}"),
            [_, _] if all == 2 => format!("Both models fit {rig}"),
            _ if fitting.len() == all => format!("All {all} models fit {rig}"),
            _ => format!("{} of the {all} models fit {rig}", fitting.len()),
        };
        match lossy {
            0 => verdict + ".",
            _ if lossy == fitting.len() => verdict + ", at reduced quality.",
            _ => format!("{verdict}, {lossy} of them at reduced quality."),
        }
    };
    sizings[0].machines.iter().map(|machine| on_rig(machine)).collect()
}
