//! What a block's start marker records: enough to make the same tables again, in any later release.

use std::fmt::Display;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::format_1;
use super::staleness::BlockText;
use crate::advice::{Sizing, TableCell};
use crate::engine::ENGINE;
use crate::hardware::options::GPU;
use crate::options::Options;
use crate::options::workload::{BATCH, CONTEXT, QUANT};
use crate::planner::policy::USUAL_CONTEXT;
use crate::report::{UNITS, Unit};
use crate::units::Tokens;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The layout of a block's tables. Every later release reads these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TableFormat {
    One = 1,
    Two = 2,
}

#[derive(Clone, Debug)]
pub(crate) struct Marker {
    pub format: TableFormat,
    /// The release that wrote it.
    version: String,
    pub options: Options,
    /// If there are several engines, the options in which their tables differ.
    tables: Vec<Options>,
    /// The file or subfolder that was sized, from the card's folder, if not that folder itself.
    pub path: Option<String>,
}

/// Why a marker cannot be used.
#[derive(Debug)]
pub(crate) enum Unreadable {
    /// Only a later release may judge or replace the block.
    OtherFormat(String),
    Damaged(String),
}

#[derive(Serialize, Deserialize)]
struct Json {
    format: u64,
    version: String,
    options: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tables: Vec<Map<String, Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

impl Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::OtherFormat(format) => {
                write!(f, "the block has format {format}, which needs a later vram-fit")
            }
            Self::Damaged(cause) => write!(f, "the marker cannot be read ({cause})"),
        }
    }
}

impl Marker {
    pub(crate) fn parse(text: &str) -> Result<Self, Unreadable> {
        let damaged = |cause: &dyn Display| Unreadable::Damaged(cause.to_string());
        let json: Value = serde_json::from_str(text).map_err(|cause| damaged(&cause))?;
        // Another format may have other fields, so this is asked before they are read.
        let format = match json.get("format") {
            Some(number) if *number == TableFormat::One as u64 => TableFormat::One,
            Some(number) if *number != TableFormat::Two as u64 => {
                return Err(Unreadable::OtherFormat(number.to_string()));
            }
            _ => TableFormat::Two,
        };
        let json: Json = serde_json::from_value(json).map_err(|cause| damaged(&cause))?;
        if json.path.as_deref().is_some_and(|path| !stays_inside(path)) {
            return Err(damaged(&"its path leaves the card's folder"));
        }
        let options = |map| from_json(map).ok_or_else(|| damaged(&"an option is not text"));
        Ok(Self {
            version: json.version,
            options: options(json.options)?,
            tables: json.tables.into_iter().map(options).collect::<Result<_, _>>()?,
            path: json.path,
            format,
        })
    }

    /// One line of JSON, in which no value can close the comment around it.
    pub(crate) fn to_json(&self) -> String {
        let json = Json {
            format: self.format as u64,
            version: VERSION.into(),
            options: to_json(&self.options),
            tables: self.tables.iter().map(to_json).collect(),
            path: self.path.clone(),
        };
        serde_json::json!(json).to_string().replace('<', "\\u003c").replace('>', "\\u003e")
    }

    pub(super) fn is_of_this_version(&self) -> bool {
        self.version == VERSION && self.format == TableFormat::Two
    }

    pub(crate) fn asking(options: Options, tables: Vec<Options>, path: Option<String>) -> Self {
        Self { version: VERSION.into(), options, tables, path, format: TableFormat::Two }
    }

    pub(super) fn remove(&mut self, names: &[&str]) {
        for options in self.tables.iter_mut().chain([&mut self.options]) {
            names.iter().for_each(|name| options.remove(name));
        }
    }

    /// Records `options` and all that the defaults chose for `sizings`, so that a later release
    /// with other defaults checks the same tables.
    pub(super) fn pinning(
        mut options: Options,
        sizings: &[Sizing],
        unit: Unit,
        path: Option<String>,
    ) -> Self {
        let quants = |cells: Vec<&TableCell>| {
            distinct(cells.iter().map(|it| it.first().setup.quant.to_string()))
        };
        let mut tables = Vec::new();
        for own in sizings.iter().flat_map(|sizing| &sizing.tables) {
            let mut table = Options::from_iter([(ENGINE.name(), own.engine.id())]);
            table.set(QUANT.name(), quants(own.cells().collect()));
            overlay(&mut table, &own.rows[0][0].first().profile.pinned);
            tables.push(table);
        }
        let cells = || sizings.iter().flat_map(Sizing::cells);
        if let Some(cell) = cells().next() {
            let rigs: Vec<_> = cell.0.iter().map(|it| it.setup.machine.rig.name()).collect();
            options.set(GPU.name(), rigs.join(","));
            options.set(BATCH.name(), cell.first().setup.users);
        }
        options.set(QUANT.name(), quants(cells().collect()));
        let contexts = || cells().map(|it| it.first().setup.context);
        let pinned = if options.has(&CONTEXT) {
            // What a rig takes is given at the shortest context, which must therefore be one that can run.
            let limit = sizings.first().and_then(|it| it.model.max_context);
            limit
                .filter(|&limit| contexts().all(|it| it > limit))
                .into_iter()
                .chain(contexts())
                .collect()
        } else {
            // The marker records the context, so a later change of the usual one leaves the table true.
            Vec::from_iter(contexts().filter(|&it| it <= USUAL_CONTEXT).max().or(contexts().min()))
        };
        options.set(CONTEXT.name(), distinct(pinned.iter().map(Tokens::to_string)));
        options.set(UNITS.name(), <&str>::from(unit));
        if let [only] = &tables[..] {
            overlay(&mut options, only);
            tables.clear();
        }
        Self::asking(options, tables, path)
    }

    /// The options of each table, with the engine version that it is to be judged by.
    pub(super) fn options_of_each_table(&self, stored: &BlockText) -> Vec<Options> {
        let mut tables = self.tables.clone();
        if tables.is_empty() {
            tables = format_1::unrecorded_tables(&self.options, stored)
                .filter(|_| self.format == TableFormat::One)
                .unwrap_or_else(|| vec![Options::default()]);
        }
        let complete = |own: &Options| {
            let mut options = self.options.clone();
            overlay(&mut options, own);
            if self.format == TableFormat::One {
                format_1::add_unrecorded_version(&mut options);
            }
            options
        };
        tables.iter().map(complete).collect()
    }
}

fn overlay(options: &mut Options, over: &Options) {
    over.iter().for_each(|(name, value)| options.set(name, value));
}

/// The values as a list, each once.
fn distinct(values: impl Iterator<Item = String>) -> String {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept.join(", ")
}

fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|step| matches!(step, Component::Normal(_)))
}

/// In a marker a comma always separates. The space keeps `32,768` from being read as one number.
fn from_json(map: Map<String, Value>) -> Option<Options> {
    let mut options = Options::default();
    for (name, value) in &map {
        let text = value.as_str()?;
        options
            .set(name, if name == CONTEXT.name() { text.replace(',', ", ") } else { text.into() });
    }
    Some(options)
}

fn to_json(options: &Options) -> Map<String, Value> {
    let mut sorted: Vec<_> = options.iter().collect();
    sorted.sort_unstable();
    let entry = |(name, value): (&str, &str)| {
        let is_list = name == CONTEXT.name() || name == QUANT.name();
        (name.to_owned(), if is_list { value.replace(", ", ",").into() } else { value.into() })
    };
    sorted.into_iter().map(entry).collect()
}
