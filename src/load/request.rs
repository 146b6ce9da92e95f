//! The options that say which model to read, and how to reach it.

use super::{Loader, Target};
use crate::caveat::Caveat;
use crate::error::{Result, usage};
use crate::limits::{DIMENSION, LAYERS as MOST_LAYERS};
use crate::model::{Model, Overrides, Source};
use crate::options::workload::{DRAFT, MMPROJ, QUANT, REVISION};
use crate::options::{NamedOption, OptionList, Options, values};
#[cfg(feature = "native")]
use crate::source::http::block_on;
use crate::source::hub::MAIN;
use crate::source::{Http, LocalFiles};
use crate::units::parse_parameters;

const PARAMS: NamedOption<u64> = NamedOption::new(
    "params",
    "COUNT",
    "Parameters, such as 7B; wins over what the other dimensions give",
    parse_parameters,
);
const LAYERS: NamedOption<u64> = NamedOption::up_to::<MOST_LAYERS>("layers", "Decoder layers");
const HIDDEN: NamedOption<u64> = dimension("hidden", "Hidden size");
const HEADS: NamedOption<u64> = dimension("heads", "Attention heads");
const KV_HEADS: NamedOption<u64> = dimension("kv-heads", "Key and value heads");
const INTERMEDIATE: NamedOption<u64> = dimension("intermediate", "Width of the MLP");
const VOCAB: NamedOption<u64> = dimension("vocab", "Vocabulary size");

pub(crate) const TOKEN: NamedOption<String> = NamedOption::new(
    "token",
    "TOKEN",
    "For gated and private models [default: HF_TOKEN, or the stored login]",
    |token| Ok(token.to_owned()),
)
.local();
const OFFLINE: NamedOption<bool> =
    NamedOption::switch("offline", "Make no request, and answer from the caches").local();
const TIMEOUT: NamedOption<f64> = NamedOption::new(
    "timeout",
    "SECONDS",
    "How long a request may go without progress [default: 10]",
    |text| values::between(text, 0.1..=3600.0),
)
.local();

pub(crate) const DIMENSION_OPTIONS: OptionList =
    &[&PARAMS, &LAYERS, &HIDDEN, &HEADS, &KV_HEADS, &INTERMEDIATE, &VOCAB];
pub(crate) const HUB_OPTIONS: OptionList = &[&REVISION, &TOKEN, &OFFLINE, &TIMEOUT];

const fn dimension(name: &'static str, help: &'static str) -> NamedOption<u64> {
    NamedOption::new(name, "N", help, values::up_to::<DIMENSION>)
}

/// The dimensions that were typed.
pub(crate) fn dimensions(options: &Options) -> Result<Overrides> {
    Ok(Overrides {
        parameters: options.get(&PARAMS)?,
        layers: options.get(&LAYERS)?,
        hidden: options.get(&HIDDEN)?,
        heads: options.get(&HEADS)?,
        kv_heads: options.get(&KV_HEADS)?,
        intermediate: options.get(&INTERMEDIATE)?,
        vocab: options.get(&VOCAB)?,
    })
}

/// A model that a request needs. Equal ones give the same model, so it can be a cache's key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModelRequest {
    name: Option<String>,
    /// Only the options that change what is read.
    options: Options,
    /// A name with no owner may stand for the only model of that name.
    takes_a_match: bool,
}

impl ModelRequest {
    /// With no name, the typed dimensions are the model.
    pub(crate) fn new(name: Option<&str>, options: &Options) -> Self {
        let bearing = [DIMENSION_OPTIONS, &[&REVISION, &QUANT, &DRAFT, &MMPROJ]].concat();
        Self {
            name: name.map(str::to_owned),
            options: options.only(&bearing),
            takes_a_match: false,
        }
    }

    /// For a name that a person typed. In a command or a claim, a name must be right as it stands.
    pub(crate) fn typed(name: Option<&str>, options: &Options) -> Self {
        Self { takes_a_match: true, ..Self::new(name, options) }
    }

    /// The id, address or path as it was typed; `None` if only dimensions were.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl Loader {
    /// The environment's loader, with the token, timeout and offline mode that the options give.
    #[cfg(feature = "native")]
    pub(crate) fn from_options(options: &Options) -> Result<Self> {
        let token = options.get(&TOKEN)?.unwrap_or_default();
        let mut loader = Self::new().token(&token);
        loader.revision = options.get(&REVISION)?;
        loader.offline |= options.is_on(&OFFLINE);
        if !token.trim().is_empty() {
            loader.network_options.push(TOKEN.name());
        }
        if let Some(seconds) = options.get(&TIMEOUT)? {
            loader.timeout = std::time::Duration::from_secs_f64(seconds);
            loader.network_options.push(TIMEOUT.name());
        }
        Ok(loader)
    }

