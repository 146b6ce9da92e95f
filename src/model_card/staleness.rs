//! How the text of a stored block differs from a fresh one.

use strum::VariantArray;

use super::format_1;
use super::marker::TableFormat;
use super::rig_cell::RigCell;
use super::table::{self, METHOD};
use crate::engine::Engine;
use crate::report::view::{ASSUMED, ASSUMED_LEGEND};
use crate::units::Tokens;

/// A figure may drift this far before the table is stale.
const TOLERANCE: f64 = 0.02;
const WARNING: &str = "**Warning:**";
/// A message quotes this many words of a sentence that differs.
const WORDS_QUOTED: usize = 6;

type Words = Vec<String>;

/// A block's text, however a formatter has padded, wrapped or escaped it.
#[derive(Default)]
pub(crate) struct BlockText {
    tables: Vec<StoredTable>,
    /// Everything outside the tables, with single spaces.
    prose: String,
}

struct StoredTable {
    header: Words,
    rows: Vec<Words>,
}

/// How a stored block is held against a fresh one.
#[derive(Clone, Copy)]
pub(crate) struct Comparison<'a> {
    pub format: TableFormat,
    /// Under the release that wrote it, the whole block counts. Another's figures and sentences may differ.
    pub is_same_release: bool,
    /// The rigs, as that release called them. They are the last columns.
    pub rigs: &'a [String],
    /// Whether a rig holds a row at a context.
    pub holds: &'a dyn Fn(CellPlace, Tokens) -> bool,
}

/// The numbers of a fresh table, of its row, and of a rig.
#[derive(Clone, Copy)]
pub(crate) struct CellPlace {
    pub table: usize,
    pub row: usize,
    pub rig: usize,
}

impl BlockText {
    pub(crate) fn parse(markdown: &str) -> Self {
        let (mut body, mut words, mut is_in_table) = (Self::default(), Vec::new(), false);
        for line in markdown.lines() {
            let line = line.trim().replace("\\|", "/").replace('\\', "");
            let cells: Words =
                line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect();
            let is_row = cells.len() > 1;
            let is_rule = line.chars().all(|c| "|-: ".contains(c));
            match body.tables.last_mut() {
                _ if !is_row => {
                    let text = line.trim_start_matches('>');
                    words.extend(text.split_whitespace().map(str::to_owned));
                }
                _ if is_rule => {}
                Some(table) if is_in_table => table.rows.push(cells),
                _ => body.tables.push(StoredTable { header: cells, rows: Vec::new() }),
            }
            is_in_table = is_row;
        }
        Self { prose: words.join(" "), ..body }
    }

    /// The engines that the sentences under the tables name, in order.
    pub(super) fn engines(&self) -> Vec<Option<Engine>> {
        let named = |sentence: &str| {
            let starts = |engine: &Engine| sentence.starts_with(&format!("{engine} "));
            Engine::VARIANTS.iter().copied().find(starts)
        };
        self.prose.split(METHOD).skip(1).map(named).collect()
    }

    /// The first cell of every row of each table.
    pub(super) fn quants(&self) -> Vec<Vec<&str>> {
        self.tables.iter().map(|it| it.rows.iter().map(|row| &*row[0]).collect()).collect()
    }

    /// Each way in which this stored text is out of date.
    pub(crate) fn differences(&self, fresh: &Self, how: Comparison) -> Vec<String> {
        if self.tables.len() != fresh.tables.len() {
            let asked = crate::text::counted(fresh.tables.len() as u64, "table");
            return vec![format!("its marker asks for {asked}, and it has {}", self.tables.len())];
        }
        let tables = self.tables.iter().zip(&fresh.tables).enumerate();
        let mut found: Vec<_> =
            tables.flat_map(|(at, (old, new))| old.differences(new, at, how)).collect();
        if !how.is_same_release {
            for (old, new) in self.engines().into_iter().zip(fresh.engines()) {
                if let (Some(old), Some(new)) = (old, new)
                    && old != new
                {
                    found.push(format!("the card says {old}, and the figures are {new}'s"));
                }
            }
        } else if found.is_empty() {
            // The legend follows from the rows, so it is mentioned only if they are right.
            found.extend(self.prose_difference(fresh));
        }
        found
    }

