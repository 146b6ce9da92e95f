//! The answer about a model: the verdict, the ways to run it, a command, the tables, and the notes.

use serde::Serialize;

use super::{ASSUMED_LEGEND, bars, grids, marked, small_print, title, verdict_legend, ways};
use crate::advice::{EngineTable, Sizing, TableCell};
use crate::caveat::Caveats;
use crate::placement::Verdict;
use crate::planner::Finding;
use crate::quant::quality::{CREDIT, Quality};
use crate::report::document::{Block, Document};
use crate::report::json::Report;
use crate::report::{Row, Unit, View, csv, words};
use crate::text;
use crate::units::Bytes;

impl View for Sizing {
    const ROWS: &str = "estimates";

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn json(&self) -> impl Serialize {
        Report::from(self)
    }

    fn rows(&self) -> Vec<Row> {
        const PLAN: &str = "plan";
        let estimates = csv::rows(&self.json(), Self::ROWS)
            .into_iter()
            .map(|row| csv::with_server_columns(row, PLAN));
        let plans = self.advice().flat_map(|it| &it.plans);
        estimates
            .chain(plans.map(|it| csv::server_row(&self.model, (PLAN, it.change), &it.finding)))
            .collect()
    }

    fn as_sizing(&self) -> Option<&Self> {
        Some(self)
    }

    fn document(&self, unit: Unit) -> Document {
        let mut document = vec![Block::Headline(words::headline(self, unit))];
        document.extend(how_to_run(self, unit));
        document.extend(self.tables.iter().flat_map(|table| tables(self, table, unit)));
        document.extend(footer(self, unit));
        document
    }
}

/// What a desktop and a browser may hold on a GPU.
const OTHER_PROGRAMS: Bytes = Bytes::gib(2);

/// Which model this was, and of what the answer takes for granted, that which bears on it.
fn footer(sizing: &Sizing, unit: Unit) -> Document {
    let choices =
        || sizing.advice().map(|it| it.choice.as_ref().map_or(&it.usual, |way| &way.finding));
    let is_crowded = |it: &&Finding| {
        let mut devices = it.devices().into_iter();
        it.verdict() != Verdict::No
            && devices.any(|it| it.total_bytes + OTHER_PROGRAMS > it.capacity_bytes)
    };
    let crowded = choices().filter(is_crowded).map(|it| &*it.setup.machine);
    let findings = || sizing.cells().flat_map(|cell| &cell.0).chain(choices());
    let has_speed_from_ram =
        findings().any(|it| it.verdict() == Verdict::Offload && it.outcome.speed.is_some());
    let ram = has_speed_from_ram.then(|| {
        format!(
            "Offloads assume RAM of {} GB/s (--ram-bandwidth).",
            sizing.machines[0].ram_bandwidth
        )
    });
    let needs_credit = findings().filter_map(|it| it.quality).any(Quality::needs_credit);
    let notes: Vec<_> = ram.into_iter().chain(needs_credit.then(|| CREDIT.into())).collect();
    let notes = (!notes.is_empty()).then(|| Block::Note(notes.join(" ")));
    [title(&sizing.model), small_print(&sizing.caveats, crowded, unit)]
        .into_iter()
        .chain(notes)
        .collect()
}

/// The ways and a command for each rig that was named.
fn how_to_run(sizing: &Sizing, unit: Unit) -> Document {
    if sizing.has_default_rigs {
        let next = "For the ways to run it and a command, name your GPU (--gpu rtx3060), or let --gpu auto find it. To choose one, run `vram-fit hardware MODEL`.";
        return vec![Block::Text(next.into())];
    }
    let mut document = Vec::new();
    for advice in sizing.advice() {
        let (ways, usual) = (ways::document(advice, unit), &advice.usual.setup);
        if sizing.advice().count() > 1 && !ways.is_empty() {
            let rig = words::rig(&usual.machine.rig);
            document.push(Block::Heading(format!("On {rig} in {}", usual.engine)));
        }
        document.extend(ways);
    }
    document
}

