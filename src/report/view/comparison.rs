//! Several models side by side: a row for each, which is the choice that it would get alone.

use serde::Serialize;

use super::speeds::{SetupCells, SpeedColumns};
use super::{ASSUMED_LEGEND, marked, or_dash, quality_cell, small_print, verdict_legend};
use crate::advice::comparison::SideBySide;
use crate::advice::{EngineTable, RigAdvice, Sizing};
use crate::caveat::Caveats;
use crate::placement::Verdict;
use crate::planner::Finding;
use crate::report::document::{Block, Cell, Column, Document, Item, Table};
use crate::report::json::Comparison;
use crate::report::{Row, Unit, View, words};

impl View for SideBySide {
    const ROWS: &str = "reports";

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn json(&self) -> impl Serialize {
        Comparison::from(self)
    }

    fn rows(&self) -> Vec<Row> {
        self.sizings.iter().flat_map(View::rows).collect()
    }

    fn document(&self, unit: Unit) -> Document {
        if let Some(together) = &self.together {
            return together.document(unit);
        }
        let machines = &self.sizings[0].machines;
        let advice = || self.sizings.iter().flat_map(Sizing::advice);
        let chosen = || advice().filter_map(|it| Some(&it.choice.as_ref()?.finding));
        let (speeds, setups) =
            (&SpeedColumns::of(chosen()).with_context(), &SetupCells::of(chosen()));
        let mut columns = vec![Column::words("model"), Column::figures("size")];
        if machines.len() == 1 {
            columns.extend([
                Column::words("quant"),
                Column::words("quality"),
                Column::figures(unit.symbol()),
            ]);
        }
        columns.extend(machines.iter().map(|machine| Column::words(machine.rig.name())));
        let mut legend = if machines.len() == 1 {
            columns.extend(speeds.columns());
            speeds.legend(None)
        } else {
            setups.legend()
        };

        let rows = self
            .sizings
            .iter()
            .flat_map(|it| it.tables.iter().map(move |table| row(it, table, speeds, setups, unit)));

        legend.extend(verdict_legend(chosen()));
        legend
            .extend(advice().any(|it| shown(it).basis().is_guess()).then(|| ASSUMED_LEGEND.into()));
        if advice().any(|it| it.choice.is_some() && it.as_asked().is_none()) {
            legend.push(
                "*: what was asked for cannot be had, and this is the nearest that runs.".into(),
            );
        }
        legend.extend(
            (machines.len() == 1 && self.sizings.len() > 1)
                .then(|| "To run them at once, add --together.".into()),
        );
        let mut document = vec![
            Block::Headline(words::comparison_headline(self)),
            Block::Table(Table::new(columns, rows.collect(), 1)),
            Block::Note(legend.join(" ")),
        ];
        let commands: Vec<_> = self.sizings.iter().flat_map(|it| commands(it, unit)).collect();
        if machines.len() == 1 && !commands.is_empty() {
            document.extend([Block::Heading("To start them".into()), Block::Items(commands)]);
            if advice().any(|it| !shown(it).outcome.notes.is_empty()) {
                let more = "Ask about one model for the notes on its command, such as how to make a file that it names.";
                document.push(Block::Text(more.into()));
            }
        }
        document.push(small_print(&self.caveats, machines.iter().map(|it| &**it), unit));
        document
    }
}

/// The choice, or else the usual cell.
fn shown(advice: &RigAdvice) -> &Finding {
    advice.choice.as_ref().map_or(&advice.usual, |way| &way.finding)
}

fn row(
    sizing: &Sizing,
    table: &EngineTable,
    speeds: &SpeedColumns,
    setups: &SetupCells,
    unit: Unit,
) -> Vec<Cell> {
    let mark =
        |it: &RigAdvice| if it.choice.is_some() && it.as_asked().is_none() { "*" } else { "" };
    let verdict = |it: Verdict| Cell::of_verdict(it, it.to_string());
    let mut cells =
        vec![words::model(&sizing.model).into(), words::parameters(sizing.model.parameters).into()];
    // An offload that nobody would advise is no choice, and is only in the model's own table.
    if let [advice] = &table.advice[..] {
        let it = shown(advice);
        cells.extend([
            format!("{}{}", it.setup.quant, mark(advice)).into(),
            quality_cell(it.quality),
            marked(unit.figure(it.total()), it.basis().is_guess()).into(),
            verdict(advice.choice.as_ref().map_or(Verdict::No, |_| it.verdict())),
        ]);
        let mut figures = speeds.cells(it);
        if advice.choice.is_none() {
            figures[1..].fill_with(|| or_dash(None));
        }
        cells.extend(figures);
    } else {
        let cell = |it: &RigAdvice| match &it.choice {
            Some(way) => setups.cell(&way.finding, mark(it), true),
            None => verdict(Verdict::No),
        };
        cells.extend(table.advice.iter().map(cell));
    }
    cells
}

fn commands(sizing: &Sizing, unit: Unit) -> impl Iterator<Item = Item> {
    sizing.advice().filter_map(move |advice| {
        let it = &advice.choice.as_ref()?.finding;
        let text = words::work(it)
            + &words::differences(it, &advice.usual.setup)
            + &words::in_ram(it, unit);
        let item = Item::new(words::model(&sizing.model), words::sentence(&text));
        Some(Item { command: Some(it.outcome.command.clone()?), ..item })
    })
}
