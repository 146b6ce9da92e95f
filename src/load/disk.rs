//! Models on this machine's disk: a folder or file that was named, and the two caches.

use std::path::Path;

use super::reader::{Memo, Reader};
use super::repository::{self, Found};
use super::selection::{Pick, Selection};
use super::target::Target;
use super::{Loader, gguf, left_out};
use crate::error::{Error, Result, usage};
use crate::model::{Origin, Projector, Source};
use crate::source::folder::{self, Folder};
use crate::source::http::block_on;
use crate::source::hub::MAIN;
use crate::source::{Listing, Unreachable, hf_home};

/// Pipeline components and the splits of a GGUF file lie one folder down.
const USUAL_LEVELS: usize = 1;
/// How far down weights are looked for when none lie near the top.
const MOST_LEVELS: usize = 3;

impl Loader {
    pub(super) async fn local(&self, path: &Path, selection: &Selection<'_>) -> Result<Found> {
        let root = folder::folder_of(path);
        let (named, listing, pick) = match (path.file_name(), selection.pick) {
            // A draft file is looked for beside the model, whether that is a file or a folder.
            (_, Some(pick)) => (root, list(root)?, Some(pick.clone())),
            (Some(name), None) if !path.is_dir() => {
                (path, folder::list(root, 0)?, Some(Pick::File(name.to_string_lossy().into())))
            }
            _ => (path, list(root)?, None),
        };
        let files = Folder(root.into());
        let reader = Reader::new(listing, &files, Memo::new(), &self.observer);
        let origin = Origin::new(&named.display().to_string(), Source::Local, None);
        let selection = Selection { pick: pick.as_ref(), ..*selection };
        let found = repository::read(&reader, origin, &selection).await;
        let (mut records, needs) = found.map_err(|error| error.within(root.display()))?;
        // On disk a subfolder has a path of its own, which every engine's command can take.
        if let Some(subfolder) = records.origin.subfolder.take() {
            let path = root.join(subfolder).display().to_string();
            records.origin = Origin::new(&path, Source::Local, None);
        }
        Ok((records, needs))
    }

    /// Its path is made absolute, since a projector's path is otherwise taken from the model's folder.
    pub(super) async fn local_projector(&self, path: &Path) -> Result<Projector> {
        let broken = |cause: &dyn std::fmt::Display| Error::broken(path.display(), cause);
        let whole_path = std::path::absolute(path).map_err(|cause| broken(&cause))?;
        let name = match path.file_name() {
            Some(name) if path.is_file() => name.to_string_lossy(),
            _ => return Err(broken(&"--mmproj takes a file")),
        };
        let root = folder::folder_of(path);
        let files = Folder(root.into());
        let reader = Reader::new(folder::list(root, 0)?, &files, Memo::new(), &self.observer);
        let header = reader.gguf(&name).await?;
        let bytes = reader.true_size(&name).await?;
        Ok(Projector { path: whole_path.display().to_string(), bytes, header: Some(header) })
    }

    /// What `read` gives from this program's cache or huggingface_hub's, and which of them it was.
    pub(super) async fn in_caches<T>(
        &self,
        id: &str,
        revision: &str,
        remembered: Option<Listing>,
        read: impl AsyncFn(&Reader<'_>) -> Result<T>,
    ) -> Option<(T, &'static str)> {
        if let Some(listing) = remembered
            && let Ok(found) = self
                .read_cached(&self.memo_key(&listing), listing.clone(), &Unreachable, &read)
                .await
        {
            return Some((found, "the cache"));
        }
        let (commit, snapshot) = hf_home::snapshot_of_revision(id, revision)?;
        let listing = Listing { id: id.to_owned(), commit: Some(commit), ..list(&snapshot).ok()? };
        let files = Folder(snapshot);
        let found = read(&Reader::new(listing, &files, Memo::new(), &self.observer)).await.ok()?;
        Some((found, "the Hugging Face cache"))
    }

    /// The text of a repository's card, and whether the repository holds GGUF files.
    pub(crate) fn card_of(&self, target: &Target, name: &str) -> Result<(Option<String>, bool)> {
        block_on(async |http| {
            let read = async |reader: &Reader<'_>| {
                let listing = reader.listing();
                let spelled = listing.paths().find(|path| path.eq_ignore_ascii_case(name));
                let name = if listing.has(name) { name } else { spelled.unwrap_or(name) };
                Ok((reader.text_if_present(name).await?, gguf::is_present(listing, "")))
            };
            match target {
                Target::Path(root) => {
                    let files = Folder(root.clone());
                    read(&Reader::new(list(root)?, &files, Memo::new(), &self.observer)).await
                }
                Target::Hub { id, revision, .. } => {
                    let revision = self.revision.as_deref().or(revision.as_deref()).unwrap_or(MAIN);
                    let found = self.on_hub(http, id, revision, false, read).await;
                    found.map(|(card, _)| card).map_err(|error| error.within(id))
                }
                Target::Ollama(name) => {
                    Err(usage!("{name} is an Ollama name, and has no model card")
                        .with_hint("give a folder or a Hub id, and name it as `model` in a claim"))
                }
            }
        })
    }
}

/// A folder's files. It is searched deeply only if it must be, since it may be a whole disk.
fn list(root: &Path) -> Result<Listing> {
    let listing = folder::list(root, USUAL_LEVELS)?;
    let has_weights = left_out::weights_files(&listing, "").next().is_some();
    if has_weights { Ok(listing) } else { folder::list(root, MOST_LEVELS) }
}
