//! Builds a model from its records, and attaches what is read from elsewhere: the base of an
//! adapter, a draft, and the list of its quantized uploads.

use std::pin::pin;

use futures_util::TryFutureExt;
use futures_util::future::{Either, maybe_done, select, try_join};

use super::reader::{Memo, Reader};
use super::repository::{self, Found};
use super::selection::{Pick, Selection};
use super::target::Target;
use super::uploads::UploadLookup;
use super::{Loader, gguf, suggestions};
use crate::caveat::{Caveat, Code};
use crate::error::{Error, ErrorKind, Result, usage};
use crate::model::{self, Model, Origin, Overrides, Records, Source};
use crate::source::hub::MAIN;
use crate::source::{GivenFiles, Http, LocalFiles};

/// As a draft's name, this is the repository's MTP file if it has one. Otherwise it is the model's
/// own multi-token-prediction block, which the engine sizes and nothing here has to read.
const MTP: &str = "mtp";

impl Loader {
    pub(super) async fn model_named(&self, http: &dyn Http, name: &str) -> Result<Model> {
        match self.target(name) {
            Ok(target) => self.model(http, &target).await,
            Err(error) if error.kind() == ErrorKind::Usage => {
                Err(self.with_suggestions(http, name.trim(), error).await)
            }
            Err(error) => Err(error),
        }
    }

    pub(super) async fn model_or_its_match(&self, http: &dyn Http, name: &str) -> Result<Model> {
        let error = match self.model_named(http, name).await {
            Err(error) => error,
            found => return found,
        };
        let name = name.trim();
        let id = suggestions::only_match(name, &error).ok_or(error)?;
        let mut model = Box::pin(self.model_named(http, &id)).await?;
        model.caveats.add(Caveat::NameCompleted { typed: name.into(), id });
        Ok(model)
    }

    pub(super) async fn model(&self, http: &dyn Http, target: &Target) -> Result<Model> {
        let revision = self.revision.as_deref();
        let main = self.built(http, target, revision, self.selection(), &self.overrides);
        let main =
            self.with_uploads(http, self.id_for_uploads(target, revision, &self.overrides), main);
        Box::pin(self.with_draft(http, Some(target), main)).await
    }

    /// The model that `reading` gives, with the uploads of `id`.
    async fn with_uploads(
        &self,
        http: &dyn Http,
        id: Option<&str>,
        reading: impl Future<Output = Result<Model>>,
    ) -> Result<Model> {
        let reading = Box::pin(reading);
        let Some(id) = id else { return reading.await };
        // The uploads are asked for beside the model's first request, and so cost no round trip.
        let lookup = UploadLookup::new(self, id, None);
        let mut asking = pin!(maybe_done(lookup.run(http)));
        let mut model = match select(reading, &mut asking).await {
            Either::Left((model, _)) => model?,
            Either::Right(((), reading)) => reading.await?,
        };
        if !model.gguf_files.is_empty() || model.origin.base.is_some() {
            return Ok(model);
        }
        let present_id = model.origin.id.clone();
        if present_id == id {
            lookup.finish(http, asking, &mut model).await;
        } else {
            // The model was renamed or typed in another case, and the Hub's filter is exact.
            let lookup = UploadLookup::new(self, &present_id, None);
            lookup.finish(http, lookup.run(http), &mut model).await;
        }
        Ok(model)
    }

