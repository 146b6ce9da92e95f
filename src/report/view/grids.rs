//! One engine's table as grids: what happens on the rigs, and the memory that each cell takes.

use super::{marked, or_dash, quality_cell};
use crate::advice::{EngineTable, TableCell};
use crate::caveat::Basis;
use crate::planner::Finding;
use crate::report::document::{Cell, Column, Table};
use crate::report::{Unit, words};
use crate::units::Tokens;

fn contexts<'a>(table: &'a EngineTable, otherwise: &'a str) -> impl Iterator<Item = String> {
    let findings = table.rows[0].iter().map(TableCell::first);
    findings.map(
        move |it| if it.has_context() { it.setup.context.to_string() } else { otherwise.into() },
    )
}

fn quant(cell: &TableCell) -> Cell {
    cell.first().setup.quant.to_string().into()
}

/// For one rig: a row for each quantization, and a column for each context.
pub(super) fn outcomes_by_context(table: &EngineTable, shows_cards: bool) -> Table {
    let row = |row: &Vec<TableCell>| {
        let mut cells = vec![quant(&row[0]), quality_cell(row[0].first().quality)];
        cells.extend(row.iter().map(|cell| outcome_cell(cell.first())));
        cells.extend(shows_cards.then(|| cards_needed(row)));
        cells
    };
    let mut columns = vec![Column::words("quant"), Column::words("quality")];
    columns.extend(contexts(table, "verdict").map(Column::words));
    columns.extend(shows_cards.then(|| Column::figures("cards")));
    Table::new(columns, table.rows.iter().map(row).collect(), 1)
}

/// The fewest and the most cards that a row's contexts need: `2` or `2-4`.
fn cards_needed(row: &[TableCell]) -> Cell {
    let counts = || row.iter().filter_map(|cell| cell.first().cards_needed);
    or_dash(counts().min().zip(counts().max()).map(|(fewest, most)| {
        if fewest == most { most.to_string() } else { format!("{fewest}-{most}") }
    }))
}

/// For several rigs: a column for each. With a `context`, only that one has rows.
pub(super) fn outcomes_by_rig(table: &EngineTable, context: Option<Tokens>) -> Table {
    let row = |cell: &TableCell| {
        let mut cells = vec![quant(cell)];
        cells.extend(context.is_none().then(|| cell.first().setup.context.to_string().into()));
        cells.push(quality_cell(cell.first().quality));
        cells.extend(cell.0.iter().map(outcome_cell));
        cells
    };
    let mut columns = vec![Column::words("quant")];
    columns.extend(context.is_none().then(|| Column::figures("context")));
    let keys = columns.len();
    columns.push(Column::words("quality"));
    columns.extend(table.rows[0][0].0.iter().map(|it| Column::words(it.setup.machine.rig.name())));
    let shown =
        table.cells().filter(|cell| context.is_none_or(|it| cell.first().setup.context == it));
    Table::new(columns, shown.map(row).collect(), keys)
}

/// The weights, and the total at each context. For one rig, also the longest context that fits.
pub(super) fn memory(table: &EngineTable, unit: Unit) -> Table {
    let shows_longest =
        table.cells().any(|it| it.0.len() == 1 && words::longest_context(it.first()).is_some());
    let row = |row: &Vec<TableCell>| {
        let first = row[0].first();
        let weights =
            marked(unit.figure(first.footprint.weights()), first.basis().weights == Basis::Assumed);
        let totals = row
            .iter()
            .map(TableCell::first)
            .map(|it| marked(unit.figure(it.total()), it.basis().is_guess()));
        let mut cells = vec![quant(&row[0]), weights.into()];
        cells.extend(totals.map(Cell::from));
        cells.extend(shows_longest.then(|| or_dash(words::longest_context(first))));
        cells
    };
    let mut columns = vec![Column::words(unit.symbol()), Column::figures("weights")];
    columns.extend(contexts(table, "total").map(Column::figures));
    columns.extend(shows_longest.then(|| Column::figures("fits up to")));
    Table::new(columns, table.rows.iter().map(row).collect(), 1)
}

/// What happens on a rig, and at how many tokens a second: `fits 120`, `offload 2.2`, `no`.
fn outcome_cell(finding: &Finding) -> Cell {
    let words: Vec<_> =
        [finding.verdict().to_string()].into_iter().chain(words::speed(&finding.outcome)).collect();
    Cell::of_verdict(finding.verdict(), words.join(" "))
}