    fn prose_difference(&self, fresh: &Self) -> Option<String> {
        // A checkout of LFS pointers may have to assume what the writer could read. That draws a
        // warning of its own, and does not make the table stale.
        let before_warnings = fresh.prose.split(WARNING).next().unwrap_or_default();
        let without_assumptions = before_warnings.replace(&format!(" {ASSUMED_LEGEND}"), "");
        if self.prose == fresh.prose || self.prose == without_assumptions.trim_end() {
            return None;
        }
        let shared = self.prose.split(' ').zip(fresh.prose.split(' ')).take_while(|(a, b)| a == b);
        let shared = shared.count();
        let quoted = |prose: &str| {
            let words: Vec<_> = prose.split_whitespace().skip(shared).take(WORDS_QUOTED).collect();
            if words.is_empty() { "nothing".into() } else { format!("\"{}\"", words.join(" ")) }
        };
        let (says, should) = (quoted(&self.prose), quoted(&fresh.prose));
        Some(format!("its text says {says} where it should say {should}"))
    }
}

impl StoredTable {
    fn differences(&self, fresh: &Self, table: usize, how: Comparison) -> Vec<String> {
        let keys = match how.format {
            TableFormat::One => format_1::KEY_COLUMNS,
            TableFormat::Two => table::KEY_COLUMNS,
        };
        let name =
            |row: &Words| row[..keys].iter().map(|it| label(it)).collect::<Vec<_>>().join(" at ");
        let first_rig = fresh.header.len().saturating_sub(how.rigs.len());
        let mut found = self.header_differences(fresh, first_rig, how);
        for new in
            fresh.rows.iter().filter(|new| self.rows.iter().all(|old| name(old) != name(new)))
        {
            found.push(format!("the row for {} is missing", name(new)));
        }
        for old in &self.rows {
            let Some(row) = fresh.rows.iter().position(|new| name(old) == name(new)) else {
                found
                    .push(format!("the row for {} is not one that the marker asks for", name(old)));
                continue;
            };
            let new = &fresh.rows[row];
            for column in 0..old.len().max(new.len()) {
                let (was, is) = (cell(old, column), cell(new, column));
                let agrees = match (column.checked_sub(first_rig), how.format) {
                    _ if was == is => true,
                    (Some(_), TableFormat::One) => false,
                    (Some(rig), TableFormat::Two) => {
                        let holds = |context| (how.holds)(CellPlace { table, row, rig }, context);
                        let cells = RigCell::parse(was).zip(RigCell::parse(is));
                        cells.is_some_and(|(was, is)| was.agrees_with(&is, holds))
                    }
                    // The row's link leads to another file, or to one that is gone.
                    (None, _) if column < keys => false,
                    (None, TableFormat::Two) if column == table::QUALITY_COLUMN => false,
                    (None, _) => !how.is_same_release || is_close(was, is),
                };
                if !agrees {
                    let (row, heading) = (name(new), cell(&fresh.header, column));
                    found.push(format!(
                        "{row}, under {heading}: the card says {was}, and it is {is}"
                    ));
                }
            }
        }
        found
    }

    fn header_differences(&self, fresh: &Self, first_rig: usize, how: Comparison) -> Vec<String> {
        let mut found = Vec::new();
        for column in 0..self.header.len().max(fresh.header.len()) {
            let (was, is) = (cell(&self.header, column), cell(&fresh.header, column));
            let is_excused = match column.checked_sub(first_rig) {
                _ if how.is_same_release => false,
                // The catalog may have renamed the GPU since.
                Some(rig) => cell(how.rigs, rig) == was,
                None => how.format == TableFormat::One || column <= table::QUALITY_COLUMN,
            };
            if was != is && !is_excused {
                found.push(format!("a column is headed {was}, and it is about {is}"));
            }
        }
        found
    }
}

/// A cell's text without its link.
fn label(cell: &str) -> &str {
    cell.strip_prefix('[').and_then(|it| it.rsplit_once("](")).map_or(cell, |(label, _)| label)
}

fn cell(row: &[String], column: usize) -> &str {
    row.get(column).map_or("nothing", String::as_str)
}

fn is_close(stored: &str, fresh: &str) -> bool {
    let number = |cell: &str| cell.trim_start_matches(ASSUMED).replace(',', "").parse::<f64>().ok();
    match (number(stored), number(fresh)) {
        (Some(stored), Some(fresh)) => (stored - fresh).abs() <= TOLERANCE * fresh,
        _ => false,
    }
}
