//! One self-contained page. Every figure is written here; its script only shows and hides.

mod chart;

use askama::Template;
use strum::VariantArray;

use self::chart::Chart;
use super::Unit;
use super::document::{Bar, Block, Document};
use super::view::fit::breakdown;
use crate::advice::{RigAdvice, Sizing, TableCell};
use crate::planner::Setup;
use crate::text::printable;
use crate::units::Bytes;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    name: String,
    about: String,
    controls: Vec<Control>,
    variants: Vec<PageBody>,
}

struct Control {
    /// The `data-` attribute that it filters by.
    key: &'static str,
    label: &'static str,
    options: Vec<String>,
    selected: usize,
}

/// The page's body in one unit.
struct PageBody {
    is_shown: bool,
    answer: String,
    chart: Option<Chart>,
    panels: Vec<Panel>,
    blocks: String,
}

/// The breakdown for one choice of the controls.
struct Panel {
    choice: Selected,
    is_shown: bool,
    blocks: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Selected {
    rig: usize,
    quant: usize,
    context: usize,
}

#[derive(Template)]
#[template(path = "blocks.html")]
struct Blocks<'a> {
    blocks: &'a [Block],
}

pub(super) fn render(
    document: impl Fn(Unit) -> Document,
    sizing: Option<&Sizing>,
    unit: Unit,
) -> String {
    let tables = sizing.iter().flat_map(|sizing| &sizing.tables);
    let rows: Vec<&[TableCell]> = tables.flat_map(|table| &table.rows).map(Vec::as_slice).collect();
    let first_choice = sizing.and_then(|sizing| first_choice(sizing, &rows)).unwrap_or_default();
    let variants = Unit::VARIANTS.iter().map(|&own| {
        let document = document(own);
        // The verdict, the ways and the command come before the chart, and the tables after it.
        let heading = document.iter().position(|block| matches!(block, Block::Heading(_)));
        let (answer, tables) = document.split_at(heading.unwrap_or(document.len()));
        PageBody {
            is_shown: own == unit,
            answer: blocks(answer),
            chart: Chart::of(&rows, own, first_choice.quant),
            panels: panels(&rows, own, first_choice),
            blocks: blocks(tables),
        }
    });
    let title = document(unit).into_iter().find_map(|block| match block {
        Block::Title(name, about) => Some((name, about)),
        _ => None,
    });
    let (name, about) = title.unwrap_or_else(|| ("vram-fit".into(), String::new()));
    let page = Page {
        name,
        about,
        controls: controls(&rows, first_choice, unit),
        variants: variants.collect(),
    };
    let page = page.render().expect("a template writes to a string");
    let lines = page.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| printable(line) + "\n").collect()
}

fn blocks(blocks: &[Block]) -> String {
    Blocks { blocks }.render().expect("a template writes to a string")
}

/// The cell nearest to the choice on the first rig that holds the model, or else on the first rig.
fn first_choice(sizing: &Sizing, rows: &[&[TableCell]]) -> Option<Selected> {
    let advice = &sizing.tables.first()?.advice;
    let is_held =
        |it: &RigAdvice| it.choice.as_ref().is_some_and(|it| it.finding.verdict().is_held());
    let rig = advice.iter().position(is_held).unwrap_or(0);
    let usual = &advice.get(rig)?.usual.setup;
    let wanted = advice[rig].choice.as_ref().map_or(usual, |it| it.setup());
    let row_of = |it: &Setup| rows.iter().position(|row| row[0].first().setup.quant == it.quant);
    let quant = row_of(wanted).or_else(|| row_of(usual))?;
    let context = rows[quant].iter().rposition(|it| it.first().setup.context <= wanted.context);
    Some(Selected { rig, quant, context: context.unwrap_or(0) })
}

fn controls(rows: &[&[TableCell]], choice: Selected, unit: Unit) -> Vec<Control> {
    let control =
        |key, label, options: Vec<String>, selected| Control { key, label, options, selected };
    let first_row = rows.first().copied().unwrap_or_default();
    let rigs = first_row.first().into_iter().flat_map(|cell| &cell.0);
    let quants = rows.iter().map(|row| row[0].first().setup.quant.to_string());
    let contexts = first_row.iter().map(|cell| cell.first().setup.context.to_string());
    let units = Unit::VARIANTS.iter().map(|unit| unit.symbol().to_owned());
    let controls = [
        control("rig", "Card", rigs.map(|fit| fit.setup.machine.rig.name()).collect(), choice.rig),
        control("quant", "Quantization", quants.collect(), choice.quant),
        control("context", "Context", contexts.collect(), choice.context),
        control("unit", "Units", units.collect(), unit as usize),
    ];
    controls.into_iter().filter(|control| !control.options.is_empty()).collect()
}

fn panels(rows: &[&[TableCell]], unit: Unit, shown: Selected) -> Vec<Panel> {
    // The document itself is the breakdown of a single cell.
    if matches!(rows, [[_]]) {
        return Vec::new();
    }
    let mut panels = Vec::new();
    for (quant, row) in rows.iter().enumerate() {
        for (context, cell) in row.iter().enumerate() {
            panels.extend(cell.0.iter().enumerate().map(|(rig, fit)| {
                let choice = Selected { rig, quant, context };
                Panel { choice, is_shown: choice == shown, blocks: blocks(&breakdown(fit, unit)) }
            }));
        }
    }
    panels
}

fn percent(bar: &Bar, size: &Bytes) -> String {
    format!("{:.2}%", 100.0 * bar.share(*size))
}
