//! Several models side by side: a row for each, which is the choice that it would get alone.

use serde::Serialize;

use super::{
    ASSUMED_LEGEND, marked, or_dash, outcome_cell, outcome_legend, quality_cell, small_print,
};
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
        let machines = &self.sizings[0].machines;
        let mut columns = vec![Column::words("model"), Column::figures("size")];
        if machines.len() == 1 {
            columns.extend([
                Column::words("quant"),
                Column::words("quality"),
                Column::figures("context"),
                Column::figures(unit.symbol()),
            ]);
        }
        columns.extend(machines.iter().map(|machine| Column::words(machine.rig.name())));
        let rows = self
            .sizings
            .iter()
            .flat_map(|it| it.tables.iter().map(move |table| row(it, table, unit)));

        let advice = || self.sizings.iter().flat_map(Sizing::advice);
        let mut legend = outcome_legend(advice().map(shown));
        legend.extend(
            (machines.len() == 1 && advice().any(|it| shown(it).basis().is_guess()))
                .then_some(ASSUMED_LEGEND),
        );
        if advice().any(|it| it.choice.is_some() && it.as_asked().is_none()) {
            legend.push("*: what was asked for does not run, and this is the nearest that does.");
        }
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

fn row(sizing: &Sizing, table: &EngineTable, unit: Unit) -> Vec<Cell> {
    let quant = |advice: &RigAdvice| {
        let mark = if advice.choice.is_some() && advice.as_asked().is_none() { "*" } else { "" };
        format!("{}{mark}", shown(advice).setup.quant)
    };
    // An offload that nobody would advise is still in the model's own table.
    let outcome = |advice: &RigAdvice| match &advice.choice {
        Some(way) => outcome_cell(&way.finding),
        None => Cell { text: String::new(), verdict: Some((Verdict::No, Verdict::No.to_string())) },
    };
    let mut cells =
        vec![words::model(&sizing.model).into(), words::parameters(sizing.model.parameters).into()];
    if let [advice] = &table.advice[..] {
        let it = shown(advice);
        cells.extend([
            quant(advice).into(),
            quality_cell(it.quality),
            or_dash(it.has_context().then(|| it.setup.context.to_string())),
            marked(unit.figure(it.total()), it.basis().is_guess()).into(),
            outcome(advice),
        ]);
    } else {
        let cell = |it: &RigAdvice| Cell {
            text: it.choice.as_ref().map(|_| quant(it)).unwrap_or_default(),
            ..outcome(it)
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
