//! The answer of `rules`: each rule's figure beside this program's, then its parts and its flaw.

use serde::Serialize;

use super::{ASSUMED_LEGEND, marked, or_dash, title};
use crate::caveat::Caveats;
use crate::report::document::{Block, Column, Document, Item, Table};
use crate::report::{Unit, View};
use crate::rules::{Figure, RulesReport, Task};
use crate::text;
use crate::units::Bytes;

impl View for RulesReport {
    const ROWS: &str = "rules";

    fn json(&self) -> impl Serialize {
        self
    }

    fn caveats(&self) -> &Caveats {
        &self.warnings
    }

    fn document(&self, unit: Unit) -> Document {
        let mut document = vec![title(&self.model)];
        for figures in self.rules.chunk_by(|a, b| (&a.quant, a.context) == (&b.quant, b.context)) {
            let first = &figures[0];
            let mut figures: Vec<_> = figures.iter().collect();
            let order = [Task::Inference, Task::Training, Task::Lora];
            figures.sort_by_key(|figure| order.iter().position(|task| *task == figure.task));
            let table = comparison(&figures, unit);
            let legend = figures
                .iter()
                .any(|it| it.own_is_assumed)
                .then(|| Block::Note(ASSUMED_LEGEND.into()));
            let (Figure { quant, context, .. }, batch) =
                (first, text::counted(first.batch, "sequence"));
            let setting = format!("Rules of thumb · {quant} · {context} tokens · {batch}");
            document.extend([Block::Heading(setting), Block::Table(table)]);
            document.extend(legend);
            for of_task in figures.chunk_by(|a, b| a.task == b.task) {
                let own = of_task[0]
                    .own_setup
                    .as_ref()
                    .map(|setup| format!(" (vram-fit's figure is for {setup})"));
                let (task, own) = (of_task[0].task, own.unwrap_or_default());
                document.push(Block::Heading(format!("Why they differ: {task}{own}")));
                document.push(Block::Items(
                    of_task.iter().map(|figure| explanation(figure, unit)).collect(),
                ));
            }
        }
        document.extend([
            Block::Heading("accelerate's table".into()),
            Block::Table(accelerate(self, unit)),
        ]);
        let credit = |it: &Figure| (it.rule as u8, Item::new(it.rule.to_string(), it.credit));
        let mut credits: Vec<_> = self.rules.iter().map(credit).collect();
        credits.sort_by_key(|(order, _)| *order);
        credits.dedup_by_key(|(order, _)| *order);
        document.extend([
            Block::Heading("The rules are from".into()),
            Block::Items(credits.into_iter().map(|(_, item)| item).collect()),
        ]);
        document
    }
}

fn comparison(figures: &[&Figure], unit: Unit) -> Table {
    let own = [
        Column::words("task"),
        Column::words("rule"),
        Column::figures(unit.symbol()),
        Column::figures("vram-fit"),
        Column::figures("ratio"),
    ];
    let rigs = figures[0].fits.iter().map(|fit| Column::figures(&fit.gpu));
    let row = |figure: &&Figure| {
        let ratio = |own: Bytes| format!("{:.2}", figure.total_bytes.as_f64() / own.as_f64());
        let own = [
            figure.task.to_string().into(),
            figure.rule.to_string().into(),
            unit.figure(figure.total_bytes).into(),
            or_dash(figure.own_bytes.map(|own| marked(unit.figure(own), figure.own_is_assumed))),
            or_dash(figure.own_bytes.map(ratio)),
        ];
        let counts = figure.fits.iter().map(|it| Some(text::counted(it.cards_needed?, "GPU")));
        own.into_iter().chain(counts.map(or_dash)).collect()
    };
    Table::new(own.into_iter().chain(rigs).collect(), figures.iter().map(row).collect(), 2)
}

fn explanation(figure: &Figure, unit: Unit) -> Item {
    let part = |(name, bytes): &(&str, _)| format!("{name} {}", unit.figure(*bytes));
    let parts: Vec<_> = figure.parts.iter().map(part).collect();
    let each = if figure.rule.is_per_gpu() { ", on each GPU" } else { "" };
    Item::new(
        figure.rule.to_string(),
        format!("{}{each}: {}", parts.join(" + "), figure.difference),
    )
}

fn accelerate(report: &RulesReport, unit: Unit) -> Table {
    let rows = report.accelerate.iter().map(|row| {
        let sizes = [row.largest_layer_bytes, row.total_bytes, row.training_bytes]
            .map(|size| unit.figure(size).into());
        [row.dtype.into()].into_iter().chain(sizes).collect()
    });
    let sizes = ["largest layer", "total", "training with Adam"].map(Column::figures);
    Table::new([Column::words(unit.symbol())].into_iter().chain(sizes).collect(), rows.collect(), 1)
}
