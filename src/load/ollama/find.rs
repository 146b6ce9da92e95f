//! Finds a name's manifest and blobs: in the store, in the registry, or in this program's cache.

use std::path::Path;

use super::{PREFIX, layers};
use crate::caveat::Caveat;
use crate::error::{Error, Result, usage};
use crate::format::manifest::{self, Blob, Manifest, ManifestError, ManifestFile};
use crate::load::reader::{Memo, Reader};
use crate::model::Records;
use crate::source::folder::{self, Folder};
use crate::source::ollama::{Name, Registry, Store};
use crate::source::{Files, Http, Listing, Unreachable};
use crate::{Loader, text};

pub(in crate::load) async fn records(
    loader: &Loader,
    http: &dyn Http,
    typed: &str,
) -> Result<Records> {
    let name = match without_prefix(typed) {
        "" => {
            return Err(usage!("`ollama:` stands for every installed model, and this takes one")
                .with_hint("add its name, as in ollama:llama3.1"));
        }
        name => Name::parse(name)?,
    };
    let read = async {
        if name.is_cloud() {
            return Err(layers::runs_in_the_cloud());
        }
        match Store::all().into_iter().find_map(|store| Some((store.manifest(&name)?, store))) {
            Some((file, store)) => from_store(loader, &store, &file, &name).await,
            None => from_registry(loader, http, &name).await,
        }
    };
    read.await.map_err(|error| error.within(&name))
}

/// If the text is `ollama:` alone: the installed models that are GGUF files, as MODEL takes them.
pub(crate) fn installed(typed: &str) -> Option<Result<Vec<String>>> {
    if !typed.trim().eq_ignore_ascii_case(PREFIX) {
        return None;
    }
    let (stores, mut names) = (Store::all(), Vec::new());
    for store in &stores {
        for name in store.names() {
            let Some(file) = store.manifest(&name) else { continue };
            // A broken manifest stays in the list, so that its error is shown.
            let has_no_gguf = match parse_file(&file) {
                Ok(Ok(ManifestFile::Manifest(manifest))) => manifest.model.is_empty(),
                Ok(Err(ManifestError::NoGgufEntry)) => true,
                _ => false,
            };
            if !has_no_gguf && !name.is_cloud() {
                names.push(format!("{PREFIX}{name}"));
            }
        }
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        let folders: Vec<_> =
            stores.iter().map(|store| store.folder().display().to_string()).collect();
        let error = usage!("Ollama has no GGUF model installed in {}", folders.join(" or "));
        return Some(Err(
            error.with_hint("set OLLAMA_MODELS to its store, or name a model, as in llama3.1:8b")
        ));
    }
    Some(Ok(names))
}

fn without_prefix(typed: &str) -> &str {
    match typed.split_at_checked(PREFIX.len()) {
        Some((start, name)) if start.eq_ignore_ascii_case(PREFIX) => name.trim(),
        _ => typed,
    }
}

fn parse_file(file: &Path) -> Result<Result<ManifestFile, ManifestError>> {
    Ok(manifest::parse(&folder::read_whole(file)?))
}

fn nested_list(place: impl std::fmt::Display) -> Error {
    Error::broken(place, "its list of manifests names another list")
}

async fn from_store(loader: &Loader, store: &Store, file: &Path, name: &Name) -> Result<Records> {
    let pull_again = format!("run `ollama pull {name}`");
    let parse = |file: &Path| {
        parse_file(file)?
            .map_err(|cause| Error::broken(file.display(), cause).with_hint(&pull_again))
    };
    let manifest = match parse(file)? {
        ManifestFile::Manifest(manifest) => manifest,
        ManifestFile::Reference(digest) if !store.blob(&digest).is_file() => {
            let why = "its GGUF build is not installed, and Ollama's MLX runner is not modelled";
            return Err(Error::broken(file.display(), why));
        }
        ManifestFile::Reference(digest) => match parse(&store.blob(&digest))? {
            ManifestFile::Manifest(manifest) => manifest,
            ManifestFile::Reference(_) => return Err(nested_list(file.display())),
        },
    };
    // Blobs go by their whole paths, so that another engine's command can name them.
    let path_of = |blob: &Blob| store.blob(&blob.digest).display().to_string();
    let mut listing = Listing::default();
    for blob in manifest.blobs_to_read() {
        let size = match store.blob(&blob.digest).metadata() {
            Ok(found) if found.is_file() => found.len(),
            _ => {
                let why = "the manifest lists this blob, and the store does not have it";
                return Err(Error::broken(path_of(blob), why).with_hint(&pull_again));
            }
        };
        listing.files.insert(path_of(blob), size);
    }
    let files = Folder(store.folder().to_owned());
    let reader = Reader::new(listing, &files, Memo::new(), &loader.observer);
    layers::read(&reader, &manifest, name, path_of).await
}

