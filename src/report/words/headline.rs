//! The verdict in plain sentences, for someone who has never heard of a KV cache.

use super::speed::{beyond_speed, delivered, pace, prompt_takes};
use super::{
    at_speed, capitalized, differences, in_ram, reasons, sentence, servers, weights, with_ram, work,
};
use crate::advice::comparison::SideBySide;
use crate::advice::{Change, RigAdvice, Sizing, Way};
use crate::caveat::Code;
use crate::engine::Reason;
use crate::placement::{Machine, Verdict};
use crate::planner::policy::{self, READING_SPEED};
use crate::planner::{Finding, Setup};
use crate::quant::Quant;
use crate::quant::quality::QualityLevel;
use crate::report::Unit;

/// For one rig, its verdict and why. For several rigs or engines, a line for each.
pub(crate) fn headline(sizing: &Sizing, unit: Unit) -> Vec<String> {
    let is_resized = sizing.caveats.has(Code::Overridden);
    let name = super::model(&sizing.model) + if is_resized { ", resized as typed," } else { "" };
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
    let chosen = all.iter().filter_map(|it| Some(&it.as_asked().or(it.too_slow())?.finding));
    lines.chain(super::untested(chosen)).collect()
}

/// What follows the model's name: `does not fit one RTX 4090`.
fn verdict(advice: &RigAdvice, unit: Unit) -> String {
    let (usual, choice) = (&advice.usual, advice.as_asked().map(|way| &way.finding));
    let rig = super::rig(&usual.setup.machine.rig);
    if advice.too_slow().is_some() {
        let as_asked = if plan_on_the_rig(advice).is_some() { " as asked" } else { "" };
        return format!("does not reach {} on {rig}{as_asked}", asked_speed(&usual.setup));
    }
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
        Some(it) if whole(advice, it).is_some() => match &it.setup.quant {
            &Quant::NATIVE => format!("does not fit {rig} as published"),
            quant => format!("does not fit {rig} as {quant}"),
        },
        _ => format!("does not fit {rig}"),
    };
    let as_asked = if choice.is_none() && advice.choice.is_some() { " as asked" } else { "" };
    let hedge = if choice.unwrap_or(usual).basis().is_guess() { "probably " } else { "" };
    format!("{hedge}{words}{as_asked}")
}

fn asked_speed(setup: &Setup) -> String {
    let each = if setup.users > 1 { " for each user" } else { "" };
    format!("{} tokens/s{each}", setup.min_speed().unwrap_or(READING_SPEED))
}

/// A smaller quantization that the rig holds, and that is still worth running.
fn whole<'a>(advice: &'a RigAdvice, offloaded: &Finding) -> Option<&'a Finding> {
    let way = advice.way(Change::BestQuant).filter(|way| way.costs.are_small())?;
    (way.setup().quant != offloaded.setup.quant).then_some(&way.finding)
}

pub(crate) fn loss(finding: &Finding) -> String {
    let level = finding.quality.map(|it| it.level).filter(|&it| it >= QualityLevel::Fair);
    level.map(|level| format!(" at {level} quality")).unwrap_or_default()
}

/// Whether an offload is fast enough to lead with, or is what the options ask for.
fn is_worth_running(it: &Finding) -> bool {
    let is_chosen = it.profile.places_as_told && it.more_cards_needed().is_none();
    let has_experts_in_ram = it.outcome.details.cpu_moe_layers > Some(0);
    // With the GPU's speed unknown, only offloaded experts are likely to come near the ceiling.
    let is_likely = it.outcome.speed.is_some() || has_experts_in_ram;
    is_chosen || (is_likely && policy::speed(&it.setup, &it.outcome) >= READING_SPEED)
}

/// Whether the engine stops for another cause than the memory.
fn is_refused(it: &Finding) -> bool {
    matches!(it.outcome.reasons[0], Reason::Refused(_) | Reason::PastTheLimit { .. })
        && it.more_cards_needed().is_none()
}

