//! The nearest command that does start.
//!
//! That is the pasted one with its faults mended, if it has the memory. Otherwise the planner is
//! asked for set-ups that run: with a shorter context, with one or all of the command's flags left
//! to the engine, or in another quantization. The flags of each one's command are moved into the
//! pasted command, and every move that is not needed is taken back. Each correction is read and
//! judged as a pasted command is.

use super::as_written::AsWritten;
use super::edit::{Change, Edit, Edited};
use super::pasted::Pasted;
use super::visible_gpus;
use crate::caveat::{Caveat, Caveats, Code, Typo};
use crate::engine::flags::{Argument, Form, Role};
use crate::engine::{Note, Quants};
use crate::placement::Verdict;
use crate::placement::search::minimize;
use crate::planner::policy::{self, Goal};
use crate::planner::sharing::Tenant;
use crate::planner::{Lever, Search, Setup, Trial};
use crate::quant::Quant;
use crate::shell::{Action, Step};

/// Each flag that is tried without takes a search, and real commands have far fewer.
const MOST_FLAGS: usize = 40;

/// A command that starts where the pasted one does not.
#[derive(Clone, Debug)]
pub(super) struct Correction {
    pub command: String,
    /// How it differs from the pasted command. These are the flags to blame.
    pub changes: Vec<Change>,
    /// What becomes of it on GPUs that it has to itself.
    pub tenant: Tenant,
    /// Its quantization, if that is not the pasted command's.
    pub quant: Option<Quant>,
    pub notes: Vec<Note>,
    /// What the pasted command's arguments are now; `None` if other commands take its place.
    pub arguments: Option<Vec<Argument>>,
    pub mends: Vec<Edit>,
    pub other_files: Option<Quant>,
}

impl Correction {
    pub(super) fn edited(&self, edited: &Edited) -> Self {
        let (arguments, mends) = (Some(edited.arguments.clone()), edited.mends.to_vec());
        Self { command: edited.text(), changes: edited.changes(), arguments, mends, ..self.clone() }
    }
}

pub(super) struct Corrector<'p, 'a> {
    pub written: AsWritten<'p, 'a>,
    pub pasted: &'p Pasted,
    /// The pasted command's, on the GPUs that it means to use.
    pub setup: &'p Setup,
    /// What gives it those GPUs.
    pub mends: &'p [Edit],
    /// The engine cannot load the files that the command names.
    pub lacks_files: bool,
}

/// A set-up that runs, and the command's flags that were left to the engine to find it.
type Candidate<'c> = (Trial, &'c [&'c Argument]);

/// One move of a flag: the argument that replaces all of its uses, or none.
#[derive(Clone)]
struct Move<'m> {
    flag: &'m Argument,
    to: Option<&'m Argument>,
}

impl<'p, 'a> Corrector<'p, 'a> {
    /// The nearest command that starts. If that one offloads, one that does not may follow.
    pub(super) fn corrections(&self) -> Vec<Correction> {
        // Only the user knows what belongs there.
        let is_placeholder = |it: &Caveat| matches!(it, Caveat::Mistyped(Typo::Placeholder(_)));
        if self.pasted.warnings.iter().any(is_placeholder) {
            return Vec::new();
        }
        if let Some(mended) = self.mended(Verdict::Offload) {
            return vec![mended];
        }
        let mut loose: Vec<&Argument> = Vec::new();
        for argument in self.arguments().iter().filter(|it| it.role == Role::Read) {
            if loose.len() < MOST_FLAGS && loose.iter().all(|it| !it.is_same_flag(argument)) {
                loose.push(argument);
            }
        }
        let asked = self.setup.context;
        let mut found: Vec<Candidate> =
            self.search(self.setup).ranked().map(|(it, _)| (it, &[][..])).collect();
        let without = |flags| Some((flags, self.improvable(flags)?));
        let without_each: Vec<_> = loose.chunks(1).filter_map(without).collect();
        // The flags but for those that set the users and the cache's type.
        let workload = |it: &Setup| (it.users, it.cache_type);
        let tuning = without_each.iter().filter(|(_, it)| workload(it) == workload(self.setup));
        let tuning: Vec<_> = tuning.map(|(flag, _)| flag[0]).collect();
        let (with_all, untuned, bare) = (without(&[]), without(&tuning), without(&loose));
        for (left_out, setup) in with_all.iter().chain(&without_each).chain(&untuned).chain(&bare) {
            found.extend(self.search(setup).ranked().map(|(it, _)| (it, *left_out)));
        }
        let mut seen = std::collections::BTreeSet::new();
        found.retain(|(it, _)| seen.insert(it.outcome.command.clone()));
        let corrections = found.into_iter().filter_map(|it| self.correct(it));
        let nearest = corrections
            .min_by_key(|it| policy::distance(asked, &it.tenant.trial, it.changes.len()));

        let is_sound =
            |it: &Trial| policy::is_useful(it.setup.context, asked) && it.outcome.verdict.is_held();
        if nearest.as_ref().is_some_and(|it| is_sound(&it.tenant.trial)) {
            return nearest.into_iter().collect();
        }
        let mut others =
            self.setup.engine.backend().quants(self.written.planner.model, Quants::Usual);
        others.retain(|quant| *quant != self.setup.quant);
        let ranked =
            untuned.map(|(_, it)| self.search(&it).pulling(Lever::Quant(&others)).ranked());
        let mut requantized =
            ranked.into_iter().flatten().filter(|(it, _)| nearest.is_none() || is_sound(it));
        let requantized = requantized.find_map(|(it, _)| self.correct((it, &tuning)));
        nearest.into_iter().chain(requantized).collect()
    }

