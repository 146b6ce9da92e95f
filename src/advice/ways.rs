//! The other ways to run a model: each lever in turn, pulled on the table's most usual cell.

use super::answer::{Change, Way};
use super::choice::{self, Wishes};
use crate::engine::{Audience, Note, Quants};
use crate::options::workload::{BATCH, DRAFT};
use crate::placement::Verdict;
use crate::planner::policy::{Costs, Goal};
use crate::planner::{Finding, Lever, Planner, Search, Setup, selection};
use crate::quant::Quant;

/// Those under the same engine. All but the cell itself fit with headroom.
pub(super) fn within_engine(planner: &Planner, usual: &Finding, asked: &[Quant]) -> Vec<Way> {
    let (start, given) = (&usual.setup, choice::settings_given(&usual.setup));
    let pulling = |lever| Search::new(planner, start, Goal::fitting()).pulling(lever);
    // An option such as `--gpu-layers` can stand in the way of everything else.
    let best = |search: Search| search.allowing(Lever::LeaveOut(&given)).best();

    let quants = choice::quants_to_try(planner, start, asked);
    let as_it_is = Goal { quants: vec![start.quant.clone()], ..Goal::default() };
    let holds_more = |setup: &Setup| planner.longest_context(setup) > usual.longest_context;
    let mut found = vec![
        (Change::AsAsked, Search::new(planner, start, as_it_is).best()),
        (Change::BestQuant, best(pulling(Lever::Quant(&quants)))),
        (
            Change::QuantizedCache,
            best(pulling(Lever::QuantizedCache).allowing(Lever::ShorterContext)).filter(
                |(trial, _)| holds_more(&trial.setup) && !usual.profile.cache_type.is_quantized(),
            ),
        ),
    ];
    if usual.verdict() != Verdict::Fits {
        let one_user = [BATCH.name().to_owned()];
        let is_served = start.engine.capabilities().audience == Audience::Server;
        let for_one = || pulling(Lever::LeaveOut(&one_user)).best().filter(|_| !is_served);
        let more_cards = best(pulling(Lever::Gpus))
            .filter(|(it, _)| it.setup.gpus() > start.gpus() && it.setup.servers == 1);
        found.extend([
            (Change::FewerOptions, pulling(Lever::LeaveOut(&given)).best().or_else(for_one)),
            (Change::Settings, pulling(Lever::Settings).best()),
            (Change::ShorterContext, best(pulling(Lever::ShorterContext))),
            (Change::WiredLimit, best(pulling(Lever::WiredLimit))),
            (Change::MoreCards, more_cards),
        ]);
    }
    let way = |(change, found): (Change, Option<_>)| Way::new(planner, change, found?).ok();
    found.into_iter().filter_map(way).collect()
}

/// What other engines for one person's machine would do with the same work: those that people run
/// beside this one, and those that do better than `to_beat`.
pub(super) fn under_other_engines(
    planner: &Planner,
    usual: &Setup,
    to_beat: Option<&Costs>,
) -> Vec<Way> {
    let (model, own) = (planner.model, usual.engine);
    // A draft model may not suit another engine.
    if usual.options.has(&DRAFT) {
        return Vec::new();
    }
    let mut left_out: Vec<_> = usual.settings().iter().map(|(name, _)| name.to_owned()).collect();
    left_out.push(crate::engine::options::KV_TYPE.name().into());
    let rig = std::slice::from_ref(&usual.machine.rig);
    let mut others = selection::engines_for(model, usual.users, rig, strum::VariantArray::VARIANTS);
    others.retain(|&it| {
        it != own && it.capabilities().audience == Audience::Home && it.runs_on(&rig[0])
    });
    let ways = others.into_iter().filter_map(|engine| {
        let quant = engine.backend().quants(model, Quants::Usual).pop()?;
        let start = Setup { engine, quant, ..usual.without(&left_out) };
        let found = choice::choose(
            planner,
            &start,
            &Wishes { contexts: &[usual.context], ..Wishes::default() },
        )?;
        let is_better =
            to_beat.is_none_or(|costs| !costs.are_small() && found.1.worst() < costs.worst());
        let is_peer = own.capabilities().audience == Audience::Home && found.1.are_small();
        let is_kept =
            found.0.setup.context == usual.context && found.0.outcome.verdict != Verdict::Tight;
        (is_kept && (is_better || is_peer))
            .then(|| Way::new(planner, Change::OtherEngine, found).ok())?
    });
    ways.collect()
}

/// For an engine that is set through its server's variables: each one that would, by itself, bring
/// the offloaded model back onto the GPUs.
pub(super) fn remedies(offloaded: &Finding, ways: &[Way]) -> Option<Note> {
    let before = &offloaded.outcome.details.variables;
    let alike = ways.iter().filter(|way| {
        let setup = way.setup();
        setup.quant == offloaded.setup.quant
            && (setup.engine, setup.gpus(), setup.users)
                == (offloaded.setup.engine, offloaded.setup.gpus(), offloaded.setup.users)
            && way.finding.verdict() == Verdict::Fits
            && setup.raised_limit.is_none()
    });
    let added = alike.map(|way| {
        let variables =
            way.finding.outcome.details.variables.iter().filter(|it| !before.contains(it));
        variables.cloned().collect::<Vec<_>>().join(" with ")
    });
    let remedies: Vec<_> = added.filter(|variables| !variables.is_empty()).collect();
    (offloaded.is_offloaded() && !remedies.is_empty()).then_some(Note::Remedies(remedies))
}
