//! The table that a card shows, in format 2. Users store it, so its columns are part of the format.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::marker::Marker;
use super::recorded::{MODEL, THIS_REPOSITORY};
use super::rig_cell::RigCell;
use crate::advice::{EngineTable, Sizing, TableCell};
use crate::caveat::{Basis, Code};
use crate::engine::options::ENGINE_VERSION;
use crate::model::Source;
use crate::options::as_flag;
use crate::options::workload::REVISION;
use crate::planner::Finding;
use crate::quant::Quant;
use crate::quant::quality::{CREDIT, Quality};
use crate::report::document::{Block, Cell, Column, Document, Table};
use crate::report::view::fit::conditions;
use crate::report::view::{ASSUMED_LEGEND, marked, quality_cell};
use crate::report::{Unit, markdown, words};
use crate::source::hub::{DEFAULT_ENDPOINT, MAIN};
use crate::units::Tokens;

/// The sentence under each table starts with these words, and goes on with the engine's name.
pub(super) const METHOD: &str = "Estimated by vram-fit for ";
/// A row is named by its quantization.
pub(super) const KEY_COLUMNS: usize = 1;
/// The size follows, and then this column. Those after it are headed by their context.
pub(super) const QUALITY_COLUMN: usize = 2;

/// Nothing else in a file's name can end a link, or lead it to another site.
const ESCAPED_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A table for each engine, and then what was assumed.
pub(super) fn render(sizings: &[Sizing], marker: &Marker, unit: Unit) -> String {
    let mut document = Document::new();
    for sizing in sizings {
        for own in &sizing.tables {
            document.push(Block::Table(table(own, unit, |it| link(sizing, marker, it))));
            document.push(Block::Text(legend(own, sizing.model.max_context, unit)));
        }
    }
    let mut firsts = sizings.iter().flat_map(Sizing::cells).map(TableCell::first);
    if firsts.clone().filter_map(|it| it.quality).any(Quality::needs_credit) {
        document.push(Block::Note(CREDIT.into()));
    }
    if firsts.any(|it| it.basis().is_guess()) {
        document.push(Block::Note(ASSUMED_LEGEND.into()));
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

/// A row for each quantization, with its total at each context and a column for each rig.
fn table(table: &EngineTable, unit: Unit, link: impl Fn(&Finding) -> Option<String>) -> Table {
    let (first_row, symbol) = (&table.rows[0], unit.symbol());
    let mut columns = vec![
        Column::words("Quant"),
        Column::figures(format!("Size ({symbol})")),
        Column::words("Quality"),
    ];
    columns.extend(first_row.iter().map(TableCell::first).map(|it| match it.has_context() {
        true => Column::figures(format!("VRAM at {}", it.setup.context)),
        false => Column::figures("VRAM"),
    }));
    columns.extend(first_row[0].0.iter().map(|it| Column::words(it.setup.machine.rig.name())));
    let row = |row: &Vec<TableCell>| {
        let first = row[0].first();
        let size =
            marked(unit.figure(first.footprint.weights()), first.basis().weights == Basis::Assumed);
        let name = Cell { link: link(first), ..first.setup.quant.to_string().into() };
        let totals = row.iter().map(|it| unit.figure(it.first().total()));
        let on_rigs = shortest(row).0.iter().map(|it| RigCell::of(it, unit).to_string());
        let figures = totals.chain(on_rigs).map(|it| marked(it, first.basis().is_guess()).into());
        [name, size.into(), quality_cell(first.quality)].into_iter().chain(figures).collect()
    };
    Table::new(columns, table.rows.iter().map(row).collect(), KEY_COLUMNS)
}

fn shortest(row: &[TableCell]) -> &TableCell {
    row.iter().min_by_key(|it| it.first().setup.context).unwrap_or(&row[0])
}

fn legend(table: &EngineTable, limit: Option<Tokens>, unit: Unit) -> String {
    let base = shortest(&table.rows[0]).first();
    let cells = table.rows.iter().flat_map(|row| &shortest(row).0).map(|it| RigCell::of(it, unit));
    let cells: Vec<_> = cells.collect();
    let at = if base.has_context() { format!(" at {}", base.setup.context) } else { String::new() };
    let settings = base.setup.settings();
    let flags = settings.iter().filter(|it| it.0 != ENGINE_VERSION.name());
    let with: Vec<_> = conditions(table.cells())
        .into_iter()
        .chain(flags.map(|(name, value)| as_flag(name, value)))
        .collect();
    let mut sentences = vec![format!(
        "{METHOD}{}, with {}, on idle GPUs unless memory was reserved.",
        table.engine.with_its_version(&base.profile.version),
        with.join(" and "),
    )];
    sentences.push(format!(
        "VRAM is the {} needed on one GPU, with the cache and the runtime.",
        unit.symbol()
    ));
    if base.has_context() {
        sentences.push("Under each GPU is the longest context that fits.".into());
    }
    if cells
        .iter()
        .any(|it| matches!(it, RigCell::Takes { cards, ram } if cards.is_some() || ram.is_some()))
    {
        sentences.push(format!(
            "Where it is not all on the GPU, the cell has what it takes{at}: that many such cards in all, or that much system RAM to offload to, which is slower."
        ));
    }
    if cells.contains(&RigCell::Tight) {
        sentences.push(format!("tight: it fits{at}, with little to spare."));
    }
    if cells.contains(&RigCell::Takes { cards: None, ram: None }) {
        sentences.push(format!("no: it does not run there{at}."));
    }
    let passed = limit.filter(|&limit| table.cells().any(|it| it.first().setup.context > limit));
    sentences
        .extend(passed.map(|limit| format!("No context runs past the model's limit of {limit}.")));
    sentences.join(" ")
}

/// The row's own file, if it has one. In the model's own card the link is relative, so that it
/// holds in a checkout, on the Hub and in a fork.
fn link(sizing: &Sizing, marker: &Marker, finding: &Finding) -> Option<String> {
    let Quant::File(index, _) = finding.setup.quant else { return None };
    let file = sizing.gguf_paths.get(index)?;
    let path = match (sizing.model.source, marker.options.text(MODEL.name())) {
        (Source::Local, _) => {
            let folder = marker.path.as_deref().and_then(|it| it.rsplit_once('/'));
            folder.map_or(file.clone(), |(folder, _)| format!("{folder}/{file}"))
        }
        (Source::Hub, None | Some(THIS_REPOSITORY)) => file.clone(),
        (Source::Hub, Some(_)) => {
            let revision = marker.options.text(REVISION.name()).unwrap_or(MAIN);
            let [id, revision, file] = [&sizing.model.id, revision, file].map(encoded);
            let revision = revision.replace('/', "%2F");
            return Some(format!("{DEFAULT_ENDPOINT}/{id}/blob/{revision}/{file}"));
        }
        _ => return None,
    };
    Some(format!("./{}", encoded(&path)))
}

fn encoded(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_A_PATH).to_string()
}
