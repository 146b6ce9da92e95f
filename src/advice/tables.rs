//! Which engines' tables a query gets, and every cell of them.

use std::sync::Arc;

use super::answer::{EngineTable, Sizing, TableCell};
use super::choice::{self, Wishes};
use super::unused_options;
use crate::caveat::{Caveat, Caveats};
use crate::engine::Engine;
use crate::error::{Error, Result, usage};
use crate::model::Model;
use crate::placement::Machine;
use crate::planner::policy::{Cost, USUAL_CONTEXT};
use crate::planner::selection::{self, Rows};
use crate::planner::{Planner, Setup};
use crate::quant::Quant;
use crate::query::{DEFAULT_CONTEXTS, Query};
use crate::units::Tokens;

/// The tables alone, with no advice.
#[cfg(feature = "native")]
pub(crate) fn tables(model: &Model, query: &Query) -> Result<Sizing> {
    Asked::new(model, &*selection::with_rigs_for(&[model], query)?)?.tables()
}

/// A query, with its rigs and contexts resolved for one model.
pub(super) struct Asked<'q, 'a> {
    pub planner: Planner<'a>,
    query: &'q Query,
    pub machines: Vec<Arc<Machine>>,
    contexts: Vec<Tokens>,
    caveats: Caveats,
}

impl<'q, 'a> Asked<'q, 'a> {
    pub(super) fn new(model: &'a Model, query: &'q Query) -> Result<Self> {
        let mut caveats = query.caveats.clone();
        let contexts = query.contexts_for(model, DEFAULT_CONTEXTS, &mut caveats)?;
        let machines: Vec<_> = query.machines()?.into_iter().map(Arc::new).collect();
        let planner = match (query.has_default_rigs, query.contexts.is_empty()) {
            (true, _) => Planner::new(model),
            (false, true) => Planner::for_rigs(model, &machines, &[]),
            (false, false) => Planner::for_rigs(model, &machines, &contexts),
        };
        Ok(Self { planner, query, machines, contexts, caveats })
    }

    /// `rows` are the table's quantizations.
    pub(super) fn wishes<'w>(&'w self, rows: &'w [Quant]) -> Wishes<'w> {
        let is_open = self.query.quants.iter().all(|it| selection::is_all(it));
        Wishes {
            quants: if is_open { &[] } else { rows },
            contexts: if self.query.contexts.is_empty() { &[] } else { &self.contexts },
            min_speed: self.query.min_speed,
            must_run_well: false,
        }
    }

    /// The context of the most usual cell, on this set-up's rig.
    pub(super) fn usual_context(&self, setup: &Setup) -> Result<Tokens> {
        let picks = setup.engine.capabilities().picks_context && self.query.contexts.is_empty();
        let own = if picks { self.planner.default_context(setup)? } else { None };
        Ok(own.or(choice::usual_context(&self.contexts)).unwrap_or(USUAL_CONTEXT))
    }

    fn setup(&self, engine: Engine, quant: &Quant, machine: &Arc<Machine>) -> Result<Setup> {
        Setup::asked(self.query, engine, quant.clone(), self.contexts[0], machine)
    }

    pub(super) fn tables(&self) -> Result<Sizing> {
        let (model, query, mut caveats) = (self.planner.model, self.query, self.caveats.clone());
        let tables = self.rows()?.into_iter().map(|(engine, quants)| self.table(engine, &quants));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        for table in &tables {
            for row in &table.rows {
                caveats.extend(selection::missing_file(model, &row[0].first().setup.quant));
                caveats.absorb(&row[0].first().profile.caveats);
            }
            caveats.add(Caveat::RuntimeAllowance((table.engine.capabilities().allowance)()));
        }
        let findings = || tables.iter().flat_map(EngineTable::cells).flat_map(|cell| &cell.0);
        caveats.extend(findings().flat_map(|it| it.outcome.caveats.iter().cloned()));
        unused_options::warn(model, query, &mut caveats);
        let is_as_stored = findings().all(|it| it.setup.quant == Quant::NATIVE);
        Ok(Sizing {
            model: model.summary(),
            caveats,
            machines: self.machines.clone(),
            tables,
            gguf_paths: model
                .gguf_files
                .iter()
                .map(|it| it.pieces.first().unwrap_or(&it.path).clone())
                .collect(),
            has_default_rigs: query.has_default_rigs,
            has_default_contexts: query.contexts.is_empty(),
            is_unloadable: is_as_stored && model.unloadable_format().is_some(),
        })
    }

    /// The quantizations of each table. Where the query leaves the engine open, it is the first
    /// under which something runs well on one of the rigs, or else the one that does best.
    fn rows(&self) -> Result<Rows> {
        let (model, query) = (self.planner.model, self.query);
        let (mut tried, mut first_error) = (Vec::<(Rows, _)>::new(), None::<Error>);
        let engines = selection::engines(model, query);
        for &engine in &engines {
            let rows = selection::rows(model, query, engine).and_then(|rows| {
                query.check_size(rows.iter().map(|it| it.1.len()).sum(), self.contexts.len())?;
                for (engine, quants) in &rows {
                    self.planner.profile(&self.setup(*engine, &quants[0], &self.machines[0])?)?;
                }
                Ok(rows)
            });
            match rows {
                Ok(rows) if engines.len() == 1 => return Ok(rows),
                // Names that select their own engines leave nothing to decide.
                Ok(rows) if tried.is_empty() && rows.iter().all(|it| it.0 != engine) => {
                    return Ok(rows);
                }
                Ok(rows) if tried.iter().all(|(known, _)| *known != rows) => {
                    let cost = self.least_cost(&rows, engine);
                    if cost.is_some_and(Cost::is_small) {
                        return Ok(rows);
                    }
                    tried.push((rows, cost));
                }
                Ok(_) => {}
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        let best =
            tried.into_iter().min_by_key(|&(_, cost)| (cost.is_none(), cost)).map(|(rows, _)| rows);
        best.ok_or_else(|| first_error.unwrap_or(usage!("no engine takes these options")))
    }

    /// The worst cost of the engine's choice on the rig where that is least; `None` if nothing runs.
    fn least_cost(&self, rows: &Rows, engine: Engine) -> Option<Cost> {
        let (_, quants) = rows.iter().find(|(own, _)| *own == engine)?;
        let mut found = Vec::new();
        for machine in self.machines.iter().rev() {
            let start = self.setup(engine, &quants[0], machine).ok()?;
            if let Some((_, costs)) = choice::choose(&self.planner, &start, &self.wishes(quants)) {
                found.push(costs.worst());
                if costs.are_small() {
                    break;
                }
            }
        }
        found.into_iter().min()
    }

    fn table(&self, engine: Engine, quants: &[Quant]) -> Result<EngineTable> {
        let mut contexts = self.contexts.clone();
        for machine in &self.machines {
            let usual = self.usual_context(&self.setup(engine, &quants[0], machine)?)?;
            if !contexts.contains(&usual) {
                contexts.insert(contexts.partition_point(|&it| it < usual), usual);
            }
        }
        let cell = |quant: &Quant, context: Tokens| {
            let on = |machine| self.planner.size(self.setup(engine, quant, machine)?.at(context));
            self.machines.iter().map(on).collect::<Result<_>>().map(TableCell)
        };
        let row = |quant| contexts.iter().map(|&context| cell(quant, context)).collect();
        let rows = quants.iter().map(row).collect::<Result<_>>()?;
        Ok(EngineTable { engine, rows, advice: Vec::new() })
    }
}
