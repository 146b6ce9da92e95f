//! The reasons for a verdict, and the notes beside a command.

use serde::{Serialize, Serializer};

use super::caveats::{message, phrase};
use crate::engine::{Note, Outcome, Reason};
use crate::hardware::LimitSetting;
use crate::placement::{Margin, NoRoom};
use crate::report::Unit;
use crate::text::{counted, printable};
use crate::units::Bytes;

/// Why, as a phrase that can follow a colon.
pub(crate) fn reasons(outcome: &Outcome, unit: Unit) -> String {
    let each: Vec<_> = outcome.reasons.iter().map(|it| reason(it, unit)).collect();
    printable(&each.join("; "))
}

#[rustfmt::skip]
pub(crate) fn reason(reason: &Reason, unit: Unit) -> String {
    let size = |size: &Bytes| unit.size(*size);
    match reason {
        Reason::Margin(it) => margin(it, unit),
        Reason::Offloaded { split: Some(split), ram } => format!("{}, and {} in RAM", phrase(split, unit), size(ram)),
        Reason::Offloaded { split: None, ram } => format!("{} of weights in RAM", size(ram)),
        Reason::OnTheCpu { ram } => format!("it runs on the CPU, with {} in RAM", size(ram)),
        Reason::CannotOffload(NoRoom::UnifiedMemory) => "unified memory has nowhere to offload to".into(),
        Reason::CannotOffload(NoRoom::TooLittleRam { needs, has }) => format!("offloading needs {} of RAM, and there is {}", size(needs), size(has)),
        Reason::PoolHolds { pool, replicas, sequences, spare } => {
            let each = if *replicas > 1 { format!(" in each of {replicas} replicas") } else { String::new() };
            let held = sequences.map(|(count, length)| format!(" holds {} of {length}", counted(count, "sequence")));
            format!("a KV pool of {}{each}{}, with {} to spare", size(pool), held.unwrap_or_default(), size(spare))
        }
        Reason::NoPool(engine) => format!("{engine} refuses to start: the weights and activations leave no memory for the KV cache"),
        Reason::PoolTooSmall { engine, starts, sequences, need, pool } => {
            let what = match (starts, sequences) {
                (false, _) => "refuses to start: one sequence needs".into(),
                (true, 1) => "starts, but turns long requests away: one sequence needs".into(),
                (true, _) => format!("starts, but {} need", counted(*sequences, "sequence")),
            };
            format!("{engine} {what} {} of KV cache, and the pool has {}", size(need), size(pool))
        }
        Reason::ShareTaken { share, taken } => format!("it asks for {share} of a GPU of which the servers before it have {taken:.2}"),
        Reason::PastTheLimit { context, limit } => format!("a context of {context} is past the model's limit of {limit}"),
        Reason::Stopped(caveat) => message(caveat, unit),
        Reason::Refused(why) | Reason::Remark(why) => phrase(why, unit),
        Reason::WithoutOffload(inner) => format!("without that, {}", self::reason(inner, unit)),
    }
}

pub(crate) fn margin(
    &Margin { used, free, headroom, is_one_of_several }: &Margin,
    unit: Unit,
) -> String {
    let place = if is_one_of_several { " on the fullest card" } else { "" };
    let (spare, short) = (unit.size(free - used), unit.size(used - free));
    match used {
        Bytes::ZERO => "nothing is on a card".into(),
        _ if used > free => format!("{short} short{place}"),
        _ if used + headroom <= free => format!("{spare} to spare{place}"),
        _ => format!("only {spare} to spare{place}, under a headroom of {}", unit.size(headroom)),
    }
}

impl Serialize for Margin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        margin(self, Unit::default()).serialize(serializer)
    }
}

/// A note's words, and the command that they lead to.
#[rustfmt::skip]
pub(crate) fn note(note: &Note, unit: Unit) -> (String, Option<&str>) {
    let (words, command) = match note {
        Note::MakeFile { engine, command } => (format!("Make the file in a {engine} checkout"), Some(command)),
        Note::GetFiles { command } => ("Get the weights first".into(), Some(command)),
        Note::RaiseLimit { limit, setting: LimitSetting::Gtt(parameters) } => (format!("First let the GPU use {} through its GTT: under Linux, restart with these kernel parameters", unit.size(*limit)), Some(parameters)),
        Note::RaiseLimit { limit, setting: LimitSetting::Wired(command) } => (format!("First let the GPU use {}, until the next restart", unit.size(*limit)), Some(command)),
        Note::Placeholder { word, stands_for } => (format!("{word} stands for {stands_for}."), None),
        Note::NoCommand { why } => (format!("There is no command, since {why}."), None),
        Note::RunsRemoteCode { switch } => (format!("{switch} runs the repository's own Python code: read it first."), None),
        Note::IdleGpus { used, all } => (format!("This uses {used} of the {all} GPUs."), None),
        Note::ScaledContext { limit } => (format!("It passes the model's limit of {limit} by scaling positions, which costs some quality."), None),
        Note::Remedies(variables) => (format!("To bring it back onto the GPU, set {}.", variables.join(", or ")), None),
        Note::Remark(sentence) => (phrase(sentence, unit), None),
    };
    (printable(&words), command.map(String::as_str))
}

/// Each note on one line, as JSON has them.
pub(crate) fn notes(notes: &[Note]) -> Vec<String> {
    let line = |it| match note(it, Unit::default()) {
        (words, Some(command)) => format!("{words}: `{command}`"),
        (words, None) => words,
    };
    notes.iter().map(line).collect()
}
