//! Decides where a model is read from and which of its files, and hands the records on.
//!
//! `target` says what a name stands for. `remote`, `disk` and `ollama` find its listing,
//! `repository` chooses among the files, and `reader` parses them. `assemble` builds the model,
//! with its base, its draft and its uploads.

mod assemble;
mod base;
mod checkpoint;
#[cfg(feature = "native")]
mod disk;
mod gguf;
mod left_out;
pub(crate) mod ollama;
mod paths;
mod pipeline;
pub(crate) mod preset;
mod reader;
mod remote;
mod repository;
pub(crate) mod request;
mod selection;
mod shards;
mod suggestions;
mod target;
mod uploads;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::target::Target;
use crate::error::{Error, Result};
#[cfg(feature = "native")]
use crate::model::Model;
use crate::model::Overrides;
use crate::source::cache::Cache;
use crate::source::hub::{DEFAULT_ENDPOINT, Hub, Token, TokenSource};
use crate::source::{Http, Observer, SearchHit};
#[cfg(feature = "native")]
use crate::source::{hf_home, http::block_on};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Reads models from the Hub or from disk. It follows the `HF_*` variables unless told otherwise.
///
/// The methods that end in `_with` take the [`Http`] to use, and work in a browser too.
#[derive(Clone)]
pub struct Loader {
    endpoint: String,
    pub(crate) token: Option<Token>,
    pub(crate) revision: Option<String>,
    pub(crate) offline: bool,
    pub(crate) timeout: Duration,
    pub(crate) presets: bool,
    reads_paths: bool,
    finds_uploads: bool,
    is_for_a_page: bool,
    pub(crate) overrides: Overrides,
    /// The quantizations that will be asked for, so that their own GGUF headers are read.
    pub(crate) quants: Vec<String>,
    /// The draft for speculative decoding, as it was typed.
    draft: Option<String>,
    /// The path of a projector that is not found beside the model by itself.
    projector: Option<String>,
    /// Gives the dimensions of GGUF files that are LFS pointers.
    pub(crate) base_model: Option<String>,
    /// The options that were typed and that only a request makes use of.
    network_options: Vec<&'static str>,
    pub(crate) observer: Observer,
    pub(crate) cache: Cache,
}

impl Default for Loader {
    fn default() -> Self {
        let loader = Self {
            endpoint: DEFAULT_ENDPOINT.to_owned(),
            token: None,
            revision: None,
            offline: false,
            timeout: DEFAULT_TIMEOUT,
            presets: true,
            reads_paths: true,
            finds_uploads: true,
            is_for_a_page: false,
            overrides: Overrides::default(),
            quants: Vec::new(),
            draft: None,
            projector: None,
            base_model: None,
            network_options: Vec::new(),
            observer: Arc::new(|_| ()),
            cache: Cache::of_this_user(),
        };
        #[cfg(feature = "native")]
        let loader = loader.with_environment();
        loader
    }
}

impl Loader {
    /// A loader with the environment's endpoint, token and cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads from this mirror of the Hub, which is then also the only place that gets the token.
    #[must_use]
    pub fn endpoint(self, url: &str) -> Self {
        Self { endpoint: url.trim().trim_end_matches('/').to_owned(), ..self }
    }

    /// Uses this token for gated and private models. An empty one changes nothing.
    #[must_use]
    pub fn token(self, token: &str) -> Self {
        Self { token: Token::new(token, TokenSource::Given).or(self.token), ..self }
    }

    /// Reads this branch, tag or commit.
    #[must_use]
    pub fn revision(self, revision: &str) -> Self {
        Self { revision: Some(revision.to_owned()), ..self }
    }

    /// Makes no request, and answers from the caches or a preset.
    #[must_use]
    pub fn offline(self) -> Self {
        Self { offline: true, ..self }
    }

