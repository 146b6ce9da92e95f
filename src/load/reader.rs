//! Files to records, reading as little of each as its format allows and none of them twice.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::shards::shard_of;
use crate::error::{Error, Result};
use crate::format::json::{self, Object};
use crate::format::safetensors::{self, Entry};
use crate::format::{Parsed, gguf, lfs};
use crate::limits;
use crate::source::{Files, Listing, Observer, Progress};
use crate::units::Bytes;

/// Nine in ten safetensors headers are shorter.
const FIRST_SAFETENSORS_READ: u64 = 128 << 10;
const SHORTEST_FIRST_READ: u64 = 32 << 10;
/// One shard may hold all of a vision tower's small tensors, and so many times its share of the index.
const FULLEST_SHARD_SHARES: u64 = 16;
/// A tensor takes a third more room in a header than in the index, and shards are uneven.
const HEADER_PER_INDEX_SHARE: u64 = 2;
const LONGEST_FIRST_READ: u64 = 2 << 20;
/// A vocabulary of 150,000 tokens and its merges take about this much.
const FIRST_GGUF_READ: u64 = 8 << 20;
/// A projector, or a later split of a GGUF file, has no vocabulary.
const FIRST_SPLIT_READ: u64 = 128 << 10;
/// Bounds the memory that GGUF headers hold at once.
const CONCURRENT_GGUF_FILES: usize = 4;

/// What has been read of a repository, by path.
pub(super) type Memo = BTreeMap<String, Record>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Record {
    Text(String),
    Index(Vec<String>),
    Tensors(Arc<[Entry]>),
    Gguf(gguf::Header),
    /// An LFS pointer to a file of this size.
    Pointer(Bytes),
}

