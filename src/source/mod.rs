//! Where bytes come from: the Hub, a folder, the caches, this machine. Never what they mean.

pub(crate) mod cache;
pub(crate) mod folder;
pub(crate) mod hf_home;
pub(crate) mod hub;
pub(crate) mod machine;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The files of a repository at one commit, with their sizes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub id: String,
    pub commit: Option<String>,
    pub files: BTreeMap<String, u64>,
}

impl Listing {
    pub(crate) fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }
}

/// What reads the files of a listing.
pub(crate) enum Store<'a> {
    Folder(PathBuf),
    Hub(&'a hub::Hub),
    /// Only what was read in an earlier run is known.
    Unreachable,
}

impl Store<'_> {
    /// Exactly the bytes of `range`, which lies inside the file.
    pub(crate) async fn read(
        &self,
        listing: &Listing,
        path: &str,
        range: Range<u64>,
    ) -> Result<Vec<u8>> {
        match self {
            _ if range.is_empty() => Ok(Vec::new()),
            Self::Folder(root) => folder::read(&root.join(path), range),
            Self::Hub(hub) => hub.read(listing, path, range).await,
            Self::Unreachable => Err(Error::hub(format_args!("{path} is not in the cache"))),
        }
    }
}

/// What a person who is waiting wants to know.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Progress {
    Queued,
    Read,
    RateLimited { left: Duration },
}

pub(crate) type Observer = Arc<dyn Fn(Progress) + Send + Sync>;