/// The sentences after the verdict: what the set-up takes, and what would hold more of it.
fn particulars(advice: &RigAdvice, unit: Unit) -> Vec<String> {
    let usual = &advice.usual;
    let described = |it: &Finding| work(it) + &differences(it, &usual.setup);
    if let Some(Way { finding: it, .. }) = advice.too_slow() {
        let first = format!(
            "In {}, {}{} {}.",
            it.setup.engine,
            described(it),
            with_ram(it, unit),
            delivered(it)
        );
        let elsewhere = || "`vram-fit hardware` looks for rigs that are fast enough.".to_owned();
        let wait = prompt_takes(it).map(|it| sentence(&it));
        let sentences = [
            Some(first),
            wait,
            super::untested([it].into_iter()),
            faster_plan(advice).or_else(|| Some(elsewhere())),
        ];
        return sentences.into_iter().flatten().collect();
    }
    let Some(Way { finding: it, .. }) = advice.as_asked() else {
        let nearest = advice.choice.as_ref().map(|Way { finding: it, .. }| {
            let how = described(it) + &in_ram(it, unit) + &at_speed(it);
            format!("The nearest that runs there is {how}.")
        });
        let sentences = [Some(need(usual, &work(usual), unit)), hardware(advice, usual), nearest];
        return sentences.into_iter().flatten().collect();
    };
    let (engine, mut sentences) = (it.setup.engine, vec![need(it, &described(it), unit)]);
    // The verdict has said what is in RAM, unless the offload is too slow to lead with.
    let is_slow = it.is_offloaded() && !is_worth_running(it);
    let how = if is_slow { in_ram(it, unit) + &loss(it) } else { String::new() } + &at_speed(it);
    let full = if it.outcome.speed.is_some() { " with that context full" } else { "" };
    sentences.extend(how.strip_prefix(", ").map(|how| format!("{engine} runs it {how}{full}.")));
    sentences.extend(beyond_speed(it));
    if it.verdict().is_held()
        && it.speed_each().is_some_and(|each| each < READING_SPEED)
        && it.setup.min_speed().is_none()
    {
        sentences.extend(faster_plan(advice));
    }
    if it.is_offloaded() {
        let whole = whole(advice, it);
        sentences.extend(whole.map(|it| format!("It fits whole as {}{}.", weights(it), loss(it))));
        sentences.extend(hardware(advice, it));
    } else if usual.is_offloaded()
        && engine.capabilities().picks_context
        && it.setup.context != usual.setup.context
    {
        let (context, ram) = (usual.setup.context, in_ram(usual, unit));
        sentences.push(format!("Left to itself, it takes {context} context{ram}."));
    } else if !loss(it).is_empty() && loss(usual).is_empty() {
        let total = unit.size(usual.total());
        sentences.push(format!("{} would need {total}.", capitalized(&work(usual))));
    }
    sentences
}

/// What a set-up needs, beside what the rig has. Where those two figures alone would mislead, the
/// engine's own reason follows them.
fn need(it: &Finding, subject: &str, unit: Unit) -> String {
    let (subject, machine, why) =
        (capitalized(subject), &it.setup.machine, sentence(&reasons(&it.outcome, unit)));
    let has = match &machine.rig.gpus[..] {
        _ if matches!(it.outcome.reasons[0], Reason::PastTheLimit { .. }) => return why,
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
        None => it
            .more_cards_needed()
            .map(|count| format!("Holding all of {} takes {count} such cards.", weights(it))),
    }
}

/// A plan that is fast enough where the choice is not: one on the rig as it is, or else the first.
fn faster_plan(advice: &RigAdvice) -> Option<String> {
    let plan = &plan_on_the_rig(advice).or(advice.plans.first())?.finding;
    let is_other = !plan.setup.is_like(advice.choice.as_ref()?.setup());
    let what = capitalized(&weights(plan)) + &differences(plan, &advice.usual.setup);
    (is_other && plan.speed_each().is_some()).then(|| format!("{what} {}.", delivered(plan)))
}

