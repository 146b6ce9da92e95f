//! The wording of everything that an answer holds, with sizes in the reader's unit.

mod caveats;
pub(crate) mod explain;
mod headline;
mod outcome;
mod setup;
mod speed;
pub(crate) mod training;

pub use self::caveats::Warning;
pub(crate) use self::caveats::{alerts, message, warnings};
pub(crate) use self::headline::{comparison_headline, headline, loss};
pub(crate) use self::outcome::{margin, note, notes, reasons};
pub(crate) use self::setup::{
    context_limit, differences, in_layout, in_ram, layout, longest_context, parallelism, servers,
    way, weights, with_ram, work,
};
pub(crate) use self::speed::{
    a_prompt, at_speed, beyond_speed, duration, money, pace, rate, requests, speed, speeds,
    untested, untested_generation, wait,
};
use crate::format::names;
use crate::hardware::Rig;
use crate::model::{Source, Summary};
use crate::placement::Verdict;
use crate::quant::WeightFormat;

/// The model as people say it: without its owner or its folder.
pub(crate) fn model(model: &Summary) -> String {
    let name = names::last_step(&model.id);
    if model.source == Source::Manual || name.chars().all(|c| c == '.') {
        "This model".into()
    } else {
        name.into()
    }
}

/// `30.5B parameters (3.35B active)`.
pub(crate) fn size(model: &Summary) -> String {
    let active = (model.active_parameters < model.parameters)
        .then(|| format!(" ({} active)", parameters(model.active_parameters)));
    format!("{} parameters{}", parameters(model.parameters), active.unwrap_or_default())
}

/// `one RTX 4090`, `one 8GB card`, `an Apple M3 Max 64GB`, `2x H100 SXM`.
pub(crate) fn rig(rig: &Rig) -> String {
    let name = rig.name();
    match &rig.gpus[..] {
        [gpu] if gpu.is_cpu() => "the CPU".into(),
        [gpu] if gpu.unified && name.starts_with('A') => format!("an {name}"),
        [gpu] if gpu.unified => format!("a {name}"),
        [_] if name.ends_with("GB") && !name.contains(' ') => format!("one {name} card"),
        [_] => format!("one {name}"),
        _ => name,
    }
}

/// `70.6B`, `135M`.
pub(crate) fn parameters(count: u64) -> String {
    let scales = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")];
    match scales
        .into_iter()
        .map(|(scale, letter)| (count as f64 / scale, letter))
        .find(|(value, _)| *value >= 1.0)
    {
        Some((value, letter)) => format!(
            "{value:.digits$}{letter}",
            digits = if value < 10.0 { 2 } else { usize::from(value < 100.0) }
        ),
        None => count.to_string(),
    }
}

/// Scores a few points apart are a tie, so decimals would mislead.
pub(crate) fn score(score: f64) -> String {
    format!("{score:.0}")
}

/// `fits RTX 4090`.
pub(crate) fn verdict_on(verdict: Verdict, rig: &str) -> String {
    match verdict {
        Verdict::Fits => format!("fits {rig}"),
        Verdict::Tight => format!("is tight on {rig}"),
        Verdict::Offload => format!("runs on {rig} only by offloading"),
        Verdict::No => format!("does not run on {rig}"),
    }
}

pub(crate) fn sentence(phrase: &str) -> String {
    capitalized(phrase) + "."
}

/// A first word such as `vLLM`, `llama.cpp` or `awq` keeps its spelling.
pub(crate) fn capitalized(phrase: &str) -> String {
    let first_word = phrase.split(' ').next().unwrap_or_default();
    let mut phrase = phrase.to_owned();
    let is_a_format = first_word.parse::<WeightFormat>().is_ok();
    if !first_word.is_empty()
        && !is_a_format
        && first_word.bytes().all(|letter| letter.is_ascii_lowercase())
    {
        phrase[..1].make_ascii_uppercase();
    }
    phrase
}
