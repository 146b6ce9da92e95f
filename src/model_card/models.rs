//! Reads the models that claims and tables are about, each once.

use std::rc::Rc;

use super::marker::Marker;
use super::recorded::{self, MODEL};
use super::staleness::BlockText;
use crate::advice::{self, Sizing};
use crate::error::Result;
use crate::hardware::Catalog;
use crate::load::request::ModelRequest;
use crate::load::{Loader, Target};
use crate::model::Model;
use crate::options::Options;
use crate::options::workload::{QUANT, REVISION};
use crate::query::Query;

/// The repository that a card belongs to.
#[derive(Clone)]
pub(super) struct Repository {
    pub target: Target,
    pub has_gguf: bool,
    /// The card's `base_model`, which gives GGUF pointers their dimensions.
    pub base_model: Option<String>,
}

/// A model to read, and how.
#[derive(Clone, PartialEq)]
pub(super) struct ModelToRead {
    pub target: Target,
    pub revision: Option<String>,
    pub base_model: Option<String>,
    /// Its draft was named on the command line, and so may be a path.
    pub is_typed: bool,
}

pub(super) struct Models<'a> {
    pub loader: Loader,
    pub catalog: &'a Catalog,
    loaded: Vec<KnownModel>,
}

struct KnownModel {
    subject: ModelToRead,
    /// The dimensions and the draft.
    request: ModelRequest,
    quants: Vec<String>,
    /// A failure is kept too, so that a Hub that does not answer is waited for once.
    model: Result<Rc<Model>>,
}

impl<'a> Models<'a> {
    /// A card must be judged by its model's real files, so no preset stands in for them.
    pub(super) fn new(loader: &Loader, catalog: &'a Catalog) -> Self {
        let mut loader = loader.clone().without_uploads();
        loader.presets = false;
        Self { loader, catalog, loaded: Vec::new() }
    }

    /// The card's own repository, or the model that `recorded` names in its place.
    pub(super) fn subject(
        &self,
        repository: &Repository,
        recorded: &Options,
    ) -> Result<ModelToRead> {
        let base_model = repository.base_model.clone();
        let (target, revision) = match recorded.get(&MODEL)? {
            Some(other) if other != recorded::THIS_REPOSITORY => {
                (Target::parse_name(&other)?, recorded.get(&REVISION)?)
            }
            _ => (repository.target.clone(), self.loader.revision.clone()),
        };
        Ok(ModelToRead { target, revision, base_model, is_typed: false })
    }

    /// A report for each table that a marker asks for. Writing and checking both come through
    /// here, so that they cannot disagree.
    pub(super) fn tables(
        &mut self,
        repository: &Repository,
        marker: &Marker,
        stored: &BlockText,
    ) -> Result<Vec<Sizing>> {
        let mut repository = repository.clone();
        if let Some(path) = &marker.path {
            repository.target = part_of(&repository.target, path)?;
        }
        let mut reports = Vec::new();
        for options in marker.options_of_each_table(stored) {
            let options = recorded::read(&options)?;
            let subject = self.subject(&repository, &options)?;
            reports.push(self.size(&subject, &options, advice::tables)?);
        }
        Ok(reports)
    }

    pub(super) fn size(
        &mut self,
        subject: &ModelToRead,
        options: &Options,
        answer: fn(&Model, &Query) -> Result<Sizing>,
    ) -> Result<Sizing> {
        // The options come first, so that a slip in them does not wait for the network.
        let query = Query::from_options(options, self.catalog)?;
        answer(&*self.load(subject, options)?, &query)
    }

    pub(super) fn load(&mut self, subject: &ModelToRead, options: &Options) -> Result<Rc<Model>> {
        let mut options = options.clone();
        options.remove(REVISION.name());
        let mut loader = self.loader.for_request(&ModelRequest::new(None, &options))?;
        let quants = options.get(&QUANT)?.unwrap_or_default();
        options.remove(QUANT.name());
        let request = ModelRequest::new(None, &options);
        let serves = |it: &&KnownModel| {
            it.subject == *subject && it.request == request && it.serves(&quants)
        };
        if let Some(loaded) = self.loaded.iter().find(serves) {
            return loaded.model.clone();
        }

        if !subject.is_typed {
            loader = loader.without_paths();
        }
        loader.revision.clone_from(&subject.revision);
        loader.base_model = match (&subject.base_model, &subject.target) {
            (None, Target::Path(path)) => super::base_model_beside(path),
            (named, _) => named.clone(),
        };
        let model = loader.load_target(&subject.target).map(Rc::new);
        self.loaded.push(KnownModel {
            subject: subject.clone(),
            request,
            quants,
            model: model.clone(),
        });
        model
    }
}

impl KnownModel {
    /// The quantizations matter only in a GGUF repository, where they choose the headers to read.
    fn serves(&self, quants: &[String]) -> bool {
        let Ok(model) = &self.model else { return true };
        let has_header_of = |quant: &String| {
            let mut files = model.gguf_files.iter();
            files.any(|file| file.quant.eq_ignore_ascii_case(quant) && file.tensors.is_some())
        };
        model.gguf_files.is_empty()
            || self.quants == quants
            || matches!(quants, [quant] if has_header_of(quant))
    }
}

/// A file of a repository, or with a final slash, a subfolder.
fn part_of(repository: &Target, path: &str) -> Result<Target> {
    match repository {
        Target::Path(folder) => Ok(Target::Path(folder.join(path))),
        Target::Hub { id, revision, .. } => {
            let view = if path.ends_with('/') { "tree" } else { "blob" };
            let mut part = Target::on_hub(&Target::address(id, view, path))?;
            if let Target::Hub { revision: its_revision, .. } = &mut part {
                its_revision.clone_from(revision);
            }
            Ok(part)
        }
        other => Ok(other.clone()),
    }
}