    /// The model in files that the caller reads. One file alone is taken as if it had been named,
    /// and several as the folder that they are in.
    pub(super) async fn model_in_files(
        &self,
        http: &dyn Http,
        files: &dyn LocalFiles,
    ) -> Result<Model> {
        let files = GivenFiles::new(files);
        let listing = files.listing();
        let (name, pick) = match (files.folder(), &Vec::from_iter(listing.paths())[..]) {
            (_, []) => return Err(usage!("no file was given")),
            (None, &[only]) => (only.to_owned(), Some(Pick::File(only.into()))),
            (None, _) => (".".into(), None),
            (Some(folder), _) => (format!("./{folder}"), None),
        };
        let origin = Origin::new(&name, Source::Local, None);
        let selection = Selection { pick: pick.as_ref(), ..self.selection() };
        let reader = Reader::new(listing, &files, Memo::new(), &self.observer);
        let found = repository::read(&reader, origin, &selection).await.map_err(|error| {
            error.with_page_hint(
                "open the whole folder of one model, or search for the model by name",
            )
        })?;
        let mut records = self.with_base(http, found, false).await?;
        // Someone who picks files by hand takes the large ones, which do not tell what the cache is.
        if name == "." && records.config.is_none() && records.gguf.is_empty() {
            let error = Error::broken("config.json", "it is not among these files");
            return Err(error.with_hint("open it with them, or open the model's whole folder"));
        }
        if let Some(subfolder) = records.origin.subfolder.take() {
            records.origin.id = format!("{name}/{subfolder}");
        }
        self.add_named_projector(&mut records).await?;
        self.with_draft(http, None, async { model::build(records, &self.overrides) }).await
    }

