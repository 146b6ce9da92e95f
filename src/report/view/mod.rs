//! Each answer as a document, and the wording that they share.

mod comparison;
#[cfg(feature = "cli")]
mod doctor;
pub(crate) mod explain;
pub(crate) mod fit;
pub(crate) mod gpus;
mod grids;
pub(crate) mod hardware;
pub(crate) mod inspect;
pub(crate) mod recommend;
mod rules;
pub(crate) mod sharing;
mod speeds;
pub(crate) mod training;
mod ways;

use super::document::{Bar, Block, Cell, Segment};
use super::{Unit, words};
use crate::caveat::{Caveats, Severity};
use crate::model::{Source, Summary};
use crate::placement::{Device, Machine, Verdict};
use crate::planner::Finding;
use crate::quant::quality::Quality;
use crate::units::Bytes;

/// Marks a figure that rests on an assumption. Stored tables have it and its legend too.
pub(crate) const ASSUMED: &str = "~";
pub(crate) const ASSUMED_LEGEND: &str = "~ rests on an assumption; see the warnings.";
const TIGHT_LEGEND: &str = "tight: fits, with little to spare.";
const OFFLOAD_LEGEND: &str = "offload: runs with a part of it in RAM.";

/// A table's cell, where there may be nothing to say.
fn or_dash(text: Option<String>) -> Cell {
    text.unwrap_or_else(|| "-".into()).into()
}

fn title(model: &Summary) -> Block {
    let label = if model.source == Source::Preset { " (built-in preset)" } else { "" };
    Block::Title(format!("{}{label}", model.id), words::size(model))
}

pub(crate) fn marked(figure: String, is_assumed: bool) -> String {
    if is_assumed { format!("{ASSUMED}{figure}") } else { figure }
}

pub(crate) fn quality_cell(quality: Option<Quality>) -> Cell {
    or_dash(quality.map(|quality| quality.level.to_string()))
}

/// Explains the verdicts of these findings that need it.
fn verdict_legend<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> Vec<String> {
    let entries = [(Verdict::Tight, TIGHT_LEGEND), (Verdict::Offload, OFFLOAD_LEGEND)];
    let used =
        entries.into_iter().filter(|entry| findings.clone().any(|it| it.verdict() == entry.0));
    used.map(|it| it.1.into()).collect()
}

/// A verdict, and the cards that it would take if more of them would do. Stored tables of format 1
/// are made of these, so the words must stay.
#[derive(Clone, Copy)]
pub(crate) struct CardCount(pub Verdict, pub Option<usize>);

impl CardCount {
    pub(crate) fn cell(self) -> Cell {
        let word = match self {
            Self(Verdict::Offload, Some(needed)) => format!("{needed} cards"),
            Self(Verdict::No, Some(needed)) => format!("needs {needed}"),
            Self(verdict, _) => verdict.to_string(),
        };
        Cell::of_verdict(self.0, word)
    }

    /// Explains the words and marks that a table uses, and no others.
    fn legend(all: &[Self], has_assumption: bool) -> Option<Block> {
        let has = |verdict, counts: bool| {
            all.iter().any(|it| it.0 == verdict && it.1.is_some() == counts)
        };
        let entries = [
            (all.iter().any(|it| it.0 == Verdict::Tight), TIGHT_LEGEND),
            (
                has(Verdict::Offload, true),
                "N cards: that many hold it all; on fewer it must offload to RAM.",
            ),
            (has(Verdict::Offload, false), OFFLOAD_LEGEND),
            (has(Verdict::No, true), "needs N: does not run on fewer than N cards."),
            (has_assumption, ASSUMED_LEGEND),
        ];
        let used: Vec<_> = entries.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        (!used.is_empty()).then(|| Block::Note(used.join(" ")))
    }
}

/// What every total takes for granted. `machines` are those on which another program's memory
/// could change the answer.
fn small_print<'a>(
    caveats: &Caveats,
    mut machines: impl Iterator<Item = &'a Machine>,
    unit: Unit,
) -> Block {
    let footnotes =
        words::warnings(caveats, unit).into_iter().filter(|it| it.severity == Severity::Footnote);
    let footnotes = footnotes.map(|it| words::sentence(it.message.trim_end_matches('.')));
    let is_idle =
        |it: &Machine| !it.rig.is_cpu() && it.budgets.iter().all(|gpu| gpu.reserved == Bytes::ZERO);
    let idle = machines.any(is_idle).then(|| "GPUs are taken as idle (see --reserve).".to_owned());
    Block::Note(footnotes.chain(idle).collect::<Vec<_>>().join(" "))
}

/// A bar for each run of cards that hold the same.
fn bars(
    devices: &[Device],
    unit: Unit,
    parts: impl Fn(&Device) -> Vec<(&'static str, Bytes)>,
) -> Block {
    let any_reserved = devices.iter().any(|device| device.reserved_bytes > Bytes::ZERO);
    let all = devices.iter().map(|it| {
        let parts =
            parts(it).into_iter().chain(any_reserved.then_some(("reserved", it.reserved_bytes)));
        (
            it.gpu.as_str(),
            it.capacity_bytes,
            parts.map(|(name, bytes)| (name.to_owned(), bytes)).collect(),
        )
    });
    labelled_bars(all, ("card", 1), unit)
}

/// The same from each GPU's name, capacity and parts. They are called by a noun, and counted from a number.
fn labelled_bars<'a>(
    gpus: impl Iterator<Item = (&'a str, Bytes, Vec<(String, Bytes)>)>,
    (noun, mut next): (&str, usize),
    unit: Unit,
) -> Block {
    let gpus: Vec<_> = gpus.collect();
    let bars = gpus.chunk_by(|a, b| a == b).map(|run| {
        let ((gpu, capacity, parts), first) = (run[0].clone(), next);
        next += run.len();
        let label = match run.len() {
            _ if gpus.len() == 1 => gpu.to_owned(),
            1 => format!("{noun} {first}, {gpu}"),
            _ => format!("each of {noun}s {first} to {}, {gpu}", next - 1),
        };
        let caption = format!(
            "{} of {}",
            unit.figure(parts.iter().map(|it| it.1).sum()),
            unit.size(capacity)
        );
        let parts = parts.into_iter().map(|(name, bytes)| Segment {
            name,
            bytes,
            figure: unit.figure(bytes),
        });
        Bar { label, parts: parts.collect(), capacity, caption }
    });
    Block::Bars(bars.collect())
}
