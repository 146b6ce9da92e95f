//! A disposable store on disk of what earlier runs read. No failure here may change an answer.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::units::Bytes;

/// Some thousands of models.
const CAPACITY: Bytes = Bytes::mib(128);
const EXTENSION: &str = "vram-fit";
const UNFINISHED: &str = ".unfinished-";
/// An unfinished file of this age was left by a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);
/// Raised whenever a stored record changes its meaning.
const LAYOUT: &str = "1";

#[derive(Clone, Debug)]
pub(crate) struct Cache {
    /// `None` on an account with no home.
    folder: Option<PathBuf>,
    capacity: Bytes,
}

impl Cache {
    pub(crate) fn of_this_user() -> Self {
        let chosen = std::env::var_os("VRAM_FIT_CACHE").filter(|path| !path.is_empty());
        let usual = || Some(directories::BaseDirs::new()?.cache_dir().join("vram-fit"));
        Self { folder: chosen.map(PathBuf::from).or_else(usual), capacity: CAPACITY }
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &[&str]) -> Option<T> {
        let path = self.path(key)?;
        if fs::metadata(&path).ok()?.len() > self.capacity.get() {
            return None;
        }
        let content = fs::read(&path).ok()?;
        let (checksum, payload) = content.split_first_chunk::<32>()?;
        if *checksum != digest(key, payload) {
            return None;
        }
        // Marks the entry as recently used.
        let _ = fs::File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        serde_json::from_slice(payload).ok()
    }

    pub(crate) fn put(&self, key: &[&str], value: &impl Serialize) {
        if let (Some(folder), Some(path)) = (self.folder(), self.path(key)) {
            let _ = write(folder, &path, key, value).and_then(|()| self.prune());
        }
    }

    /// A value from [`Self::put_dated`], and its age.
    pub(crate) fn get_dated<T: DeserializeOwned>(&self, key: &[&str]) -> Option<(T, Duration)> {
        let (value, written): (T, SystemTime) = self.get(key)?;
        Some((value, written.elapsed().unwrap_or(Duration::MAX)))
    }

    /// For a value that goes out of date with no commit to show it.
    pub(crate) fn put_dated(&self, key: &[&str], value: &impl Serialize) {
        self.put(key, &(value, SystemTime::now()));
    }

    /// Removes this program's files and no others. Returns their size.
    pub(crate) fn clear(&self) -> io::Result<Bytes> {
        self.files()?.into_iter().map(Stored::remove).sum()
    }

    fn path(&self, key: &[&str]) -> Option<PathBuf> {
        let name: String =
            digest(key, &[])[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        Some(self.folder()?.join(name).with_extension(EXTENSION))
    }

    fn prune(&self) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|file| file.age);
        let mut kept = Bytes::ZERO;
        for file in files {
            kept += file.size;
            if kept > self.capacity || (file.unfinished && file.age > ABANDONED_AFTER) {
                file.remove()?;
            }
        }
        Ok(())
    }

    fn files(&self) -> io::Result<Vec<Stored>> {
        let Some(folder) = self.folder().filter(|folder| folder.is_dir()) else {
            return Ok(Vec::new());
        };
        let ours = fs::read_dir(folder)?.flatten().filter_map(|entry| {
            let (path, metadata) = (entry.path(), entry.metadata().ok()?);
            let unfinished = entry.file_name().to_str()?.starts_with(UNFINISHED);
            let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
            if !metadata.is_file() || path.extension()? != EXTENSION {
                return None;
            }
            Some(Stored { path, size: Bytes::new(metadata.len()), age, unfinished })
        });
        Ok(ours.collect())
    }
}

struct Stored {
    path: PathBuf,
    size: Bytes,
    age: Duration,
    unfinished: bool,
}

impl Stored {
    /// Gives the size that was freed, which is none if another run removed it first.
    fn remove(self) -> io::Result<Bytes> {
        match fs::remove_file(self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Bytes::ZERO),
            removed => removed.map(|()| self.size),
        }
    }
}

fn write(folder: &Path, path: &Path, key: &[&str], value: &impl Serialize) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    // Headers of gated and private models are nobody else's business.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;

    let payload = serde_json::to_vec(value)?;
    let suffix = format!(".{EXTENSION}");
    let mut file =
        tempfile::Builder::new().prefix(UNFINISHED).suffix(&suffix).tempfile_in(folder)?;
    file.write_all(&digest(key, &payload))?;
    file.write_all(&payload)?;
    file.persist(path)?;
    Ok(())
}

fn digest(key: &[&str], payload: &[u8]) -> [u8; 32] {
    let mut hash = Sha256::new();
    for part in [LAYOUT, env!("CARGO_PKG_VERSION")].iter().chain(key) {
        hash.update(part);
        hash.update([0]);
    }
    hash.chain_update(payload).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_cache_drops_the_entry_that_was_used_longest_ago() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().into()), capacity: Bytes::new(2500) };
        let value = "x".repeat(1000);
        for (key, age) in [("used", 200), ("unused", 100)] {
            cache.put(&[key], &value);
            let file = fs::File::options().write(true).open(cache.path(&[key]).unwrap()).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        cache.get::<String>(&["used"]).unwrap();
        cache.put(&["new"], &value);
        let kept = ["used", "unused", "new"].map(|key| cache.get::<String>(&[key]).is_some());
        assert_eq!(kept, [true, false, true]);
    }

    #[test]
    fn a_file_that_another_run_removed_meanwhile_is_no_error() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: Some(folder.path().into()), capacity: CAPACITY };
        cache.put(&["key"], &1);
        let listed = cache.files().unwrap().remove(0);
        cache.clear().unwrap();
        assert_eq!(listed.remove().unwrap(), Bytes::ZERO);
    }

    #[test]
    fn a_write_sweeps_up_after_a_killed_run() {
        let folder = tempfile::tempdir().unwrap();
        let leftover = folder.path().join(".unfinished-abc.vram-fit");
        let yesterday = SystemTime::now() - Duration::from_secs(86_400);
        fs::File::create(&leftover).unwrap().set_modified(yesterday).unwrap();
        Cache { folder: Some(folder.path().into()), capacity: CAPACITY }.put(&["key"], &1);
        assert!(!leftover.exists());
    }
}
