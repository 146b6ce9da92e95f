//! Files that are numbered as parts of one whole: `model-00001-of-00004.safetensors`.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::limits;

/// Files that hold one copy of some weights between them.
#[derive(Clone, Debug)]
pub(super) struct FileSet {
    /// The path without the shard's numbers and the extension.
    pub stem: String,
    pub files: Vec<String>,
    /// A shard that the names call for and the listing lacks.
    pub missing: Option<String>,
}

/// Groups the paths with this extension by their `-00001-of-00004`.
pub(super) fn file_sets<'a>(paths: impl Iterator<Item = &'a str>, extension: &str) -> Vec<FileSet> {
    let mut grouped: BTreeMap<_, BTreeMap<u64, &str>> = BTreeMap::new();
    for (path, name) in paths.filter_map(|path| Some((path, path.strip_suffix(extension)?))) {
        let (stem, number, total) = shard_of(name).unwrap_or((name.to_owned(), 1, 1));
        let is_single = stem == name;
        grouped.entry((stem, !is_single, total)).or_default().insert(number, path);
    }
    let sets = grouped.into_iter().map(|((stem, _, total), shards)| {
        let absent = (1..=total).find(|number| !shards.contains_key(number));
        let missing =
            absent.zip(shards.values().next()).map(|(number, path)| renumbered(path, number));
        FileSet { stem, files: shards.into_values().map(str::to_owned).collect(), missing }
    });
    sets.collect()
}

/// A shard's stem, its number, and the number of shards.
pub(super) fn shard_of(name: &str) -> Option<(String, u64, u64)> {
    let (before, after) = name.rsplit_once("-of-")?;
    let (stem, number) = before.rsplit_once(['-', '_'])?;
    let variant = after.trim_start_matches(|c: char| c.is_ascii_digit());
    let total = after[..after.len() - variant.len()].parse().ok()?;
    let set = format!("{}{variant}", stem.trim_end_matches(".safetensors"));
    Some((set, number.parse().ok()?, total))
}

fn renumbered(path: &str, number: u64) -> String {
    let (before, after) = path.rsplit_once("-of-").unwrap_or((path, ""));
    let stem = before.trim_end_matches(|c: char| c.is_ascii_digit());
    format!("{stem}{number:0width$}-of-{after}", width = before.len() - stem.len())
}

impl FileSet {
    pub(super) fn complete(&self) -> Result<&[String]> {
        match &self.missing {
            Some(shard) => Err(missing_shard(shard)),
            None => within_limit(&self.files),
        }
    }
}

pub(super) fn within_limit(files: &[String]) -> Result<&[String]> {
    match files.get(limits::SHARDS) {
        Some(file) => Err(Error::broken(
            file,
            format_args!("the model is past the limit of {} shards", limits::SHARDS),
        )),
        None => Ok(files),
    }
}

pub(super) fn missing_shard(shard: &str) -> Error {
    Error::broken(shard, "this shard is missing")
        .with_hint("finish the download or upload, since the rest cannot give the size")
}