async fn from_registry(loader: &Loader, http: &dyn Http, name: &Name) -> Result<Records> {
    if let Some(host) = name.other_host() {
        let hint = if ["hf.co", "huggingface.co"].contains(&host) {
            format!("leave out `{PREFIX}` and add --engine ollama, which reads it from the Hub")
        } else {
            format!("run `ollama pull {name}` first")
        };
        let why = "it is not installed, and no registry but Ollama's own is asked";
        return Err(Error::usage(why).with_hint(hint));
    }
    let endpoint = Registry::endpoint()?;
    let (address, id) = (endpoint.to_string(), name.to_string().to_lowercase());
    let (manifest_key, blobs_key) =
        (["ollama-manifest", &address, &id], ["ollama-blobs", &address, &id]);
    let cached: Option<String> = loader.cache.get(&manifest_key);
    let registry = Registry::new(loader.client(http).impatient(cached.is_some()), endpoint, name);
    let fetched = if loader.offline {
        Err(Error::hub(
            "it is neither installed nor cached, and offline mode forbids asking Ollama's registry",
        )
        .with_hint("run without --offline and HF_HUB_OFFLINE"))
    } else {
        fetch_manifest(&registry).await
    };
    // A tag can be moved, so the cached manifest serves only when the registry cannot be asked.
    let (content, failure) = match (fetched, cached) {
        (Ok(Some(content)), _) => (content, None),
        (Ok(None), _) => {
            return Err(Error::hub(
                "Ollama's registry has no such model or tag, and it is not installed",
            )
            .with_hint(format_args!("see {}; a Hub id is written owner/name", name.tags_page())));
        }
        (Err(failure), Some(content)) => (content, Some(failure)),
        (Err(failure), None) => return Err(failure),
    };
    let manifest = match manifest::parse(content.as_bytes()) {
        Ok(ManifestFile::Manifest(manifest)) => manifest,
        Ok(ManifestFile::Reference(_)) => return Err(nested_list("in the registry")),
        Err(cause) => return Err(Error::broken("in the registry", cause)),
    };
    let blobs = registry.blobs(&manifest);
    let files: &dyn Files = if failure.is_some() { &Unreachable } else { &blobs };
    let read = async |reader: &Reader<'_>| layers::read(reader, &manifest, name, file_name).await;
    let mut records = loader.read_cached(&blobs_key, listing_of(&manifest), files, read).await?;
    match failure {
        None => loader.cache.put(&manifest_key, &content),
        Some(_) if loader.offline => {}
        Some(cause) => records.caveats.add(Caveat::Cached { cause, place: "an earlier run" }),
    }
    Ok(records)
}

/// The text of the tag's manifest, or of its entry for llama.cpp if it is a list.
async fn fetch_manifest(registry: &Registry<'_>) -> Result<Option<String>> {
    let mut content = registry.manifest(None).await?;
    if let Some(Ok(ManifestFile::Reference(digest))) = content.as_deref().map(manifest::parse) {
        content = registry.manifest(Some(&digest)).await?;
    }
    Ok(content.map(|bytes| text::decode(&bytes)))
}

fn file_name(blob: &Blob) -> String {
    blob.digest.file_name()
}

fn listing_of(manifest: &Manifest) -> Listing {
    let files = manifest.blobs_to_read().map(|blob| (file_name(blob), blob.size));
    Listing { files: files.collect(), ..Listing::default() }
}
