//! Ollama's registry: manifests, and ranges of blobs. Public models need no credentials.

use std::collections::BTreeMap;
use std::ops::Range;

use futures_util::future::LocalBoxFuture;
use url::Url;

use super::name::Name;
use crate::error::{Error, Result, usage};
use crate::format::manifest::{Blob, Digest, Manifest};
use crate::source::Files;
use crate::source::http::{Client, Fault};

const ENDPOINT_VARIABLE: &str = "VRAM_FIT_OLLAMA_ENDPOINT";
const DEFAULT_ENDPOINT: &str = "https://registry.ollama.ai";
const MANIFEST_TYPE: &str = "application/vnd.docker.distribution.manifest.v2+json";

/// One model's repository in the registry.
pub(crate) struct Registry<'a> {
    client: Client<'a>,
    endpoint: Url,
    name: &'a Name,
}

/// The blobs of a manifest, under their file names.
pub(crate) struct Blobs<'a> {
    registry: &'a Registry<'a>,
    by_file_name: BTreeMap<String, &'a Blob>,
}

impl<'a> Registry<'a> {
    /// The registry's address, which a variable may replace with a mirror's.
    pub(crate) fn endpoint() -> Result<Url> {
        let chosen = std::env::var(ENDPOINT_VARIABLE).unwrap_or_default();
        let text = if chosen.trim().is_empty() { DEFAULT_ENDPOINT } else { chosen.trim() };
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            _ => Err(usage!("{ENDPOINT_VARIABLE} is not an http or https address")),
        }
    }

    pub(crate) fn new(client: Client<'a>, endpoint: Url, name: &'a Name) -> Self {
        Self { client, endpoint, name }
    }

    /// The manifest of the name's tag, or the one with this digest. `None` if there is none.
    pub(crate) async fn manifest(&self, digest: Option<&Digest>) -> Result<Option<Vec<u8>>> {
        let reference = digest.map_or(self.name.tag.clone(), Digest::to_string);
        match self.client.whole(&self.url("manifests", &reference), Some(MANIFEST_TYPE)).await {
            Ok(reply) if reply.body.trim_ascii_start().starts_with(b"<") => {
                Err(self.explain(&Fault::Foreign))
            }
            Ok(reply) => Ok(Some(reply.body)),
            // A private model is refused, and is as good as absent.
            Err(fault) if matches!(fault.status(), Some(401 | 404)) => Ok(None),
            Err(fault) => Err(self.explain(&fault)),
        }
    }

    pub(crate) fn blobs(&'a self, manifest: &'a Manifest) -> Blobs<'a> {
        let by_file_name = manifest.blobs_to_read().map(|blob| (blob.digest.file_name(), blob));
        Blobs { registry: self, by_file_name: by_file_name.collect() }
    }

    fn url(&self, kind: &str, reference: &str) -> Url {
        let (mut url, Name { namespace, model, .. }) = (self.endpoint.clone(), self.name);
        let base = self.endpoint.path().trim_end_matches('/');
        url.set_path(&format!("{base}/v2/{namespace}/{model}/{kind}/{reference}"));
        url
    }

    fn explain(&self, fault: &Fault) -> Error {
        fault.explain(&self.endpoint, ENDPOINT_VARIABLE)
    }
}

impl Files for Blobs<'_> {
    fn read<'a>(&'a self, path: &'a str, range: Range<u64>) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async move {
            let absent = || {
                Error::broken(
                    path,
                    "the manifest lists this blob, and the registry does not have it",
                )
            };
            let (registry, blob) = (self.registry, self.by_file_name.get(path).ok_or_else(absent)?);
            let url = registry.url("blobs", &blob.digest.to_string());
            registry.client.range(&url, range, blob.size).await.map_err(|fault| {
                match fault.status() {
                    Some(404) => absent(),
                    Some(416) => Error::broken(path, "this blob is shorter than the manifest says"),
                    _ => registry.explain(&fault),
                }
            })
        })
    }
}
