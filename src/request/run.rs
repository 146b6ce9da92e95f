//! Answers a request with this machine's files, network, caches and GPUs.

use std::path::PathBuf;

use super::{Answer, Body, Command, Request};
use crate::advice::comparison;
use crate::deployment::Folder;
use crate::error::{Result, usage};
use crate::hardware::options::GPU;
use crate::hardware::{self, Catalog};
use crate::load::request::ModelRequest;
use crate::load::{Loader, ollama};
use crate::model::Model;
use crate::{model_card, recommend};

impl Request {
    /// Does the job as the command would, and blocks until it is done.
    ///
    /// ```
    /// use vram_fit::{Command, Format, Request, Unit};
    ///
    /// let model = "meta-llama/Llama-3.1-8B";
    /// // Offline, a built-in preset stands in for the Hub.
    /// let about = |command| Request::new(command).operand(model).option("offline", true);
    ///
    /// let estimate = about(Command::Estimate)?.option("gpu", "rtx4090")?.option("kv-type", "q8_0")?;
    /// assert_eq!(estimate.run()?.report().unwrap().estimates[0].kv_type, "q8_0");
    ///
    /// let inspection = serde_json::to_value(about(Command::Inspect)?.run()?)?;
    /// assert_eq!(inspection["model"]["layers"], 32);
    ///
    /// let training = about(Command::Train)?.option("method", "qlora")?.run()?;
    /// assert_eq!(serde_json::to_value(training)?["estimates"][0]["lora_rank"], 16);
    ///
    /// let rules = about(Command::Rules)?.run()?;
    /// assert!(rules.render(Format::Table, Unit::Gib).contains("times-1.2"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// Writing a model card's table, and checking the card:
    ///
    /// ```
    /// use vram_fit::{Command, Request};
    ///
    /// let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("config.json"), r#"{"model_type": "llama"}"#)?;
    /// let (model, card) = (folder.path().display().to_string(), folder.path().join("README.md"));
    ///
    /// Request::new(Command::Card).operand(&model).option("write", card.display())?.run()?;
    /// assert!(Request::new(Command::Check).operand(&model).run()?.passed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the request makes no sense, the Hub fails or refuses, or a file is broken.
    pub fn run(&self) -> Result<Answer> {
        self.run_with(&self.loader()?)
    }

    /// A loader with the request's token, timeout and offline mode.
    ///
    /// # Errors
    /// If one of those options cannot be read.
    pub fn loader(&self) -> Result<Loader> {
        Loader::from_options(&self.options)
    }

    /// The built-in GPUs and those of the user's own `gpus.toml`.
    ///
    /// # Errors
    /// If that file cannot be read.
    pub fn catalog(&self) -> Result<Catalog> {
        hardware::options::catalog(&self.options)
    }

    pub(crate) fn run_with(&self, loader: &Loader) -> Result<Answer> {
        let (options, catalog) =
            (&self.options, self.catalog()?.probing_once(loader.observer.clone()));
        let reads_stored_rigs =
            matches!(self.job(), Command::Check | Command::Card) && !options.has(&GPU);
        let catalog = &if reads_stored_rigs { catalog.with_any_size() } else { catalog };
        match self.job() {
            Command::Check => {
                let results = model_card::check::check(&self.operands, options, loader, catalog);
                Ok(Body::Check(results).into())
            }
            Command::Card => {
                let model = self.only_operand()?.ok_or_else(|| usage!("no model was given"))?;
                Ok(Body::Card(model_card::write::card(model, options, loader, catalog)?).into())
            }
            Command::Recommend => {
                let answer = recommend::online::recommend(&self.query(catalog)?, loader)?;
                Ok(Body::Recommend(answer).into())
            }
            _ => {
                // The options come first, so that a slip in them does not wait for the network.
                let query = self.query(catalog)?;
                if let (Command::Estimate, [operand]) = (self.command, &self.operands[..])
                    && let Some(names) = ollama::installed(operand)
                {
                    let names = Some(names?)
                        .filter(|it| !it.is_empty())
                        .ok_or(usage!("no model is installed"))?;
                    let read = loader.fetch_all(&self.requests(&names));
                    return Ok(
                        Body::Comparison(comparison::compare(&borrowed(&read), &query)?).into()
                    );
                }
                if self.command == Command::Explain {
                    return self.explain(loader, catalog);
                }
                self.answer_read(&borrowed(&fetch(loader, &self.models()?)), catalog)
            }
        }
    }

    fn explain(&self, loader: &Loader, catalog: &Catalog) -> Result<Answer> {
        let folder = Folder::here();
        let servers = self.servers(&folder)?;
        let read = fetch(loader, &servers.models()?);
        Self::explain_read(&servers, &borrowed(&read), &folder, catalog)
    }
}

fn borrowed(read: &[Result<Model>]) -> Vec<Result<&Model>> {
    read.iter().map(|it| it.as_ref().map_err(Clone::clone)).collect()
}

fn fetch(loader: &Loader, requests: &[ModelRequest]) -> Vec<Result<Model>> {
    let path_of =
        |request: &ModelRequest| request.name().map(PathBuf::from).filter(|path| path.exists());
    if requests.iter().all(|request| path_of(request).is_none()) {
        return loader.fetch_all(requests);
    }
    // A local model's card may name the base model whose dimensions its GGUF pointers need.
    let fetch_one = |request| {
        let mut loader = loader.clone();
        loader.base_model = path_of(request).and_then(|path| model_card::base_model_beside(&path));
        loader.fetch(request)
    };
    requests.iter().map(fetch_one).collect()
}
