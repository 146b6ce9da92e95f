//! Whether a pasted command starts. The text is read, and never run or expanded.
//!
//! `shell` splits it into words, `invocation` finds the programs behind wrappers and containers,
//! and `pasted` has the engines read them. `as_written` makes a set-up of that. If
//! the command does not start, `correction` finds the nearest one that does.

mod as_written;
mod correction;
mod edit;

mod invocation;
mod options;
mod pasted;
mod secrets;
mod shell;
mod visible_gpus;

use self::as_written::AsWritten;
pub(crate) use self::correction::Correction;
use self::correction::Corrector;
pub(crate) use self::edit::FlagChange;
use self::options::MODEL;
pub(crate) use self::options::OPTIONS;
pub(crate) use self::pasted::Pasted;
use crate::advice::TableCell;
use crate::caveat::{Caveat, Caveats};
use crate::error::{Error, Result, usage};
use crate::hardware::{self, Catalog, Rig};
use crate::load::Target;
use crate::load::request::ModelRequest;
use crate::model::{Model, Summary};
use crate::options::Options;
use crate::placement::Verdict;
use crate::planner::{Finding, Planner};

const NAME_THE_MODEL: &str = "name the model with --model, such as --model Qwen/Qwen3-8B";

/// A command as it is written, on each rig.
pub(crate) struct Explanation {
    pub model: Summary,
    pub caveats: Caveats,
    pub rigs: Vec<RigExplanation>,
}

pub(crate) struct RigExplanation {
    /// On the GPUs that the command can see.
    pub finding: Finding,
    /// Commands that start there if this one does not, the nearest first.
    pub corrections: Vec<Correction>,
    /// If the command hides some GPUs: the whole rig, and whether it starts only there.
    pub whole_rig: Option<(Rig, bool)>,
}

impl RigExplanation {
    /// Whether it starts, with room for its context.
    pub(crate) fn starts(&self) -> bool {
        self.finding.verdict() != Verdict::No
    }
}

impl Explanation {
    /// The nearest command that starts on the first rig where this one does not.
    pub(crate) fn corrected_command(&self) -> Option<&str> {
        Some(&self.rigs.iter().find(|rig| !rig.starts())?.corrections.first()?.command)
    }

    /// Rigs share a cell unless the engine picks another context on each.
    pub(crate) fn cells(&self) -> Vec<TableCell> {
        let runs = self.rigs.chunk_by(|a, b| a.finding.setup.context == b.finding.setup.context);
        runs.map(|run| TableCell(run.iter().map(|rig| rig.finding.clone()).collect())).collect()
    }
}

/// The model that the command needs. This looks at no file, since the text may be a web request's.
pub(crate) fn model(command: &[String], given: &Options) -> Result<ModelRequest> {
    let launch = Pasted::read(command)?;
    let options = launch.loading_options(given);
    if let Some(name) = given.get(&MODEL)? {
        return Ok(ModelRequest::new(Some(&name), &options));
    }
    let name = match launch.parsed.model.as_deref() {
        None => return Err(usage!("the command names no model").with_hint(NAME_THE_MODEL)),
        Some(name) if pasted::is_variable(name) => {
            let why = format_args!("the command's model is {name}, and variables are not expanded");
            return Err(Error::usage(why).with_hint(NAME_THE_MODEL));
        }
        // The loader would ask the Hub for a missing `models/a.gguf`.
        Some(name) if launch.remote_model().is_none() && Target::parse_name(name).is_ok() => {
            format!("./{name}")
        }
        Some(name) => name.to_owned(),
    };
    Ok(ModelRequest::new(Some(&name), &options))
}

/// Says what to do about a command's model file that is not on this machine.
#[cfg(feature = "native")]
pub(crate) fn hint_at_a_missing_file(
    error: Error,
    request: &ModelRequest,
    given: &Options,
) -> Error {
    match request.name() {
        Some(name) if !given.has(&MODEL) && Target::parse(name).is_err() => {
            usage!("the command's model, {name}, is not on this machine").with_hint(NAME_THE_MODEL)
        }
        _ => error,
    }
}

pub(crate) fn explain(
    command: &[String],
    given: &Options,
    model: &Model,
    catalog: &Catalog,
) -> Result<Explanation> {
    let (pasted, planner) = (Pasted::read(command)?, Planner::new(model));
    let written = AsWritten { planner: &planner, catalog, given };
    let mut caveats = Caveats::default();
    caveats.extend(pasted.parsed.warnings.iter().cloned());
    let rigs = hardware::options::rigs(given, catalog, &mut caveats)?;
    let rigs = rigs
        .iter()
        .map(|rig| explain_on(written, &pasted, rig, &mut caveats))
        .collect::<Result<_>>()?;
    caveats.add(Caveat::RuntimeAllowance((pasted.engine.capabilities().allowance)()));
    Ok(Explanation { model: model.summary(), caveats, rigs })
}

fn explain_on(
    written: AsWritten,
    pasted: &Pasted,
    whole: &Rig,
    caveats: &mut Caveats,
) -> Result<RigExplanation> {
    let rig = match visible_gpus::of(whole, &pasted.invocation, caveats) {
        Some(rig) => rig,
        None => Rig { ram: whole.ram, ..written.catalog.rig("cpu")? },
    };
    let mut finding = written.planner.finding(written.trial(pasted, &rig, caveats)?)?;
    // No number of GPUs mends a command that the engine's parser refuses.
    finding.cards_needed.take_if(|_| pasted.parsed.refusal.is_some());
    caveats.absorb(&finding.caveats());

    let starts = finding.verdict() != Verdict::No;
    let corrector = Corrector { written, pasted, setup: &finding.setup };
    let corrections = if starts { Vec::new() } else { corrector.corrections() };
    let whole_rig = (rig.name() != whole.name() && rig.gpus.len() <= whole.gpus.len()).then(|| {
        let on_all = written.trial(pasted, whole, &mut Caveats::default());
        (whole.clone(), !starts && on_all.is_ok_and(|it| it.outcome.verdict != Verdict::No))
    });
    Ok(RigExplanation { finding, corrections, whole_rig })
}
