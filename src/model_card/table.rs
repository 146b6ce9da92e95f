//! The table that a card shows. Users store it, so its cells and sentences are part of format 1.

use crate::advice::{EngineTable, Sizing, TableCell};
use crate::caveat::{Basis, Code};
use crate::planner::Finding;
use crate::report::document::{Block, Cell, Column, Document, Table};
use crate::report::view::fit::conditions;
use crate::report::view::{CardCount, marked};
use crate::report::{Unit, markdown, words};

/// The sentence under each table starts with these words, and goes on with the engine's name.
pub(super) const METHOD: &str = "Estimated by vram-fit for ";
/// A row starts with the quantization and the context, which together name it.
pub(super) const KEY_COLUMNS: usize = 2;
/// The weights and the total follow, and then a verdict for each rig.
pub(super) const FIRST_VERDICT_COLUMN: usize = 4;

/// A table for each engine, and then what was assumed.
pub(super) fn render(sizings: &[Sizing], unit: Unit) -> String {
    let mut document = Document::new();
    for own in sizings.iter().flat_map(|sizing| &sizing.tables) {
        document.push(Block::Table(table(own, unit)));
        document.push(Block::Text(format!(
"{METHOD}{}, with {}, on idle cards unless memory was reserved. The total includes the cache, working memory and an allowance for the runtime.",
own.engine.with_its_version(&own.rows[0][0].first().profile.version),
conditions(own.cells()).join(" and "),
)));
        let counts: Vec<_> = own.cells().flat_map(|cell| &cell.0).map(card_count).collect();
        document.extend(CardCount::legend(
            &counts,
            own.cells().any(|it| it.first().basis().is_guess()),
        ));
    }
    let mut assumptions = Vec::new();
    for caveat in sizings.iter().flat_map(|sizing| sizing.caveats.iter()) {
        let is_assumption = matches!(
            caveat.code(),
            Code::AssumedWeights | Code::AssumedCache | Code::AssumedCompute
        );
        if is_assumption && !assumptions.contains(&caveat) {
            assumptions.push(caveat);
        }
    }
    document.extend(assumptions.into_iter().map(|it| Block::Warning(words::message(it, unit))));
    markdown::render(&document)
}

/// A row for each cell, and a column for each rig.
fn table(table: &EngineTable, unit: Unit) -> Table {
    let mut columns = vec![
        Column::words("quant"),
        Column::figures("context"),
        Column::figures("weights"),
        Column::figures(format!("total {}", unit.symbol())),
    ];
    columns.extend(table.rows[0][0].0.iter().map(|it| Column::words(it.setup.machine.rig.name())));
    let row = |cell: &TableCell| {
        let it = cell.first();
        let own = [
            it.setup.quant.to_string(),
            it.setup.context.to_string(),
            marked(unit.figure(it.footprint.weights()), it.basis().weights == Basis::Assumed),
            marked(unit.figure(it.total()), it.basis().is_guess()),
        ];
        own.into_iter()
            .map(Cell::from)
            .chain(cell.0.iter().map(|it| card_count(it).cell()))
            .collect()
    };
    Table::new(columns, table.cells().map(row).collect(), KEY_COLUMNS)
}

fn card_count(finding: &Finding) -> CardCount {
    CardCount(finding.verdict(), finding.more_cards_needed())
}
