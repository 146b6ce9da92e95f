//! The page's calls: a command and its options in, the command line's JSON out.

use std::sync::Arc;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;

use super::form::{COMMANDS, Described, RigFacts, is_for_the_web};
use super::loaded::LoadedModels;
use super::wording::add_words;
use crate::error::{Result, usage};
use crate::recommend::{TRENDING_MODELS, Trending};
use crate::report::json::Failure;
use crate::request::Body;
use crate::shell::Shell;
use crate::{Catalog, Command, Error, Model, ModelRequest, Request, SearchHit, explain};

/// The parameter that adds the library's words for each value to a reply.
const WORDS: (&str, &str) = ("words", "true");
const SUGGESTED_MODELS: usize = 8;

/// How a [`Calculator`] reaches the Hub.
pub trait ModelReader {
    /// Reads a model. It must not take the name for a path on this machine.
    fn load(&self, request: &ModelRequest) -> impl Future<Output = Result<Model>>;

    /// Finds at most `limit` models whose ids have these words, and does not wait long for the Hub.
    fn search(&self, words: &str, limit: usize) -> impl Future<Output = Result<Vec<SearchHit>>>;

    /// Lists at most `limit` text generators that are trending.
    fn trending(&self, limit: usize) -> impl Future<Output = Result<Vec<SearchHit>>>;
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Found {
    models: Vec<SearchHit>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Redacted {
    command: String,
}

/// Answers the page, and keeps the models that it has read.
pub struct Calculator {
    catalog: Catalog,
    models: LoadedModels,
}

impl Calculator {
    /// A calculator that knows these GPUs.
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, models: LoadedModels::default() }
    }

    /// Makes the next call read its model again.
    pub fn forget_models(&self) {
        self.models.clear();
    }

    /// The JSON for a call, given the parameters of a URL's query, and the error if that is what it holds.
    pub async fn reply(
        &self,
        call: &str,
        query: &str,
        reader: &impl ModelReader,
    ) -> (String, Option<Error>) {
        let parameters = url::form_urlencoded::parse(query.as_bytes()).into_owned();
        let (words, parameters): (Vec<_>, Vec<_>) =
            parameters.partition(|it| (&*it.0, &*it.1) == WORDS);
        let (json, error) =
            match self.json(call, &parameters, reader).await.map_err(Error::on_a_page) {
                Ok(json) => (json, None),
                Err(error) => (Self::error_json(&error), Some(error)),
            };
        if words.is_empty() {
            return (json, error);
        }
        let mut value = serde_json::from_str(&json).expect("it was just written");
        add_words(&mut value);
        (value.to_string(), error)
    }

    async fn json(
        &self,
        call: &str,
        parameters: &[(String, String)],
        reader: &impl ModelReader,
    ) -> Result<String> {
        match (call, parameters) {
            ("options", []) => Ok(to_json(&Described::new())),
            ("rig", [(name, rig)]) if name == "gpu" => {
                Ok(to_json(&RigFacts::of(rig, &self.catalog)?))
            }
            ("forget", []) => {
                self.forget_models();
                Ok("{}".into())
            }
            ("search", [(name, words)]) if name == "text" => {
                Ok(to_json(&Found { models: reader.search(words, SUGGESTED_MODELS).await? }))
            }
            ("redact", [(name, command)]) if name == "command" => Ok(to_json(&Redacted {
                command: explain::without_secrets(command, Shell::Posix)?.text,
            })),
            _ => self.answer(command_named(call)?, parameters, reader).await,
        }
    }

    pub(super) fn error_json(error: &Error) -> String {
        to_json(&Failure::from(error))
    }

    async fn answer(
        &self,
        command: Command,
        parameters: &[(String, String)],
        reader: &impl ModelReader,
    ) -> Result<String> {
        let request = request(command, parameters.iter())?;
        if request.options.text("trending").is_some() {
            return self.recommend_with_trending(&request, reader).await;
        }
        // Only a GGUF repository is read differently for another quantization, since each of its
        // files has a header. Any other model is read once, whichever quantization is asked for.
        let any_quant = parameters.iter().filter(|(name, _)| name != "quant");
        let mut models = self.load(&self::request(command, any_quant)?, reader).await?;
        let names_quants = parameters.iter().any(|(name, value)| name == "quant" && value != "all");
        if names_quants && models.iter().flatten().any(|model| !model.gguf_files.is_empty()) {
            models = self.load(&request, reader).await?;
        }
        let read: Vec<_> = models.iter().map(|it| it.as_deref().map_err(Clone::clone)).collect();
        Ok(to_json(&request.answer_read(&read, &self.catalog)?))
    }

    async fn recommend_with_trending(
        &self,
        request: &Request,
        reader: &impl ModelReader,
    ) -> Result<String> {
        let trending = match self.models.trending() {
            Some(trending) => trending,
            None => self.models.keep_trending(read_trending(reader).await?),
        };
        let models: Vec<&Model> = trending.models.iter().collect();
        let mut answer = request.answer(&models, &self.catalog)?;
        if let Body::Recommend(rankings) = &mut answer.body {
            rankings.note_trending(&trending);
        }
        Ok(to_json(&answer))
    }

    async fn load(
        &self,
        request: &Request,
        reader: &impl ModelReader,
    ) -> Result<Vec<Result<Arc<Model>>>> {
        let load_one = async |wanted: ModelRequest| {
            if let Some(model) = self.models.get(&wanted) {
                return Ok(model);
            }
            let model = Arc::new(reader.load(&wanted).await?);
            self.models.insert(wanted, Arc::clone(&model));
            Ok(model)
        };
        Ok(join_all(request.models()?.into_iter().map(load_one)).await)
    }
}

async fn read_trending(reader: &impl ModelReader) -> Result<Trending> {
    let requests = Trending::requests(reader.trending(TRENDING_MODELS).await?);
    Ok(Trending::of(&requests, join_all(requests.iter().map(|it| reader.load(it))).await))
}

fn command_named(name: &str) -> Result<Command> {
    COMMANDS.into_iter().find(|command| command.to_string() == name).ok_or_else(|| {
        let names = COMMANDS.map(|command| command.to_string()).join(", ");
        usage!("`{name}` is not a call of this page").with_hint(format_args!(
            "the calls are {names}, options, forget, rig?gpu=RIG, search?text=WORDS and redact?command=TEXT"
        ))
    })
}

fn request<'a>(
    command: Command,
    mut parameters: impl Iterator<Item = &'a (String, String)>,
) -> Result<Request> {
    let operand = match command {
        Command::Explain => "command",
        Command::Gpus => "text",
        _ => "model",
    };
    let options = command.options().into_iter().flat_map(|group| group.options);
    let refused_names: Vec<&str> = options
        .filter(|option| !is_for_the_web(option))
        .flat_map(|option| [&[option.name], option.aliases, option.hidden_aliases].concat())
        .collect();
    parameters.try_fold(Request::new(command), |request, (name, value)| {
        let spelled = name.trim_start_matches('-').replace('_', "-");
        if refused_names.contains(&spelled.as_str()) {
            return Err(usage!("`{name}` cannot be set from a web page"));
        }
        if name == operand { Ok(request.operand(value)) } else { request.option(name, value) }
    })
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("answers have only string keys")
}