    /// Gives up on a request that makes next to no progress for this long, up to an hour.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(3600)), ..self }
    }

    /// Never takes a name for a path on this machine. For names that come from someone else.
    #[must_use]
    pub fn without_paths(self) -> Self {
        Self { reads_paths: false, ..self }
    }

    /// Reads no path, and words its warnings for someone who has the calculator page.
    #[doc(hidden)]
    #[must_use]
    pub fn for_a_page(self) -> Self {
        Self { is_for_a_page: true, ..self.without_paths() }
    }

    /// Does not look for a model's quantized uploads, so that no estimate names a download.
    #[must_use]
    pub fn without_uploads(self) -> Self {
        Self { finds_uploads: false, ..self }
    }

    /// The models on the Hub whose ids have these words, the most downloaded first.
    ///
    /// # Errors
    /// If the loader is offline, or the Hub fails or refuses.
    pub async fn search_with(
        &self,
        http: &dyn Http,
        words: &str,
        limit: usize,
    ) -> Result<Vec<SearchHit>> {
        self.hub_for_a_list(http)?.search(words.trim(), limit).await
    }

    /// The text generators that are trending on the Hub, without quantized copies or adapters.
    ///
    /// # Errors
    /// If the loader is offline, or the Hub fails or refuses.
    pub async fn trending_with(&self, http: &dyn Http, limit: usize) -> Result<Vec<SearchHit>> {
        self.hub_for_a_list(http)?.trending(limit).await
    }

    fn hub_for_a_list<'a>(&self, http: &'a dyn Http) -> Result<Hub<'a>> {
        if self.offline {
            return Err(Error::hub("offline mode forbids asking the Hub for a list of models")
                .with_hint("run without --offline and HF_HUB_OFFLINE"));
        }
        self.hub(http, true)
    }

    /// What a typed name stands for.
    fn target(&self, name: &str) -> Result<Target> {
        if self.reads_paths { Target::parse(name) } else { Target::parse_name(name) }
    }
}

/// These block until they are done. Each runs on a thread of its own, and so may be called from
/// inside an async runtime.
#[cfg(feature = "native")]
impl Loader {
    /// Reads a Hub id or address, an Ollama name, a folder, or a file.
    ///
    /// # Errors
    /// If the name makes no sense, the Hub fails or refuses, or a file is broken.
    pub fn load(&self, model: &str) -> Result<Model> {
        block_on(async |http| self.model_named(http, model).await)
    }

    /// As [`Self::search_with`], on this machine's network.
    ///
    /// # Errors
    /// If the loader is offline, or the Hub fails or refuses.
    pub fn search(&self, words: &str, limit: usize) -> Result<Vec<SearchHit>> {
        block_on(async |http| self.search_with(http, words, limit).await)
    }

    /// As [`Self::trending_with`], on this machine's network.
    ///
    /// # Errors
    /// If the loader is offline, or the Hub fails or refuses.
    pub fn trending(&self, limit: usize) -> Result<Vec<SearchHit>> {
        block_on(async |http| self.trending_with(http, limit).await)
    }

    /// The endpoint without a password or path; `None` if it is no address.
    #[cfg(feature = "cli")]
    pub(crate) fn host(&self) -> Option<String> {
        url::Url::parse(&self.endpoint).ok().as_ref().map(crate::source::http::host_of)
    }

    /// Lists a small public model once. Gives the time that took, and the token if it was rejected.
    #[cfg(feature = "cli")]
    pub(crate) fn ping(&self) -> Result<(Duration, Option<TokenSource>)> {
        block_on(async |http| {
            let (hub, started) =
                (self.hub_through(self.client(http).without_retries())?, http.now());
            let listed = hub.list("openai-community/gpt2", crate::source::hub::MAIN).await;
            if hub.model_was_missing() {
                return Err(Error::hub("it answered, but does not have even GPT-2")
                    .with_hint("check HF_ENDPOINT"));
            }
            listed?;
            Ok((http.now() - started, hub.rejected_token()))
        })
    }

    pub(crate) fn load_target(&self, target: &Target) -> Result<Model> {
        block_on(async |http| self.model(http, target).await)
    }

    fn with_environment(mut self) -> Self {
        // Machines behind a mirror set this variable to years.
        if let Some(seconds @ 1.0..=20.0) = hf_home::timeout_seconds() {
            self.timeout = Duration::from_secs_f64(seconds);
        }
        (self.token, self.offline) = (hf_home::implicit_token(), hf_home::is_offline());
        self.endpoint(hf_home::endpoint().as_deref().unwrap_or(DEFAULT_ENDPOINT))
    }
}