/// One engine's tables, or the bars of its only cell.
fn tables(sizing: &Sizing, table: &EngineTable, unit: Unit) -> Document {
    let first = table.rows[0][0].first();
    let mut heading = vec![table.engine.with_its_version(&first.profile.version)];
    heading.extend(conditions(table.cells()));
    if let [cell] = table.cells().collect::<Vec<_>>()[..] {
        heading.insert(0, words::capitalized(&words::work(first)));
        let bars = cell.0.iter().flat_map(|finding| memory_bars(finding, unit));
        return [Block::Heading(heading.join(" · "))].into_iter().chain(bars).collect();
    }

    let shows_cards = sizing.machines.len() == 1
        && table.cells().any(|it| it.first().more_cards_needed().is_some());
    let (outcomes, shown) = if sizing.machines.len() == 1 {
        (grids::outcomes_by_context(table, shows_cards), None)
    } else {
        // Contexts that nobody asked for would make the table four times as long.
        let usual = table.advice.first().filter(|_| sizing.has_default_contexts);
        let context = usual.map(|it| it.usual.setup.context);
        heading.extend(context.filter(|_| first.has_context()).map(|it| format!("{it} context")));
        (grids::outcomes_by_rig(table, context), context)
    };
    let cells =
        table.cells().filter(|cell| shown.is_none_or(|it| cell.first().setup.context == it));
    let findings = cells.flat_map(|cell| &cell.0);
    let has_speed = findings.clone().any(|it| it.outcome.speed.is_some());
    let speed =
        "Beside each verdict: estimated tokens a second, for one sequence with that context full.";
    let mut legend = Vec::from_iter(has_speed.then(|| speed.to_owned()));
    legend.extend(words::untested_generation(findings.clone()));
    legend.extend(verdict_legend(findings));
    legend.extend(shows_cards.then(|| "cards: how many would hold all of it.".into()));
    let mut about_memory = vec!["A total is the memory needed on one card that is large enough."];
    about_memory
        .extend(table.cells().any(|it| it.first().basis().is_guess()).then_some(ASSUMED_LEGEND));
    vec![
        Block::Heading(heading.join(" · ")),
        Block::Table(outcomes),
        Block::Note(legend.join(" ")),
        Block::Table(grids::memory(table, unit)),
        Block::Note(about_memory.join(" ")),
    ]
}

/// `1 sequence`, and the cache's type if all cells share it.
pub(crate) fn conditions<'a>(cells: impl Iterator<Item = &'a TableCell>) -> Vec<String> {
    let findings: Vec<_> = cells.map(TableCell::first).collect();
    let Some(first) = findings.first() else { return Vec::new() };
    let cache = &first.profile.cache_name;
    let is_shared = findings.iter().all(|it| it.profile.cache_name == *cache);
    let has_cache = findings.iter().any(|it| it.footprint.gpu.cache > Bytes::ZERO);
    let sequences = text::counted(first.setup.batch(), "sequence");
    [sequences]
        .into_iter()
        .chain((is_shared && has_cache).then(|| format!("{cache} cache")))
        .collect()
}

/// A bar for each GPU against its capacity; none if the engine stops before it loads anything.
pub(super) fn bars_of(finding: &Finding, unit: Unit) -> Option<Block> {
    let devices = finding.devices();
    devices.iter().any(|device| device.total_bytes > Bytes::ZERO).then(|| {
        bars(&devices, unit, |it| {
            vec![
                ("weights", it.weights_bytes),
                ("KV cache", it.cache_bytes),
                ("working memory", it.compute_bytes),
                ("runtime", it.overhead_bytes),
            ]
        })
    })
}

/// The bars, the reason for the verdict, and what is left in RAM.
pub(super) fn memory_bars(finding: &Finding, unit: Unit) -> Document {
    let (rig, ram) = (finding.setup.machine.rig.name(), finding.outcome.ram());
    let mut note = format!("{rig}: {}.", words::reasons(&finding.outcome, unit));
    if finding.verdict().is_held() && ram > Bytes::ZERO {
        note += &format!(" It also takes {} of RAM.", unit.size(ram));
    }
    bars_of(finding, unit).into_iter().chain([Block::Note(note)]).collect()
}

/// One cell on one rig: the verdict, a bar for each GPU, and the command.
pub(crate) fn breakdown(finding: &Finding, unit: Unit) -> Document {
    let work = words::capitalized(&words::work(finding));
    let total = marked(unit.size(finding.total()), finding.basis().is_guess());
    let verdict = words::verdict_on(finding.verdict(), &finding.setup.machine.rig.name());
    let mut summary =
        vec![format!("{work} needs {total}, and {verdict}{}.", words::at_speed(finding))];
    summary.extend(words::beyond_speed(finding));
    let blocks = [Block::Text(summary.join(" "))].into_iter().chain(memory_bars(finding, unit));
    blocks.chain(ways::command(finding, unit)).collect()
}
