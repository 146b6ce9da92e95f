//! How the text of a stored block differs from a fresh one.

use strum::VariantArray;

use super::table::{FIRST_VERDICT_COLUMN, KEY_COLUMNS, METHOD};
use crate::engine::Engine;
use crate::report::view::{ASSUMED, ASSUMED_LEGEND};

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

/// What is known of the release that wrote a block.
#[derive(Clone, Copy)]
pub(crate) enum Writer<'a> {
    /// This release, so the whole block counts.
    ThisVersion,
    /// Another release, whose figures and sentences may differ. It called the rigs by these names.
    OtherVersion { rigs: &'a [String] },
}

impl BlockText {
    pub(crate) fn parse(markdown: &str) -> Self {
        let (mut body, mut words, mut is_in_table) = (Self::default(), Vec::new(), false);
        for line in markdown.lines() {
            let line = line.trim().replace("\\|", "/").replace('\\', "");
            let cells: Words =
                line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect();
            let is_row = cells.len() >= KEY_COLUMNS;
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
    pub(crate) fn differences(&self, fresh: &Self, writer: Writer) -> Vec<String> {
        if self.tables.len() != fresh.tables.len() {
            let asked = crate::text::counted(fresh.tables.len() as u64, "table");
            return vec![format!("its marker asks for {asked}, and it has {}", self.tables.len())];
        }
        let tables = self.tables.iter().zip(&fresh.tables);
        let mut found: Vec<_> =
            tables.flat_map(|(old, new)| old.differences(new, writer)).collect();
        match writer {
            // The legend follows from the rows, so it is mentioned only if they are right.
            Writer::ThisVersion if found.is_empty() => found.extend(self.prose_difference(fresh)),
            Writer::ThisVersion => {}
            Writer::OtherVersion { .. } => {
                for (old, new) in self.engines().into_iter().zip(fresh.engines()) {
                    if let (Some(old), Some(new)) = (old, new)
                        && old != new
                    {
                        found.push(format!("the card says {old}, and the figures are {new}'s"));
                    }
                }
            }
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
    fn differences(&self, fresh: &Self, writer: Writer) -> Vec<String> {
        let name = |row: &Words| row[..KEY_COLUMNS].join(" at ");
        let is_same_row = |a: &Words, b: &Words| a[..KEY_COLUMNS] == b[..KEY_COLUMNS];
        let mut found = self.header_differences(fresh, writer);
        for new in &fresh.rows {
            if !self.rows.iter().any(|old| is_same_row(old, new)) {
                found.push(format!("the row for {} is missing", name(new)));
            }
        }
        for old in &self.rows {
            let Some(new) = fresh.rows.iter().find(|new| is_same_row(old, new)) else {
                found
                    .push(format!("the row for {} is not one that the marker asks for", name(old)));
                continue;
            };
            for column in KEY_COLUMNS..old.len().max(new.len()) {
                let (was, is) = (cell(old, column), cell(new, column));
                let agrees = match writer {
                    _ if column >= FIRST_VERDICT_COLUMN => was == is,
                    Writer::ThisVersion => is_close(was, is),
                    Writer::OtherVersion { .. } => true,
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

    fn header_differences(&self, fresh: &Self, writer: Writer) -> Vec<String> {
        let mut found = Vec::new();
        for column in 0..self.header.len().max(fresh.header.len()) {
            let (was, is) = (cell(&self.header, column), cell(&fresh.header, column));
            let is_excused = match (writer, column.checked_sub(FIRST_VERDICT_COLUMN)) {
                (Writer::ThisVersion, _) => false,
                (Writer::OtherVersion { .. }, None) => true,
                // The catalog may have renamed the GPU since.
                (Writer::OtherVersion { rigs }, Some(rig)) => cell(rigs, rig) == was,
            };
            if was != is && !is_excused {
                found.push(format!("a column is headed {was}, and it is about {is}"));
            }
        }
        found
    }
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
