//! The Hugging Face Hub: a listing pinned to one commit, and byte ranges of its files.
//!
//! Requests go through reqwest and not hf-hub's calls, which take four round trips for a range,
//! cannot ask for sizes in one request, and have no timeouts.

mod fault;
mod request;
mod retry;

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use hf_hub::repository::{RepoSibling, RepoTreeEntry};
use reqwest::Url;
use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::fault::{Fault, Subject};
use self::request::Want;
use super::{Listing, Observer, folder, hf_home};
use crate::error::{Error, Result};
use crate::limits;

const MOST_PAGES: usize = 2000;

pub(crate) struct Hub {
    endpoint: Url,
    token: Option<HeaderValue>,
    /// Set when the Hub rejects the token, which a public model does not need.
    token_rejected: Cell<bool>,
    timeout: Duration,
    /// There is an answer to fall back on, so an absent network is not waited for.
    impatient: bool,
    observer: Observer,
    /// Built on first use, since loading certificates takes longer than a cached answer.
    client: OnceCell<reqwest::Client>,
}

impl Hub {
    pub(crate) fn new(
        endpoint: &str,
        token: Option<&str>,
        timeout: Duration,
        observer: Observer,
    ) -> Result<Self> {
        let endpoint =
            Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or_else(|| {
            Error::usage("HF_ENDPOINT is not an http or https address")
                .with_hint("correct it or unset it")
        })?;
        let token =
            token.map(|token| HeaderValue::from_str(&format!("Bearer {token}"))).transpose();
        let mut token = token.map_err(|_| {
            Error::usage("the token holds characters that no token has").with_hint("copy it again")
        })?;
        token.iter_mut().for_each(|token| token.set_sensitive(true));
        let (token_rejected, client) = Default::default();
        Ok(Self { endpoint, token, token_rejected, timeout, impatient: false, observer, client })
    }

    pub(crate) fn impatient(self, impatient: bool) -> Self {
        Self { impatient, ..self }
    }

    pub(crate) fn token_was_rejected(&self) -> bool {
        self.token_rejected.get()
    }

    pub(crate) async fn list(&self, id: &str, revision: &str) -> Result<Listing> {
        #[derive(Deserialize)]
        struct Info {
            id: Option<String>,
            sha: String,
            siblings: Option<Vec<RepoSibling>>,
        }
        let subject = Subject::Listing { id, revision };
        let at_revision = if revision == "main" { &[][..] } else { &["revision", revision] };
        let url = self.url(
            &[&["api", "models"], &segments(id)[..], at_revision].concat(),
            Some("blobs=true"),
        );
        let (info, _): (Info, _) = self.json(url, subject).await?;
        if info.sha.is_empty() || !info.sha.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(self.explain(&Fault::Foreign, subject));
        }
        // The answer has a renamed model's present id, which spares each read a redirect.
        let id = info.id.filter(|id| is_repo_id(id)).unwrap_or_else(|| id.to_owned());
        let sized = |siblings: Vec<RepoSibling>| -> Option<BTreeMap<_, _>> {
            siblings.into_iter().map(|file| Some((file.rfilename, file.size?))).collect()
        };
        let mut files = match info.siblings.and_then(sized) {
            Some(files) => files,
            None => self.tree(&id, &info.sha, subject).await?,
        };
        files.retain(|path, size| stays_inside(path) && *size <= limits::MEMORY.get());
        Ok(Listing { id, commit: Some(info.sha), files })
    }

    /// The sizes, from a mirror that leaves them out of the first answer.
    async fn tree(
        &self,
        id: &str,
        commit: &str,
        subject: Subject<'_>,
    ) -> Result<BTreeMap<String, u64>> {
        let path = [&["api", "models"], &segments(id)[..], &["tree", commit]].concat();
        let mut url = self.url(&path, Some("recursive=true"));
        let mut files = BTreeMap::new();
        for _ in 0..MOST_PAGES {
            let (entries, next): (Vec<RepoTreeEntry>, _) = self.json(url.clone(), subject).await?;
            for entry in entries {
                if let RepoTreeEntry::File { path, size, .. } = entry {
                    files.insert(path, size);
                }
            }
            let Some(next) = next else { return Ok(files) };
            // Only the cursor is taken: a mirror's link may name the host behind it.
            url.set_query(next.query());
        }
        Err(Error::hub(format_args!(
            "the list of {id}'s files does not end after {MOST_PAGES} pages"
        )))
    }

    pub(crate) async fn read(
        &self,
        listing: &Listing,
        path: &str,
        range: Range<u64>,
    ) -> Result<Vec<u8>> {
        let (id, commit) = (listing.id.as_str(), listing.commit.as_deref().unwrap_or("main"));
        let size = listing.files.get(path).copied().unwrap_or_default();
        let downloaded =
            hf_home::snapshot_of_commit(id, commit).map(|snapshot| snapshot.join(path));
        let downloaded =
            downloaded.filter(|file| file.metadata().is_ok_and(|file| file.len() == size));
        if let Some(bytes) = downloaded.and_then(|file| folder::read(&file, range.clone()).ok()) {
            return Ok(bytes);
        }
        let url =
            self.url(&[&segments(id)[..], &["resolve", commit], &segments(path)].concat(), None);
        let reply = self.get(&url, &Want::Part { range, size }, Subject::File { id, path }).await?;
        Ok(reply.body)
    }

    async fn json<T: DeserializeOwned>(
        &self,
        url: Url,
        subject: Subject<'_>,
    ) -> Result<(T, Option<Url>)> {
        let reply = self.get(&url, &Want::Whole, subject).await?;
        let value = serde_json::from_slice(&reply.body)
            .map_err(|_| self.explain(&Fault::Foreign, subject))?;
        Ok((value, reply.next_page))
    }

    fn url(&self, segments: &[&str], query: Option<&str>) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url.set_query(query);
        url
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').collect()
}

/// `owner/name`, or a legacy `name`.
pub(crate) fn is_repo_id(id: &str) -> bool {
    let is_part = |part: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        (1..=96).contains(&part.len()) && part.bytes().all(allowed) && !part.starts_with(['.', '-'])
    };
    let (owner, name) = hf_hub::split_id(id);
    is_part(name) && (is_part(owner) || !id.contains('/'))
}

/// A listed path is joined to a local folder, and must not lead out of it.
fn stays_inside(path: &str) -> bool {
    !path.contains(['\\', ':']) && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