    /// Reads a model that a [`Request`](crate::Request) needs. Blocks until it is done.
    ///
    /// # Errors
    /// If the name makes no sense, the Hub fails or refuses, or a file is broken.
    #[cfg(feature = "native")]
    pub fn fetch(&self, request: &ModelRequest) -> Result<Model> {
        block_on(async |http| self.load_with(http, request).await)
    }

    /// Reads several models at once, and gives each one's own result, in the order of `requests`.
    #[cfg(feature = "native")]
    pub fn fetch_all(&self, requests: &[ModelRequest]) -> Vec<Result<Model>> {
        use futures_util::{StreamExt, stream};
        /// More would hold too many GGUF headers in memory.
        const AT_ONCE: usize = 8;
        let results = block_on(async |http| {
            let share = crate::source::http::SharedHttp::of(http, requests.len().min(AT_ONCE));
            let loads = stream::iter(requests).map(|request| self.load_with(&share, request));
            Ok(loads.buffered(AT_ONCE).collect().await)
        });
        results.unwrap_or_else(|error| vec![Err(error); requests.len()])
    }

    /// Reads a model that a [`Request`](crate::Request) needs, with this way to make requests.
    ///
    /// # Errors
    /// If the name makes no sense, the Hub fails or refuses, or a file is broken.
    pub async fn load_with(&self, http: &dyn Http, request: &ModelRequest) -> Result<Model> {
        let loader = self.for_request(request)?;
        let mut model = match request.name() {
            Some(name) if request.takes_a_match => loader.model_or_its_match(http, name).await?,
            Some(name) => loader.model_named(http, name).await?,
            None if loader.overrides.is_empty() => {
                return Err(usage!("no model was given")
                    .with_hint("name one, such as Qwen/Qwen3-8B, or give --params 7B"));
            }
            None => loader.with_draft(http, None, async { loader.overrides.model() }).await?,
        };
        model.caveats.extend(loader.unused_options(request, &model));
        Ok(model)
    }

    /// Reads the model in `files`, in place of the one that the request names: a config, a
    /// safetensors or GGUF file, or a folder's files. `http` is for a draft or an adapter's base.
    ///
    /// # Errors
    /// If the files hold no model or are broken, or the Hub fails or refuses.
    pub async fn load_files(
        &self,
        http: &dyn Http,
        files: &dyn LocalFiles,
        request: &ModelRequest,
    ) -> Result<Model> {
        let loader = self.for_request(request)?;
        let mut model = loader.model_in_files(http, files).await?;
        model.caveats.extend(loader.unused_options(request, &model));
        Ok(model)
    }

    /// This loader, with the request's revision, dimensions, quantizations, draft and projector.
    pub(crate) fn for_request(&self, request: &ModelRequest) -> Result<Self> {
        let mut loader = self.clone();
        loader.revision = request.options.get(&REVISION)?.or(loader.revision);
        loader.overrides = dimensions(&request.options)?;
        loader.quants = request.options.get(&QUANT)?.unwrap_or_default();
        loader.draft = request.options.get(&DRAFT)?;
        loader.projector = request.options.get(&MMPROJ)?;
        Ok(loader)
    }

    /// A warning for each loading option that was typed and had no effect on this model.
    fn unused_options(&self, request: &ModelRequest, model: &Model) -> Vec<Caveat> {
        let mut unused = Vec::new();
        let is_from_hub = |model: &Model| {
            matches!(model.origin.source, Source::Hub | Source::Preset)
                || model.origin.base.is_some()
        };
        let models = || [model].into_iter().chain(model.draft.as_deref());
        if let Some(revision) = &self.revision {
            if matches!(model.origin.source, Source::Manual | Source::Local | Source::Ollama) {
                unused.push(Caveat::no_effect(REVISION.name(), "the model is not on the Hub"));
            } else if let Some(Ok(Target::Hub { revision: Some(in_address), .. })) =
                request.name().map(Target::on_hub)
                && in_address != *revision
                && in_address != MAIN
            {
                let (option, why) = (
                    format!("the address's {in_address}"),
                    format!("--revision {revision} replaces it"),
                );
                unused.push(Caveat::NoEffect { option, why: why.into() });
            }
        }
        if self.projector.is_some() && model.origin.source == Source::Manual {
            unused.push(Caveat::no_effect(MMPROJ.name(), "the model is typed dimensions"));
        }
        // GGUF pointers on disk take their dimensions from a base model on the Hub.
        let needed_a_base = !model.gguf_files.is_empty() && model.gguf_metadata.is_empty();
        let asked_the_hub = needed_a_base || models().any(is_from_hub);
        let asked_ollama = models().any(|model| model.origin.source == Source::Ollama);
        for &name in &self.network_options {
            if self.offline {
                unused.push(Caveat::no_effect(name, "this is offline mode"));
            } else if !(asked_the_hub || (asked_ollama && name == TIMEOUT.name())) {
                unused.push(Caveat::no_effect(name, "nothing is read from the Hub"));
            }
        }
        unused
    }
}