    /// The pasted command with only its faults mended, if that is at least as good as `wanted`.
    pub(super) fn mended(&self, wanted: Verdict) -> Option<Correction> {
        self.checked(&self.edited(&[]), self.written, wanted)
    }

    fn arguments(&self) -> &[Argument] {
        &self.pasted.parsed.arguments.list
    }

    fn search(&self, start: &Setup) -> Search<'p, 'a> {
        Search::new(self.written.planner, start, Goal::default()).allowing(Lever::ShorterContext)
    }

    /// The command's set-up without these flags, at the same context, for the engine to improve on.
    fn improvable(&self, left_out: &[&Argument]) -> Option<Setup> {
        let moves: Vec<_> = left_out.iter().map(|&flag| Move { flag, to: None }).collect();
        let pasted = self.read(self.edited(&moves).text())?;
        let setup = self
            .written
            .setup(&pasted, &self.written.visible(self.pasted).gpus, &mut Caveats::default())
            .ok()?;
        Some(Setup {
            as_written: false,
            machine: self.setup.machine.clone(),
            ..setup.at(self.setup.context)
        })
    }

    fn correct(&self, (trial, left_out): Candidate) -> Option<Correction> {
        let printed = self.read(trial.outcome.command.clone()?)?;
        let theirs = &printed.parsed.arguments.list;
        let set = theirs.iter().filter(|it| it.role == Role::Read);
        let dropped = left_out.iter().filter(|ours| theirs.iter().all(|it| !it.is_same_flag(ours)));
        let dropped = dropped.map(|&flag| Move { flag, to: None });
        let moves: Vec<_> = dropped.chain(set.map(|flag| Move { flag, to: Some(flag) })).collect();
        self.in_place(&trial, &printed, moves.clone())
            .or_else(|| self.replaced(&trial, &printed, &moves))
    }

    /// The pasted command with the fewest of these moves, and with the printed one's model if need be.
    fn in_place(&self, trial: &Trial, printed: &Pasted, moves: Vec<Move>) -> Option<Correction> {
        let (outcome, is_requantized) = (&trial.outcome, trial.setup.quant != self.setup.quant);
        let names_other_files = (self.lacks_files || is_requantized)
            && printed.parsed.model != self.pasted.parsed.model;
        // A file that is fetched by hand would not be in the container.
        let must_be_fetched = outcome.notes.iter().any(|it| matches!(it, Note::GetFiles { .. }));
        let must_be_made = outcome.lacks_weights() || !printed.parsed.preparations.is_empty();
        if names_other_files && (must_be_made || must_be_fetched && self.is_contained()) {
            return None;
        }
        let other_files = (names_other_files || is_requantized).then_some(&trial.setup.quant);
        let check = |moves: &[Move]| {
            let mut edited = self.edited(moves);
            if names_other_files {
                replace_model(&mut edited.arguments, &printed.parsed.arguments.list);
            } else if is_requantized && self.quant_of(&edited) != printed.parsed.quant {
                // A quantization that is made while loading holds only with its flags.
                return None;
            }
            self.checked(&edited, AsWritten { other_files, ..self.written }, outcome.verdict)
        };
        check(&moves)?;
        let notes = if names_other_files { outcome.notes.clone() } else { Vec::new() };
        Some(Correction { notes, ..check(&minimize(moves, |moves| check(moves).is_some()))? })
    }

