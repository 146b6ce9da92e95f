//! Files that the caller reads for us, such as those dropped on a web page.

use std::io;
use std::ops::Range;

use futures_util::future::LocalBoxFuture;

use super::{Files, Listing};
use crate::error::{Error, Result};
use crate::limits;

/// A model's files, from somewhere that this library cannot open itself.
pub trait LocalFiles {
    /// The name and size of each file. A name may have folders, separated by `/`.
    fn list(&self) -> Vec<(String, u64)>;

    /// The bytes of `range`, which lies inside the file. Only configs and headers are asked for.
    fn read<'a>(
        &'a self,
        name: &'a str,
        range: Range<u64>,
    ) -> LocalBoxFuture<'a, io::Result<Vec<u8>>>;
}

/// Adapts the public [`LocalFiles`] to [`Files`].
pub(crate) struct GivenFiles<'a> {
    files: &'a dyn LocalFiles,
    /// The folder that all of them are in, with its slash; empty if there is none.
    prefix: String,
}

impl<'a> GivenFiles<'a> {
    pub(crate) fn new(files: &'a dyn LocalFiles) -> Self {
        let list = files.list();
        let first = list.first().and_then(|(name, _)| name.split_inclusive('/').next());
        let is_shared =
            |it: &&str| it.ends_with('/') && list.iter().all(|(name, _)| name.starts_with(it));
        Self { files, prefix: first.filter(is_shared).unwrap_or_default().to_owned() }
    }

    pub(crate) fn folder(&self) -> Option<&str> {
        self.prefix.strip_suffix('/')
    }

    /// With paths from that folder.
    pub(crate) fn listing(&self) -> Listing {
        let files = self.files.list().into_iter().filter(|(_, size)| *size <= limits::MEMORY.get());
        let files = files
            .filter_map(|(name, size)| Some((name.strip_prefix(&self.prefix)?.to_owned(), size)));
        Listing { files: files.collect(), ..Listing::default() }
    }
}

impl Files for GivenFiles<'_> {
    fn read<'a>(&'a self, path: &'a str, range: Range<u64>) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async move {
            let length = range.end - range.start;
            match self.files.read(&format!("{}{path}", self.prefix), range).await {
                Ok(bytes) if bytes.len() as u64 == length => Ok(bytes),
                Ok(_) => Err(Error::broken(path, "its size changed while it was read")),
                Err(cause) => Err(Error::broken(path, cause)),
            }
        })
    }

    fn may_hold_pointers(&self) -> bool {
        true
    }
}
