//! Tables of format 1, which releases before 0.3.0 wrote: a row for each quantization and context,
//! with a verdict for each rig. They are checked, and never written.

use super::staleness::BlockText;
use super::table::METHOD;
use crate::advice::{EngineTable, Sizing, TableCell};
use crate::engine::options::ENGINE_VERSION;
use crate::engine::{ENGINE, Engine};
use crate::options::Options;
use crate::options::workload::QUANT;
use crate::report::document::{Block, Cell, Column, Table};
use crate::report::view::CardCount;
use crate::report::{Unit, markdown};

/// A row starts with the quantization and the context, which together name it.
pub(super) const KEY_COLUMNS: usize = 2;

/// As much of the block as another release's is compared with: its tables, and each one's engine.
pub(super) fn render(sizings: &[Sizing], unit: Unit) -> String {
    let blocks = sizings.iter().flat_map(|sizing| &sizing.tables).flat_map(|own| {
        [Block::Table(table(own, unit)), Block::Text(format!("{METHOD}{} .", own.engine))]
    });
    markdown::render(&blocks.collect())
}

fn table(table: &EngineTable, unit: Unit) -> Table {
    let rigs = table.rows[0][0].0.iter().map(|it| it.setup.machine.rig.name());
    let names = ["quant", "context", "weights", "total"].map(String::from).into_iter().chain(rigs);
    let row = |cell: &TableCell| {
        let it = cell.first();
        let sizes = [it.footprint.weights(), it.total()].map(|size| unit.figure(size));
        let own =
            [it.setup.quant.to_string(), it.setup.context.to_string()].into_iter().chain(sizes);
        let verdicts =
            cell.0.iter().map(|it| CardCount(it.verdict(), it.more_cards_needed()).cell());
        own.map(Cell::from).chain(verdicts).collect()
    };
    Table::new(names.map(Column::words).collect(), table.cells().map(row).collect(), KEY_COLUMNS)
}

/// Release 0.1.0 recorded no engine if there were several. The text names them, and it is followed
/// here so that a change in which engine a quantization selects makes nothing stale.
pub(super) fn unrecorded_tables(recorded: &Options, stored: &BlockText) -> Option<Vec<Options>> {
    let asked = recorded.get(&QUANT).ok()?.filter(|_| !recorded.has(&ENGINE))?;
    let engines: Vec<_> = stored.engines().into_iter().collect::<Option<_>>()?;
    let shown = stored.quants();
    let is_shown = |quant: &String| shown.iter().any(|quants| quants.contains(&quant.as_str()));
    let table = |(engine, quants): (Engine, &Vec<&str>)| {
        let own: Vec<_> =
            asked.iter().map(String::as_str).filter(|it| quants.contains(it)).collect();
        Options::from_iter([(ENGINE.name(), engine.id()), (QUANT.name(), &own.join(", "))])
    };
    let is_whole = engines.len() == shown.len() && asked.iter().all(is_shown);
    is_whole.then(|| engines.into_iter().zip(&shown).map(table).collect())
}

/// Release 0.1.0 modelled one build of llama.cpp, and so recorded none.
pub(super) fn add_unrecorded_version(table: &mut Options) {
    if table.get(&ENGINE) == Ok(Some(Engine::LlamaCpp)) && !table.has(&ENGINE_VERSION) {
        table.set(ENGINE_VERSION.name(), "9222");
    }
}