    /// Uploads are of a repository's main revision, whole and as it is.
    fn id_for_uploads<'a>(
        &self,
        target: &'a Target,
        revision: Option<&str>,
        overrides: &Overrides,
    ) -> Option<&'a str> {
        let Target::Hub { id, revision: in_address, pick: None } = target else { return None };
        let is_main = revision.or(in_address.as_deref()).is_none_or(|it| it == MAIN);
        let is_gguf = crate::format::names::words(id).any(|word| word == "gguf");
        let is_wanted = self.finds_uploads && is_main && !is_gguf && overrides.is_empty();
        if is_wanted { Some(id) } else { None }
    }

    fn selection(&self) -> Selection<'_> {
        Selection { quants: &self.quants, has_draft: self.draft.is_some(), ..Selection::default() }
    }

    /// The model that `reading` gives, with the draft that was asked for. `target` is where the
    /// model is read from, and so where its own draft files are.
    pub(super) async fn with_draft(
        &self,
        http: &dyn Http,
        target: Option<&Target>,
        reading: impl Future<Output = Result<Model>>,
    ) -> Result<Model> {
        let Some(name) = self.draft.as_deref() else { return reading.await };
        let (selection, as_it_is) =
            (Selection { is_draft: true, ..Selection::default() }, Overrides::default());
        if !self.is_own_draft(name) {
            let draft = async {
                let target = &self.target(name)?;
                let reading = self.built(http, target, None, selection, &as_it_is);
                self.with_uploads(http, self.id_for_uploads(target, None, &as_it_is), reading).await
            };
            let (model, draft) =
                try_join(reading, draft.map_err(|it| it.within("--draft"))).await?;
            return Ok(attached(model, draft));
        }
        let model = reading.await?;
        let draft = match target {
            Some(target @ (Target::Hub { .. } | Target::Path(_)))
                if !model.gguf_files.is_empty() =>
            {
                let pick = Pick::Draft(name.to_owned());
                let selection = Selection { pick: Some(&pick), ..selection };
                self.built(http, target, self.revision.as_deref(), selection, &as_it_is).await
            }
            _ => Err(usage!("it is no existing path, and the model has no GGUF files beside it")
                .with_hint("give --draft a smaller model's id or path")),
        };
        match draft {
            Ok(draft) => Ok(attached(model, draft)),
            Err(error) if error.kind() == ErrorKind::Usage && name.eq_ignore_ascii_case(MTP) => {
                Ok(model)
            }
            Err(error) => Err(error.within(format_args!("--draft {name}"))),
        }
    }

    /// Whether the name is that of a file in the model's repository, or of a kind such as `eagle3`.
    fn is_own_draft(&self, name: &str) -> bool {
        let is_elsewhere =
            matches!(self.target(name), Ok(Target::Path(_) | Target::Hub { pick: Some(_), .. }));
        !is_elsewhere && (gguf::is_draft_word(name) || gguf::is_gguf_path(name))
    }

    async fn built(
        &self,
        http: &dyn Http,
        target: &Target,
        revision: Option<&str>,
        selection: Selection<'_>,
        overrides: &Overrides,
    ) -> Result<Model> {
        // Boxed, since the futures of every kind of source together would fill a small stack.
        let found = Box::pin(self.found(http, target, revision, selection)).await?;
        let mut records = self.with_base(http, found, matches!(target, Target::Path(_))).await?;
        if !selection.is_draft {
            self.add_named_projector(&mut records).await?;
        }
        let id = records.origin.id.clone();
        // An error about a single file starts with that file's name already.
        let names_itself = matches!(target, Target::Path(path) if path.is_file());
        let built = model::build(records, overrides);
        built.map_err(|error| if names_itself { error } else { error.within(id) })
    }

    /// A pasted command often names a projector on another machine, so that is only a warning.
    async fn add_named_projector(&self, records: &mut Records) -> Result<()> {
        let Some(name) = &self.projector else { return Ok(()) };
        let is_local_gguf = records.origin.source == Source::Local && !records.gguf.is_empty();
        #[cfg(feature = "native")]
        if is_local_gguf && let Ok(Target::Path(path)) = self.target(name) {
            records.projector = Some(self.local_projector(&path).await?);
            return Ok(());
        }
        let why = if is_local_gguf {
            "it is not on this machine"
        } else {
            "the model is not a local GGUF file"
        };
        let instead = match &records.projector {
            Some(own) => format!("; {} is counted in its place", own.path),
            None => String::new(),
        };
        let instead = format!("it is not counted, since {why}{instead}");
        records.caveats.add(Caveat::unmodelled(format_args!("--mmproj {name}"), instead));
        Ok(())
    }

    /// `revision` and the selection's pick win over those in the target's address.
    async fn found(
        &self,
        http: &dyn Http,
        target: &Target,
        revision: Option<&str>,
        selection: Selection<'_>,
    ) -> Result<Found> {
        match target {
            Target::Hub { id, revision: in_address, pick } => {
                // An address names the main branch whether or not its reader cares.
                let in_address = in_address.as_deref().filter(|name| *name != MAIN);
                let selection = Selection { pick: selection.pick.or(pick.as_ref()), ..selection };
                let found = self.remote(http, id, revision.or(in_address), &selection).await;
                found.map_err(|error| error.within(id))
            }
            #[cfg(feature = "native")]
            Target::Path(path) if revision.is_some() => {
                Err(usage!("--revision is for the Hub, and {} is a local path", path.display()))
            }
            #[cfg(feature = "native")]
            Target::Path(path) => self.local(path, &selection).await,
            #[cfg(feature = "native")]
            Target::Ollama(name) => Ok((super::ollama::records(self, http, name).await?, None)),
            #[cfg(not(feature = "native"))]
            Target::Path(_) | Target::Ollama(_) => {
                Err(usage!("Ollama's registry cannot be read from a browser")
                    .with_hint("give the model's Hub id, or run `vram-fit serve`"))
            }
        }
    }

    /// Adds the base that the records need, if any. A base cannot have one, so no chain can loop.
    async fn with_base(&self, http: &dyn Http, found: Found, is_on_disk: bool) -> Result<Records> {
        let (mut records, needs) = found;
        let Some(needs) = needs else { return Ok(records) };
        let id = records.origin.id.clone();
        let target =
            needs.target(self.base_model.as_deref(), is_on_disk).map_err(|it| it.within(&id))?;
        let base = match Box::pin(self.found(http, &target, None, Selection::default())).await {
            Ok((base, None)) => Ok(base),
            Ok((base, Some(_))) => Err(Error::broken(
                base.origin.id,
                "a base model must hold a config or weights of its own",
            )),
            Err(error) => Err(error),
        };
        let base = base.map_err(|error| error.within(format_args!("the base of {id}")))?;
        needs.complete(&mut records, base);
        Ok(records)
    }
}

/// The warnings about how a draft was read become the model's, since they bear on its figures.
fn attached(mut model: Model, draft: Model) -> Model {
    for caveat in draft.caveats.iter() {
        if matches!(caveat.code(), Code::Preset | Code::PresetUnchecked | Code::Cached) {
            model.caveats.add_about(&["the draft".into()], caveat.clone());
        }
    }
    model.draft = Some(Box::new(draft));
    model
}
