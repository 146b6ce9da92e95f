//! The nearest command that does start.
//!
//! The planner is asked for set-ups that run: with a shorter context, with one or all of the
//! command's settings left to the engine, or in another quantization. The flags of each one's
//! command are moved into the pasted command, and every move that is not needed is taken back.

use super::as_written::AsWritten;
use super::edit::{Editable, FlagChange};
use super::pasted::Pasted;
use super::shell::Word;
use super::visible_gpus;
use crate::caveat::Caveats;
use crate::engine::arguments::ShellCommand;
use crate::engine::options::{ENGINE_VERSION, KV_TYPE};
use crate::engine::{ENGINE, Note, Quants};
use crate::options::workload::{
    BATCH, CONTEXT, DRAFT, QUANT, RAM, RAM_BANDWIDTH, RESERVE, REVISION,
};
use crate::options::{AnyOption, Options};
use crate::placement::Verdict;
use crate::placement::search::minimize;
use crate::planner::policy::{self, Goal};
use crate::planner::{Lever, Search, Setup, Trial};
use crate::quant::Quant;

/// The options that say what to run and where, which no correction leaves out.
const KEPT: [&dyn AnyOption; 9] =
    [&ENGINE, &ENGINE_VERSION, &QUANT, &CONTEXT, &DRAFT, &REVISION, &RESERVE, &RAM, &RAM_BANDWIDTH];

/// A command that starts where the pasted one does not.
#[derive(Clone, Debug)]
pub(crate) struct Correction {
    pub command: String,
    /// How it differs from the pasted command. These are the flags to blame.
    pub changes: Vec<FlagChange>,
    pub trial: Trial,
    /// Its quantization, if that is not the pasted command's.
    pub quant: Option<Quant>,
    pub notes: Vec<Note>,
}

pub(super) struct Corrector<'p, 'a> {
    pub written: AsWritten<'p, 'a>,
    pub pasted: &'p Pasted,
    /// The pasted command's, on the GPUs that it can see.
    pub setup: &'p Setup,
}

impl Corrector<'_, '_> {
    /// The nearest command that starts. If that one offloads, one that does not may follow.
    pub(super) fn corrections(&self) -> Vec<Correction> {
        let (planner, asked) = (self.written.planner, self.setup.context);
        let editable = Editable::new(self.pasted);
        let correct = |(trial, _)| self.correct(editable.as_ref(), trial);
        let search = |start: &Setup| {
            Search::new(planner, start, Goal::default()).allowing(Lever::ShorterContext)
        };

        let kept = self.setup.options.only(&KEPT);
        let names = self.setup.options.iter().map(|(name, _)| name.to_owned());
        let loose: Vec<_> = names.filter(|name| kept.text(name).is_none()).collect();
        let improved = Setup { as_written: false, ..self.setup.clone() };
        let without_all_but = |kept: &[&str]| {
            let left_out = loose.iter().filter(|it| !kept.contains(&it.as_str()));
            improved.without(&left_out.cloned().collect::<Vec<_>>())
        };
        let searches = [
            search(self.setup),
            search(&improved).allowing(Lever::LeaveOut(&loose)),
            search(&without_all_but(&[BATCH.name(), KV_TYPE.name()])),
        ];
        let mut found: Vec<_> = searches.into_iter().flat_map(Search::ranked).collect();
        let mut seen = std::collections::BTreeSet::new();
        found.retain(|(it, _)| seen.insert(it.outcome.command.clone()));
        let corrections = found.into_iter().filter_map(correct);
        let nearest =
            corrections.min_by_key(|it| policy::distance(asked, &it.trial, it.changes.len()));

        let is_sound =
            |it: &Trial| policy::is_useful(it.setup.context, asked) && it.outcome.verdict.is_held();
        if nearest.as_ref().is_some_and(|it| is_sound(&it.trial)) {
            return nearest.into_iter().collect();
        }
        let mut others = self.setup.engine.backend().quants(planner.model, Quants::Usual);
        others.retain(|quant| *quant != self.setup.quant);
        let requantized = search(&without_all_but(&[BATCH.name()])).pulling(Lever::Quant(&others));
        let requantized = requantized.ranked().find(|(it, _)| nearest.is_none() || is_sound(it));
        nearest.into_iter().chain(requantized.and_then(correct)).collect()
    }

    fn correct(&self, pasted: Option<&Editable>, trial: Trial) -> Option<Correction> {
        let (command, verdict) = (trial.outcome.command.clone()?, trial.outcome.verdict);
        let printed = Pasted::read(std::slice::from_ref(&command)).ok()?;
        let quant = Some(trial.setup.quant.clone()).filter(|it| *it != self.setup.quant);
        let notes = trial.outcome.notes.clone();
        let mut correction = Correction { command, changes: Vec::new(), trial, quant, notes };
        let (Some(pasted), Some(suggested)) = (pasted, Editable::new(&printed)) else {
            return Some(correction);
        };
        let edits = pasted.edits_toward(&suggested);
        let needs_other_files =
            correction.quant.is_some() && printed.parsed.model != self.pasted.parsed.model;
        let try_out = |edits: &[_]| self.try_out(&pasted.text(edits), verdict);
        if pasted.stands_alone() && !needs_other_files && try_out(&edits).is_some() {
            let edits = minimize(edits, |edits| try_out(edits).is_some());
            return Some(Correction {
                command: pasted.text(&edits),
                changes: edits.iter().map(|edit| pasted.describe(edit)).collect(),
                trial: try_out(&edits)?,
                // The notes are about the printed command, such as how to get the file that it names.
                notes: Vec::new(),
                ..correction
            });
        }
        // The remedy is not in the flags alone, so the printed command takes the pasted one's place.
        let (ours, theirs) = (&self.pasted.invocation.command, &printed.invocation.command);
        if !needs_other_files {
            correction.changes = edits.iter().map(|edit| pasted.describe(edit)).collect();
            correction.changes.extend(variable_changes(ours, theirs));
        }
        let mut words = Vec::new();
        for name in visible_gpus::VARIABLES {
            if let Some(list) = ours.variable(name) {
                words.push(Word::quoting(&format!("{name}={list}")).written);
            }
        }
        words.push(correction.command);
        words.extend(pasted.flags_to_carry_to(&suggested));
        Some(Correction { command: words.join(" "), ..correction })
    }

    /// What comes of a command, if it is read back and is at least as good as `wanted`.
    fn try_out(&self, command: &str, wanted: Verdict) -> Option<Trial> {
        let pasted = Pasted::read(&[command.to_owned()]).ok()?;
        let trial = self.written.trial(&pasted, &self.setup.machine.rig, &mut Caveats::default());
        trial.ok().filter(|trial| trial.outcome.verdict <= wanted)
    }
}

/// The variables that `printed` sets otherwise than `pasted`, in either's earlier commands too.
fn variable_changes(pasted: &ShellCommand, printed: &ShellCommand) -> Vec<FlagChange> {
    let variables = |command: &ShellCommand| -> Options {
        let commands = command.earlier.iter().chain([command]);
        commands.flat_map(|command| command.variables.clone()).collect()
    };
    let (ours, theirs) = (variables(pasted), variables(printed));
    let changed = theirs.iter().filter(|&(name, value)| ours.text(name) != Some(value));
    let describe = |(name, value)| FlagChange {
        written: ours.text(name).map(|own| crate::text::printable(&format!("{name}={own}"))),
        corrected: Some(format!("{name}={value}")),
    };
    changed.map(describe).collect()
}