/// The uploaded files that make one GGUF model.
#[derive(Clone, Copy)]
pub(super) enum GgufParts<'a> {
    /// Each has a header of its own. A whole file is one split.
    Splits(&'a [String]),
    /// One file's bytes, cut apart.
    Pieces(&'a [String]),
}

pub(super) struct Reader<'a> {
    listing: Listing,
    files: &'a dyn Files,
    memo: RefCell<Memo>,
    has_grown: Cell<bool>,
    observer: &'a Observer,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        listing: Listing,
        files: &'a dyn Files,
        memo: Memo,
        observer: &'a Observer,
    ) -> Self {
        Self { listing, files, memo: RefCell::new(memo), has_grown: Cell::new(false), observer }
    }

    pub(super) fn listing(&self) -> &Listing {
        &self.listing
    }

    /// The memo, if anything was added to it.
    pub(super) fn into_grown_memo(self) -> Option<Memo> {
        if self.has_grown.get() { Some(self.memo.into_inner()) } else { None }
    }

    pub(super) async fn text_if_present(&self, path: &str) -> Result<Option<String>> {
        if !self.listing.has(path) {
            return Ok(None);
        }
        let read = async {
            Ok(Record::Text(crate::text::decode(&self.whole(path, limits::CONFIG_FILE).await?)))
        };
        Ok(if let Record::Text(text) = self.once(path, read).await? { Some(text) } else { None })
    }

    pub(super) async fn config_if_present(&self, path: &str) -> Result<Option<Object>> {
        let Some(text) = self.text_if_present(path).await? else { return Ok(None) };
        if lfs::pointed_size(text.as_bytes()).is_some() {
            return Err(Error::broken(path, "it is a Git LFS pointer")
                .with_hint(format_args!("run `git lfs pull -I {path}`")));
        }
        json::parse_config(&text).map(Some).map_err(|cause| Error::broken(path, cause))
    }

    /// The shards that an index names; none if the index is itself a pointer.
    pub(super) async fn index(&self, path: &str) -> Result<Vec<String>> {
        let read = async {
            let bytes = self.whole(path, limits::INDEX_FILE).await?;
            if let Some(size) = lfs::pointed_size(&bytes) {
                return Ok(Record::Pointer(Bytes::new(size)));
            }
            json::parse_index(&crate::text::decode(&bytes))
                .map(Record::Index)
                .map_err(|cause| Error::broken(path, cause))
        };
        let Record::Index(shards) = self.once(path, read).await? else { return Ok(Vec::new()) };
        Ok(shards)
    }

    /// A `Tensors` or `Pointer` record for each file, or the first failure.
    pub(super) async fn safetensors(&self, paths: &[String]) -> Result<Vec<Record>> {
        let first_read = self.first_safetensors_read(paths);
        let read = async |path: &String| {
            let pieces = slice::from_ref(path);
            self.header(pieces, first_read, safetensors::parse, |it| Record::Tensors(it.into()))
                .await
        };
        all_of(paths, self.files.concurrency(), read).await
    }

    /// Enough for a whole header, if possible, since a second read costs two more round trips. The
    /// index has a line for each tensor, so its listed size tells how long the headers are.
    fn first_safetensors_read(&self, shards: &[String]) -> u64 {
        let name = shards.first().and_then(|path| path.strip_suffix(".safetensors"));
        let Some((stem, ..)) = name.and_then(shard_of) else { return FIRST_SAFETENSORS_READ };
        let index = format!("{stem}.safetensors.index.json");
        let Ok(index_size) = self.size(&index) else { return FIRST_SAFETENSORS_READ };
        let share = index_size / shards.len() as u64;
        // Reads that run together cost memory, so shards with few tensors get a shorter one.
        let least =
            (share * FULLEST_SHARD_SHARES).clamp(SHORTEST_FIRST_READ, FIRST_SAFETENSORS_READ);
        (share * HEADER_PER_INDEX_SHARE).clamp(least, LONGEST_FIRST_READ)
    }

    /// The header of one GGUF file, whatever its name.
    pub(super) async fn gguf(&self, path: &str) -> Result<gguf::Header> {
        match self.gguf_record(&[path.to_owned()], FIRST_GGUF_READ).await? {
            Record::Gguf(header) => Ok(header),
            _ => Err(Error::broken(path, "it is a Git LFS pointer")),
        }
    }

    /// A `Gguf` or `Pointer` record.
    pub(super) async fn projector(&self, path: &str) -> Result<Record> {
        self.gguf_record(&[path.to_owned()], FIRST_SPLIT_READ).await
    }

    /// For each GGUF file, a `Gguf` or `Pointer` record of each of its splits.
    pub(super) async fn ggufs(&self, files: &[GgufParts<'_>]) -> Result<Vec<Vec<Record>>> {
        let read_file = async |parts: &GgufParts| match *parts {
            GgufParts::Pieces(pieces) => Ok(vec![self.gguf_record(pieces, FIRST_GGUF_READ).await?]),
            GgufParts::Splits(splits) => {
                let read = async |path: &String| {
                    let is_first = splits.first() == Some(path);
                    let first_read = if is_first { FIRST_GGUF_READ } else { FIRST_SPLIT_READ };
                    self.gguf_record(slice::from_ref(path), first_read).await
                };
                all_of(splits, self.files.concurrency() / CONCURRENT_GGUF_FILES, read).await
            }
        };
        all_of(files, CONCURRENT_GGUF_FILES, read_file).await
    }

    pub(super) async fn starts_with_gguf_magic(&self, path: &str) -> Result<bool> {
        Ok(self.size(path)? >= 4 && self.files.read(path, 0..4).await? == b"GGUF")
    }

    /// The true size of the files together.
    pub(super) async fn total_size(&self, paths: &[String]) -> Result<Bytes> {
        let mut total = Bytes::ZERO;
        for path in paths {
            total += self.true_size(path).await?;
        }
        Ok(total)
    }

    /// A file's true size, which for an LFS pointer is what it points to.
    pub(super) async fn true_size(&self, path: &str) -> Result<Bytes> {
        let size = self.size(path)?;
        if size == 0 || !lfs::could_be_pointer(size) || !self.files.may_hold_pointers() {
            return Ok(Bytes::new(size));
        }
        let content = self.files.read(path, 0..size).await?;
        Ok(Bytes::new(lfs::pointed_size(&content).unwrap_or(size)).min(limits::MEMORY))
    }

    /// The record from the memo, or else from `read`.
    async fn once(&self, path: &str, read: impl Future<Output = Result<Record>>) -> Result<Record> {
        if let Some(known) = self.memo.borrow().get(path) {
            return Ok(known.clone());
        }
        (self.observer)(Progress::Queued);
        let record = read.await?;
        (self.observer)(Progress::Read);
        self.memo.borrow_mut().insert(path.to_owned(), record.clone());
        self.has_grown.set(true);
        Ok(record)
    }

    async fn gguf_record(&self, pieces: &[String], first_read: u64) -> Result<Record> {
        self.header(pieces, first_read, gguf::parse, Record::Gguf).await
    }

    /// Reads more of a file until `parse` has its whole header. `pieces` make the file when they
    /// are concatenated; usually there is one.
    async fn header<T, E: Display>(
        &self,
        pieces: &[String],
        first_read: u64,
        parse: fn(&[u8], u64) -> Result<Parsed<T>, E>,
        record: fn(T) -> Record,
    ) -> Result<Record> {
        let path = pieces.first().map_or("", String::as_str);
        let read = async {
            let size = self.total_size(pieces).await?.get();
            let mut start = self.bytes(pieces, 0..first_read.min(self.size(path)?)).await?;
            if let Some(size) = lfs::pointed_size(&start) {
                return Ok(Record::Pointer(Bytes::new(size).min(limits::MEMORY)));
            }
            loop {
                let have = start.len() as u64;
                let end = match parse(&start, size).map_err(|cause| Error::broken(path, cause))? {
                    Parsed::Whole(header) => return Ok(record(header)),
                    Parsed::NeedsUpTo(end) => end.max(2 * have).min(size),
                };
                start.extend(self.bytes(pieces, have..end).await?);
                if (start.len() as u64) < end {
                    return Err(Error::broken(path, "a later piece of it is a Git LFS pointer"));
                }
            }
        };
        self.once(path, read).await
    }

    /// A range of the concatenation of `pieces`.
    async fn bytes(&self, pieces: &[String], range: Range<u64>) -> Result<Vec<u8>> {
        let (mut bytes, mut offset) = (Vec::new(), 0u64);
        for piece in pieces {
            let size = self.size(piece)?;
            let within = |at: u64| at.saturating_sub(offset).min(size);
            let own = within(range.start)..within(range.end);
            if !own.is_empty() {
                let read = self.files.read(piece, own).await?;
                bytes = if bytes.is_empty() { read } else { [bytes, read].concat() };
            }
            offset = offset.saturating_add(size);
        }
        Ok(bytes)
    }

    async fn whole(&self, path: &str, limit: Bytes) -> Result<Vec<u8>> {
        let size = self.size(path)?;
        if size > limit.get() {
            return Err(Error::broken(
                path,
                format_args!("it is larger than the limit of {limit}"),
            ));
        }
        self.bytes(&[path.to_owned()], 0..size).await
    }

    fn size(&self, path: &str) -> Result<u64> {
        let size = self.listing.files.get(path).copied();
        size.ok_or_else(|| Error::broken(path, "there is no such file"))
    }
}

/// In the order of `items`, though a slow one does not hold up the start of others.
async fn all_of<I, T>(
    items: &[I],
    at_once: usize,
    read: impl AsyncFn(&I) -> Result<T>,
) -> Result<Vec<T>> {
    let read = &read;
    let numbered = stream::iter(items.iter().enumerate())
        .map(|(at, item)| async move { Ok((at, read(item).await?)) });
    let results: Result<BTreeMap<_, _>> =
        numbered.buffer_unordered(at_once.max(1)).try_collect().await;
    Ok(results?.into_values().collect())
}
