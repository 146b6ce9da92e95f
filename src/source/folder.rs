//! Files on this machine's disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use futures_util::future::LocalBoxFuture;
use walkdir::{DirEntry, WalkDir};

use super::{Files, Listing};
use crate::error::{Error, Result};
use crate::limits;
use crate::units::Bytes;

/// Bounds the search of a folder that turns out to be a home folder or a whole disk.
const MOST_ENTRIES: usize = 100_000;

/// The files under a folder.
pub(crate) struct Folder(pub PathBuf);

impl Files for Folder {
    fn read<'a>(&'a self, path: &'a str, range: Range<u64>) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async move { read(&self.0.join(path), range) })
    }

    fn may_hold_pointers(&self) -> bool {
        true
    }
}

/// A folder itself, or the one that a file is in.
pub(crate) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    if path.is_dir() { path } else { parent.unwrap_or(Path::new(".")) }
}

/// The files in `root`, and in up to `levels` levels of folders below it. Hidden ones are left out.
pub(crate) fn list(root: &Path, levels: usize) -> Result<Listing> {
    std::fs::read_dir(root).map_err(|cause| Error::broken(root.display(), cause))?;
    let mut listing = Listing { id: root.display().to_string(), ..Listing::default() };
    let relative = |path: &Path| {
        Some(path.strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
    };
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    // Level by level, so that the bound on entries never costs a file near the top.
    let entries = (1..=levels + 1).flat_map(|depth| {
        let walk = WalkDir::new(root).follow_links(true).max_depth(depth).into_iter();
        let visible = walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry));
        visible.filter(move |entry| {
            entry.as_ref().map_or_else(walkdir::Error::depth, DirEntry::depth) == depth
        })
    });
    for entry in entries.take(MOST_ENTRIES) {
        match entry {
            Ok(entry) => {
                if let (Some(path), Ok(metadata)) = (relative(entry.path()), entry.metadata())
                    && metadata.is_file()
                {
                    listing.files.insert(path, metadata.len());
                }
            }
            // A subfolder that cannot be opened matters only if a file in it is missed later.
            Err(error) => {
                if let Some(path) = error.path()
                    && path.is_symlink()
                    && !path.exists()
                {
                    listing.dangling_links.extend(relative(path));
                }
            }
        }
    }
    listing.dangling_links.sort();
    Ok(listing)
}

pub(crate) fn read(path: &Path, range: Range<u64>) -> Result<Vec<u8>> {
    let attempt = || -> io::Result<Vec<u8>> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(range.start))?;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    attempt().map_err(|cause| Error::broken(path.display(), cause))
}

/// A small file that the user named, which may be a pipe.
pub(crate) fn read_whole(path: &Path) -> Result<Vec<u8>> {
    read_up_to(path, limits::CONFIG_FILE)
}

pub(crate) fn read_up_to(path: &Path, limit: Bytes) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit.get() + 1).read_to_end(&mut bytes));
    match read.map_err(|cause| Error::broken(path.display(), cause))? as u64 {
        size if size > limit.get() => Err(Error::broken(
            path.display(),
            format_args!("it is larger than the limit of {limit}"),
        )),
        _ => Ok(bytes),
    }
}
