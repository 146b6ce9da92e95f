//! Whether a claim is true, by how much it misses, and the nearest claim that is.

use super::as_flow;
use super::recorded::{COMMAND, EXPECT, MAX_VRAM};
use crate::advice::{Change, RigAdvice, Sizing, TableCell};
use crate::caveat::{Bearing, Caveat, Caveats, Code, Severity};
use crate::engine::{ENGINE, Reason};
use crate::explain::Explanation;
use crate::hardware::options::GPU;
use crate::load::request::DIMENSION_OPTIONS;
use crate::options::Options;
use crate::options::workload::{CONTEXT, QUANT, RAM};
use crate::placement::Verdict;
use crate::planner::Finding;
use crate::planner::policy::DESKTOP_RAM;
use crate::report::{Unit, words};
use crate::text;
use crate::units::Bytes;

/// What a claim says, beyond the options that size the model.
pub(super) struct Expectation {
    pub on_rigs: Wanted,
    pub max_vram: Option<Bytes>,
    pub strict: bool,
    pub unit: Unit,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// The claim names no GPU.
    Nothing,
    Verdict(Verdict),
    /// Any verdict but `no`.
    ToStart,
}

#[derive(Default)]
pub(super) struct Judgement {
    pub faults: Vec<String>,
    /// What passes only without `--strict`.
    pub doubts: Vec<String>,
    pub facts: Vec<String>,
    pub nearest: Option<String>,
}

pub(super) fn judge(sizing: &Sizing, claim: &Options, expected: &Expectation) -> Judgement {
    let mut mended = claim.clone();
    let mut found = findings(sizing.cells(), &sizing.caveats, &mut mended, expected);
    if let (Wanted::Verdict(wanted), [advice]) =
        (expected.on_rigs, &sizing.advice().collect::<Vec<_>>()[..])
    {
        mend(&mut mended, advice, wanted, expected.strict);
    }
    // No other GPU or context makes a claim true that is about something else.
    let is_about_the_model = !sizing.caveats.has_fault();
    if mended != *claim && sizing.cells().count() == 1 && is_about_the_model {
        found.nearest = Some(as_flow(&mended));
    }
    found.under(expected.strict)
}

pub(super) fn judge_command(
    explanation: &Explanation,
    claim: &Options,
    expected: &Expectation,
) -> Judgement {
    let mut mended = claim.clone();
    let mut found = Judgement::default();
    for (index, server) in explanation.servers.iter().enumerate() {
        let Judgement { faults, doubts, facts, .. } =
            judge_server(explanation, index, &mut mended, expected);
        let named = |it: String| {
            if explanation.servers.len() > 1 { format!("{}: {it}", server.name) } else { it }
        };
        for (all, own) in
            [(&mut found.faults, faults), (&mut found.doubts, doubts), (&mut found.facts, facts)]
        {
            all.extend(own.into_iter().map(named));
        }
    }
    if let (Wanted::ToStart, [_], Some(remedy)) =
        (expected.on_rigs, &explanation.rigs[..], explanation.remedy())
    {
        mended.set(COMMAND.name(), &remedy.command);
    }
    if mended != *claim {
        found.nearest = Some(as_flow(&mended));
    }
    found.under(expected.strict)
}

pub(super) fn judge_server(
    explanation: &Explanation,
    index: usize,
    claim: &mut Options,
    expected: &Expectation,
) -> Judgement {
    findings(explanation.cells(index).iter(), &explanation.servers[index].caveats, claim, expected)
}

/// What is wrong with tables whose figures are right.
pub(super) fn judge_tables(tables: &[Sizing], options: &Options, unit: Unit) -> Judgement {
    let mut found = Judgement::default();
    // A row past the limit says so, and is as true as the others.
    let caveats = tables.iter().flat_map(|it| it.caveats.iter());
    found.weigh(caveats.filter(|it| it.code() != Code::ContextCut), options, unit);
    found
}