fn plan_on_the_rig(advice: &RigAdvice) -> Option<&Way> {
    let is_sound = |it: &&Way| !matches!(it.change, Change::ShorterContext | Change::Offload);
    advice.plans.iter().filter(is_sound).find(|it| it.setup().gpus() <= advice.usual.setup.gpus())
}

/// The same in one line, for one of several rigs or engines.
fn summary(advice: &RigAdvice, unit: Unit) -> String {
    let verdict = verdict(advice, unit);
    if let Some(way) = advice.too_slow() {
        return format!(
            "{verdict}: {}{} {}",
            work(&way.finding),
            differences(&way.finding, &advice.usual.setup),
            delivered(&way.finding)
        );
    }
    let it = advice.as_asked().map_or(&advice.usual, |way| &way.finding);
    let cards = it.more_cards_needed().map(|count| format!("{count} cards"));
    let ram = (it.is_offloaded() && !is_worth_running(it))
        .then(|| format!("{} of RAM", unit.size(it.outcome.ram())));
    let users = it.setup.users;
    let what = if users > 1 { format!("{} for {users} users", weights(it)) } else { weights(it) };
    let more = match (advice.as_asked(), cards, ram) {
        (Some(_), Some(cards), Some(ram)) => format!("{what} takes {cards}, or {ram}"),
        (Some(_), None, Some(ram)) => format!("{what} takes {ram}"),
        (Some(_), Some(cards), None) => format!("{what} takes {cards} to fit whole"),
        (Some(_), None, None) => work(it) + &differences(it, &advice.usual.setup) + &pace(it),
        (None, Some(cards), _) => format!("{what} takes {cards}"),
        (None, None, _) => return verdict,
    };
    format!("{verdict}: {more}")
}

/// How many of the models fit each rig.
pub(crate) fn comparison_headline(
    SideBySide { sizings, left_out, together, .. }: &SideBySide,
) -> Vec<String> {
    if let Some(together) = together {
        return together.headline(Unit::default());
    }
    let on_rig = |machine: &Machine| {
        let best = |sizing: &Sizing| {
            let choices = sizing.advice_on(&machine.rig).filter_map(RigAdvice::as_asked);
            let held = choices.filter(|it| !it.finding.is_offloaded());
            let held = held.min_by_key(|it| it.costs.worst())?;
            Some((super::model(&sizing.model), loss(&held.finding)))
        };
        let (fitting, losses): (Vec<_>, Vec<_>) = sizings.iter().filter_map(best).unzip();
        let (all, mut rig) = (sizings.len(), super::rig(&machine.rig));
        let mut asked =
            sizings[0].advice().map(|it| &it.usual.setup).filter(|it| it.min_speed().is_some());
        rig.extend(asked.next().map(|setup| format!(" at {}", asked_speed(setup))));
        let verdict = match &fitting[..] {
            [] if all == 1 => format!("{} does not fit {rig}", super::model(&sizings[0].model)),
            [only] if all == 1 => format!("{only} fits {rig}"),
            [] => format!("None of the {all} models fits {rig}"),
            [only] => format!("Of the {all} models, only {only} fits {rig}"),
            _ if fitting.len() == all => format!("Each of the {all} models fits {rig} by itself"),
            _ => format!("{} of the {all} models fit {rig}, each by itself", fitting.len()),
        };
        let lossy = fitting.iter().zip(&losses).filter(|(_, loss)| !loss.is_empty());
        let lossy: Vec<_> = lossy.map(|(name, loss)| format!("{name}{loss}")).collect();
        match (&lossy[..], &losses[..]) {
            ([], _) => verdict + ".",
            (_, [loss]) => format!("{verdict},{loss}."),
            _ => format!("{verdict} ({}).", lossy.join(", ")),
        }
    };
    let missing = (!left_out.is_empty()).then(|| {
        format!(
            "{} could not be sized: see the warnings.",
            crate::text::counted(left_out.len() as u64, "more model")
        )
    });
    sizings[0].machines.iter().map(|machine| on_rig(machine)).chain(missing).collect()
}
