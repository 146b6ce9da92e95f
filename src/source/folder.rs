//! Files on this machine's disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::Listing;
use crate::error::{Error, Result};
use crate::limits;

/// Pipeline components and split GGUF files lie one folder down, and nothing lies deeper.
const DEPTH: usize = 2;

/// A folder itself, or the one that a file is in.
pub(crate) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    if path.is_dir() { path } else { parent.unwrap_or(Path::new(".")) }
}

pub(crate) fn list(root: &Path, with_subfolders: bool) -> Result<Listing> {
    std::fs::read_dir(root).map_err(|cause| Error::broken(root.display(), cause))?;
    let hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(root).follow_links(true).min_depth(1).max_depth(if with_subfolders {
        DEPTH
    } else {
        1
    });
    // A dangling link or a closed subfolder matters only if a file in it is missed later.
    let files =
        walk.into_iter().filter_entry(|entry| !hidden(entry)).flatten().filter_map(|entry| {
            let size = entry.metadata().ok().filter(|metadata| metadata.is_file())?.len();
            let path = entry.path().strip_prefix(root).ok()?.to_str()?;
            Some((path.replace(std::path::MAIN_SEPARATOR, "/"), size))
        });
    Ok(Listing { id: root.display().to_string(), commit: None, files: files.collect() })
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
    let (mut bytes, limit) = (Vec::new(), limits::CONFIG_FILE);
    let read = File::open(path).and_then(|file| file.take(limit.get() + 1).read_to_end(&mut bytes));
    match read.map_err(|cause| Error::broken(path.display(), cause))? as u64 {
        size if size > limit.get() => Err(Error::broken(
            path.display(),
            format_args!("it is larger than the limit of {limit}"),
        )),
        _ => Ok(bytes),
    }
}

/// Replaces a file in one step, keeping its permissions and any link to it.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let attempt = || -> io::Result<()> {
        // Opening it proves that it may be written, and makes it if it is new.
        let permissions =
            File::options().append(true).create(true).open(path)?.metadata()?.permissions();
        let path = path.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(content)?;
        file.as_file().set_permissions(permissions)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    attempt()
        .map_err(|cause| Error::usage(format_args!("cannot write {}: {cause}", path.display())))
}
