//! The answer about a model: a table for each engine, and for each rig what to run.

mod answer;
pub(crate) mod choice;
pub(crate) mod comparison;
mod plans;
pub(crate) mod rigs;
mod tables;
pub(crate) mod together;
pub(crate) mod unused_options;
mod ways;

pub(crate) use self::answer::{Change, EngineTable, RigAdvice, Sizing, TableCell, Way};
use self::choice::Wishes;
use self::tables::Asked;
#[cfg(feature = "native")]
pub(crate) use self::tables::tables;
use crate::caveat::Caveats;
use crate::engine::Quants;
use crate::error::Result;
use crate::model::{Kind, Model};
use crate::planner::{Finding, Planner, Setup, Trial, policy, selection};
use crate::query::Query;

/// Sizes a model for each quantization and context of the query, and advises on each rig.
pub(crate) fn advise(model: &Model, query: &Query) -> Result<Sizing> {
    advise_on(model, &*selection::with_rigs_for(&[model], query)?)
}

/// The same on the query's rigs, also if they are default ones that the model's engine lacks.
fn advise_on(model: &Model, query: &Query) -> Result<Sizing> {
    let asked = Asked::new(model, query)?;
    let mut sizing = asked.tables()?;
    for table in &mut sizing.tables {
        for machine in &asked.machines {
            let column = table.rows.iter().flatten().filter_map(|cell| cell.on(machine));
            let context =
                asked.usual_context(&column.clone().next().expect("a table has a cell").setup)?;
            let Some(usual) = policy::usual_among(column.filter(|it| it.setup.context == context))
            else {
                continue;
            };
            let quants: Vec<_> =
                table.rows.iter().map(|row| row[0].first().setup.quant.clone()).collect();
            let advice = advice(&asked.planner, query, usual.clone(), &asked.wishes(&quants))?;
            if let Some(choice) = &advice.choice {
                sizing.caveats.absorb(&choice.finding.caveats());
            }
            table.advice.push(advice);
        }
    }
    let advised = sizing.advice().flat_map(|it| it.choice.iter().chain(it.plans.first()));
    let mut unused = Caveats::default();
    unused_options::warn_about_speed(&query.options, advised.map(|it| &it.finding), &mut unused);
    sizing.caveats.absorb(&unused);
    Ok(sizing)
}

fn advice(
    planner: &Planner,
    query: &Query,
    mut usual: Finding,
    wishes: &Wishes,
) -> Result<RigAdvice> {
    let choice = choice::choose(planner, &usual.setup, wishes);
    let choice =
        choice.map(|found| Way::new(planner, change_of(&found.0.setup, &usual.setup), found));
    let mut choice = choice.transpose()?;
    let chosen = choice.as_ref().map_or(usual.setup.context, |it| it.setup().context);
    let mut ways = ways::within_engine(planner, &usual, wishes.quants, chosen);
    // The default rigs get a line each, and no more.
    if !query.has_default_rigs {
        ways.extend(ways::under_other_engines(planner, &usual.setup, choice.as_ref()));
    }
    ways.sort_by(|a, b| a.costs.cmp(&b.costs));
    for finding in choice.iter_mut().map(|it| &mut it.finding).chain([&mut usual]) {
        let remedies = ways::remedies(finding, &ways);
        finding.outcome.notes.extend(remedies);
    }
    let plans =
        to_serve(planner, query, &usual).map_or(Vec::new(), |it| plans::plans(planner, &it));
    Ok(RigAdvice { usual, choice, ways, plans })
}

/// The greatest difference between a choice and the usual cell.
fn change_of(choice: &Setup, usual: &Setup) -> Change {
    let cases = [
        (choice.quant != usual.quant, Change::BestQuant),
        (choice.context < usual.context, Change::ShorterContext),
        (choice.raised_limit.is_some(), Change::WiredLimit),
        (choice.left_out_of(usual).next().is_some(), Change::FewerOptions),
        (choice.cache_type != usual.cache_type, Change::QuantizedCache),
    ];
    cases.into_iter().find(|(differs, _)| *differs).map_or(Change::AsAsked, |(_, change)| change)
}

/// What to plan a server for: several users, or a checkpoint that a server's GPUs do not hold,
/// or run too slowly.
/// In that case the tables may be those of another engine, which does run on the rig.
fn to_serve(planner: &Planner, query: &Query, usual: &Finding) -> Option<Setup> {
    let (model, rig, mut setup) = (planner.model, &usual.setup.machine.rig, usual.setup.clone());
    if !setup.engine.serves() && query.quants.is_empty() {
        setup.engine = *selection::engines(model, query).first()?;
        setup.quant = setup.engine.backend().quants(model, Quants::Usual).into_iter().next()?;
    }
    let wants_a_server = query.engines.iter().all(|it| it.serves()) || policy::is_server(rig);
    let is_short = || {
        let is_fast = |it: &Trial| query.min_speed.is_none_or(|least| it.delivered() >= least);
        !planner.trial(setup.clone()).is_ok_and(|it| it.outcome.verdict.is_held() && is_fast(&it))
    };
    let is_planned = model.kind == Kind::TextGenerator
        && setup.engine.serves()
        && setup.engine.runs_on(rig)
        && (setup.users > 1 || (!query.has_default_rigs && wants_a_server && is_short()));
    is_planned.then_some(setup)
}