    /// The printed commands in the pasted one's place, where the remedy takes more than one.
    fn replaced(&self, trial: &Trial, printed: &Pasted, moves: &[Move]) -> Option<Correction> {
        let has_several_steps = printed.needed().chain(self.pasted.needed()).next().is_some()
            || self.arguments().iter().any(|it| matches!(it.form, Form::Variable(..)));
        if self.is_contained() || !has_several_steps || trial.outcome.lacks_weights() {
            return None;
        }
        let written = AsWritten { other_files: Some(&trial.setup.quant), ..self.written };
        let checked =
            self.started(self.with_other_settings(printed), written, trial.outcome.verdict)?;
        // The flags are not to blame where it is the quantization that changes.
        let changes =
            if checked.quant.is_some() { Vec::new() } else { self.edited(moves).changes() };
        Some(Correction { changes, notes: trial.outcome.notes.clone(), ..checked })
    }

    fn is_contained(&self) -> bool {
        self.pasted.server().container.is_some() || self.pasted.invocation.container.is_some()
    }

    fn quant_of(&self, edited: &Edited) -> Option<String> {
        self.read(edited.text())?.parsed.quant
    }

    fn edited(&self, moves: &[Move]) -> Edited<'_> {
        let mut arguments = self.arguments().to_vec();
        for Move { flag, to } in moves {
            let last = arguments.iter().rposition(|it| it.is_same_flag(flag));
            let new = match (last, to) {
                (Some(last), Some(to)) => match arguments[last].set_as(to) {
                    None => continue,
                    new => new,
                },
                (None, Some(to)) => Some(to.added()),
                (_, None) => None,
            };
            let at =
                arguments.iter().position(|it| it.is_same_flag(flag)).unwrap_or(arguments.len());
            arguments.retain(|it| !it.is_same_flag(flag));
            arguments.splice(at..at, new);
        }
        Edited { pasted: self.pasted, arguments, mends: self.mends }
    }

    /// A printed script, with the GPUs that the pasted one can see and its flags for other ends.
    fn with_other_settings(&self, printed: &Pasted) -> String {
        let (mut script, ours) = (printed.script.clone(), &self.pasted.server().command);
        let visible = visible_gpus::VARIABLES
            .iter()
            .filter_map(|&name| Some((name.to_owned(), ours.variable(name)?.clone())));
        let mut variables: Vec<_> = visible.collect();
        for argument in self
            .arguments()
            .iter()
            .filter(|it| matches!(it.role, Role::Harmless | Role::Unmodelled))
        {
            match (argument.form.clone(), script.0.last_mut().map(|it| &mut it.action)) {
                (Form::Variable(name, value), _) => variables.push((name, value)),
                (Form::Words(words), Some(Action::Run(run))) => run.words.extend(words),
                _ => {}
            }
        }
        if !variables.is_empty() {
            script.0.insert(0, Step::new(Action::Export(variables)));
        }
        self.pasted.shell.script(&script)
    }

    fn read(&self, command: String) -> Option<Pasted> {
        self.pasted.read_back(command, self.written.given)
    }

    fn checked(&self, edited: &Edited, written: AsWritten, wanted: Verdict) -> Option<Correction> {
        Some(self.started(edited.text(), written, wanted)?.edited(edited))
    }

    /// The command as a correction, if it is read back and is at least as good as `wanted`.
    fn started(&self, command: String, written: AsWritten, wanted: Verdict) -> Option<Correction> {
        let is_alike = |it: &Pasted| {
            written.other_files.is_some() || it.parsed.model == self.pasted.parsed.model
        };
        let (tenant, caveats) =
            written.judge(&self.read(command.clone()).filter(is_alike)?, None).ok()?;
        let trial = &tenant.trial;
        // A variable that does not reach the server mends nothing.
        let is_good = trial.outcome.verdict <= wanted && !caveats.has(Code::ServerVariable);
        let quant = Some(trial.setup.quant.clone()).filter(|it| *it != self.setup.quant);
        is_good.then_some(Correction {
            command,
            changes: Vec::new(),
            tenant,
            quant,
            notes: Vec::new(),
            arguments: None,
            mends: Vec::new(),
            other_files: written.other_files.cloned(),
        })
    }
}

/// Puts the arguments that name `theirs`' model where those of `ours` were.
fn replace_model(ours: &mut Vec<Argument>, theirs: &[Argument]) {
    let is_model = |it: &Argument| it.role == Role::Model;
    let at = ours.iter().position(is_model).unwrap_or(0);
    let old = ours.get(at).filter(|it| is_model(it)).cloned();
    let new = theirs.iter().filter(|it| is_model(it)).map(|it| it.in_the_place_of(old.as_ref()));
    ours.retain(|it| !is_model(it));
    ours.splice(at..at, new);
}
