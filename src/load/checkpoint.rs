//! Which weight files are the model, as transformers would load it, and their records.

use std::collections::BTreeMap;

use futures_util::future::join;

use super::reader::{Reader, Record};
use crate::caveat::Caveats;
use crate::error::{Error, Result};
use crate::format::safetensors;
use crate::limits;
use crate::model::Weights;
use crate::source::Listing;
use crate::units::Bytes;

const SAFETENSORS: &str = ".safetensors";
const PICKLES: [&str; 2] = [".bin", ".pth"];
/// The names that libraries save a whole model under, the preferred first.
const USUAL_STEMS: [&str; 5] =
    ["model", "diffusion_pytorch_model", "pytorch_model", "consolidated", "open_clip_model"];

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

fn shard_of(name: &str) -> Option<(String, u64, u64)> {
    let (before, after) = name.rsplit_once("-of-")?;
    let (stem, number) = before.rsplit_once(['-', '_'])?;
    let variant = after.trim_start_matches(|c: char| c.is_ascii_digit());
    let total = after[..after.len() - variant.len()].parse().ok()?;
    Some((format!("{}{variant}", stem.trim_end_matches(SAFETENSORS)), number.parse().ok()?, total))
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

    /// Lower for a name that a library would load first: usual stems, then their variants.
    fn preference(&self) -> Option<(usize, bool)> {
        let name = self.stem.rsplit('/').next()?;
        let (stem, variant) = name.split_once('.').map_or((name, false), |(stem, _)| (stem, true));
        Some((USUAL_STEMS.iter().position(|usual| *usual == stem)?, variant))
    }
}

/// The weights directly inside `folder`, which is empty or ends in a slash.
pub(super) async fn read(
    reader: &Reader<'_>,
    folder: &str,
    caveats: &mut Caveats,
) -> Result<Weights> {
    for extension in [SAFETENSORS].into_iter().chain(PICKLES) {
        let files = choose(reader, folder, extension, caveats).await?;
        if !files.is_empty() {
            return records(reader, &files).await;
        }
    }
    Ok(Weights::Absent)
}

pub(super) async fn records(reader: &Reader<'_>, files: &[String]) -> Result<Weights> {
    if files.iter().all(|file| file.ends_with(SAFETENSORS)) {
        let tensors =
            |record| if let Record::Tensors(entries) = record { Some(entries) } else { None };
        let headers: Option<Vec<_>> =
            reader.safetensors(files).await?.into_iter().map(tensors).collect();
        if let Some(headers) = headers {
            return Ok(Weights::Headers(safetensors::merge(headers.into_iter().flatten())));
        }
    }
    Ok(Weights::SizeOnly(reader.total_size(files).await?))
}

async fn choose(
    reader: &Reader<'_>,
    folder: &str,
    extension: &str,
    caveats: &mut Caveats,
) -> Result<Vec<String>> {
    let listing = reader.listing();
    let here = || {
        listing
            .files
            .keys()
            .filter(|path| path.strip_prefix(folder).is_some_and(|name| !name.contains('/')))
    };
    let sets = file_sets(
        here().map(String::as_str).filter(|path| !path.contains("adapter_model")),
        extension,
    );
    let (mut usual, others): (Vec<_>, Vec<_>) =
        sets.into_iter().partition(|set| set.preference().is_some());
    usual.sort_by_key(|set| (set.preference(), set.missing.is_some()));
    let index = USUAL_STEMS
        .iter()
        .map(|stem| format!("{folder}{stem}{extension}.index.json"))
        .find(|path| listing.has(path));

    let best = usual.first();
    let is_single = best.is_some_and(|set| set.files == [format!("{folder}model{extension}")]);
    let rivals =
        usual.iter().filter(|set| set.preference() == best.and_then(FileSet::preference)).count();
    let is_plain =
        best.is_some_and(|set| set.missing.is_none()) && rivals == 1 && others.is_empty();
    // An index that would only repeat the names costs two more round trips and megabytes.
    if let Some(index) =
        index.filter(|_| !is_single && !is_plain && (best.is_some() || !others.is_empty()))
    {
        let likely = best
            .filter(|_| extension == SAFETENSORS)
            .and_then(|set| set.complete().ok())
            .unwrap_or_default();
        let (named, _) = join(reader.index(&index), reader.safetensors(likely)).await;
        let named: Vec<_> = named?.iter().map(|name| format!("{folder}{name}")).collect();
        match named.iter().find(|shard| !listing.has(shard)) {
            None if !named.is_empty() => return within_limit(&named).map(<[_]>::to_vec),
            None => {}
            Some(shard) if named.iter().any(|shard| listing.has(shard)) && likely.is_empty() => {
                return Err(missing_shard(shard));
            }
            Some(shard) => caveats.note(
                "stale-index",
                format_args!(
                    "{index} names {shard}, which is absent; the files that are there were read"
                ),
            ),
        }
    }
    let by_size = || largest(listing, &others, caveats).filter(|_| extension == SAFETENSORS);
    let chosen = if extension == SAFETENSORS { best.or_else(by_size) } else { best };
    chosen.map_or(Ok(Vec::new()), |set| set.complete().map(<[_]>::to_vec))
}

fn largest<'a>(
    listing: &Listing,
    sets: &'a [FileSet],
    caveats: &mut Caveats,
) -> Option<&'a FileSet> {
    let size = |set: &&FileSet| {
        set.files
            .iter()
            .filter_map(|file| listing.files.get(file))
            .map(|&size| Bytes::new(size))
            .sum::<Bytes>()
    };
    let chosen = sets.iter().max_by_key(size)?;
    if sets.len() > 1 {
        let count = sets.len();
        caveats.weights_assumed(format_args!(
            "nothing says which of {count} checkpoints is the model, so the largest, {}, was read",
            chosen.stem
        ));
    }
    Some(chosen)
}

fn within_limit(files: &[String]) -> Result<&[String]> {
    match files.get(limits::SHARDS) {
        Some(file) => Err(Error::broken(
            file,
            format_args!("the model is past the limit of {} shards", limits::SHARDS),
        )),
        None => Ok(files),
    }
}

fn missing_shard(shard: &str) -> Error {
    Error::broken(shard, "this shard is missing")
        .with_hint("finish the download or upload, since the rest cannot give the size")
}