/// Also raises the claim's `max-vram`, and states its `ram`, as would be true.
fn findings<'a>(
    cells: impl Iterator<Item = &'a TableCell>,
    caveats: &Caveats,
    claim: &mut Options,
    expected: &Expectation,
) -> Judgement {
    let (mut found, unit) = (Judgement::default(), expected.unit);
    let in_whole_gib = |size: Bytes| format!("{}GiB", size.get().div_ceil(Bytes::gib(1).get()));
    let states_ram = claim.has(&RAM);
    // The warnings that a verdict has as its reason, and that need not be said again.
    let mut stopped = Vec::new();
    for cell in cells {
        let (name, total) = (name(cell.first()), cell.first().total());
        let need = format!("{name} needs {}", unit.size(total));
        match expected.max_vram {
            Some(ceiling) if total > ceiling => {
                let (over, ceiling) = (unit.size(total - ceiling), unit.size(ceiling));
                found.faults.push(format!("{need}, which is {over} over {ceiling}"));
                claim.set(MAX_VRAM.name(), in_whole_gib(total));
            }
            Some(_) => found.facts.push(need),
            None => {}
        }
        for fit in &cell.0 {
            let findings = match (expected.on_rigs, fit.verdict()) {
                (Wanted::Nothing, _) => continue,
                (Wanted::Verdict(Verdict::Fits) | Wanted::ToStart, Verdict::Tight) => {
                    &mut found.doubts
                }
                (Wanted::Verdict(Verdict::Tight), Verdict::Fits) => &mut found.facts,
                (Wanted::Verdict(wanted), got) if wanted == got => &mut found.facts,
                (Wanted::ToStart, got) if got != Verdict::No => &mut found.facts,
                _ => &mut found.faults,
            };
            findings.push(on_rig(fit, unit));
            if fit.verdict() == Verdict::Offload && fit.outcome.ram() > DESKTOP_RAM && !states_ram {
                found.faults.push(format!(
                    "{name} takes {} of RAM, so the claim must state `ram`",
                    unit.size(fit.outcome.ram())
                ));
                claim.set(RAM.name(), in_whole_gib(fit.outcome.ram()));
            }
        }
        // A total under the ceiling says little if the engine refuses the model on any GPU.
        let never_runs = |fit: &Finding| fit.verdict() == Verdict::No && fit.cards_needed.is_none();
        if expected.on_rigs == Wanted::Nothing && cell.0.iter().all(never_runs) {
            found.faults.extend(cell.0.last().map(|fit| on_rig(fit, unit)));
        }
        stopped.extend(cell.0.iter().flat_map(|fit| &fit.outcome.reasons).filter_map(|reason| {
            match reason {
                Reason::Stopped(caveat) => Some(caveat.code()),
                Reason::PastTheLimit { .. } => Some(Code::PastTheLimit),
                _ => None,
            }
        }));
    }
    // What stops an engine is no fault of a claim that it does not run.
    let denies = expected.on_rigs == Wanted::Verdict(Verdict::No);
    let is_settled =
        |it: &Caveat| stopped.contains(&it.code()) || denies && it.bearing() == Bearing::Refusal;
    found.weigh(caveats.iter().filter(|it| !is_settled(it)), claim, unit);
    found
}

impl Judgement {
    /// Adds what makes a claim or a table less than it seems, by the kind of each warning.
    fn weigh<'a>(
        &mut self,
        caveats: impl Iterator<Item = &'a Caveat>,
        options: &Options,
        unit: Unit,
    ) {
        let dimensions = options.only(DIMENSION_OPTIONS);
        let resized = (!dimensions.is_empty()).then(|| {
            (
                Severity::Fault,
                format!("{} replaces the model's own dimensions", as_flow(&dimensions)),
            )
        });
        let caveats = caveats.filter(|it| it.code() != Code::Overridden);
        let worded =
            caveats.map(|it| (it.code().severity(), text::inert(&words::message(it, unit))));
        for (severity, message) in worded.chain(resized) {
            let list = match severity {
                Severity::Fault => &mut self.faults,
                Severity::Doubt => &mut self.doubts,
                Severity::Alert | Severity::Footnote => continue,
            };
            if !list.contains(&message) {
                list.push(message);
            }
        }
    }

    pub(super) fn under(mut self, strict: bool) -> Self {
        if strict {
            self.faults.extend(self.doubts.drain(..).map(|doubt| format!("{doubt} (--strict)")));
        }
        self
    }
}

fn name(fit: &Finding) -> String {
    format!("{} at {}", fit.setup.quant, fit.setup.context)
}

fn on_rig(fit: &Finding, unit: Unit) -> String {
    let (machine, mut subject) = (&fit.setup.machine, name(fit));
    let over = fit.total() - machine.free();
    if fit.verdict() == Verdict::Offload && over > Bytes::ZERO {
        let (total, over) = (unit.size(fit.total()), unit.size(over));
        subject += &format!(" needs {total}, which is {over} too much, and");
    }
    let verdict = words::verdict_on(fit.verdict(), &machine.rig.name());
    format!("{subject} {verdict}: {}", words::reasons(&fit.outcome, unit))
}

/// Changes the one thing that keeps the claim closest to what was meant.
fn mend(claim: &mut Options, advice: &RigAdvice, wanted: Verdict, strict: bool) {
    let got = advice.usual.verdict();
    let is_true =
        got == wanted || (wanted.is_held() && got.is_held() && !(strict && got == Verdict::Tight));
    if is_true {
        return;
    }
    let usual = &advice.usual.setup;
    let changes = [Change::ShorterContext, Change::BestQuant, Change::MoreCards];
    let Some(way) = changes.into_iter().find_map(|it| advice.way(it)).filter(|_| wanted.is_held())
    else {
        return claim.set(EXPECT.name(), got);
    };
    let setup = way.setup();
    setup.left_out_of(usual).for_each(|name| claim.remove(name));
    if setup.context != usual.context {
        claim.set(CONTEXT.name(), setup.context);
    } else if setup.gpus() != usual.gpus() {
        claim.set(GPU.name(), setup.machine.rig.name());
    } else {
        claim.set(QUANT.name(), &setup.quant);
    }
    // Without its options, or by a name in lower case, the claim could select another engine.
    let is_ambiguous =
        setup.quant != usual.quant && !setup.quant.to_string().contains(char::is_uppercase);
    if is_ambiguous || setup.left_out_of(usual).next().is_some() {
        claim.set(ENGINE.name(), setup.engine.id());
    }
}
