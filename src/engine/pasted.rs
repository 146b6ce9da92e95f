//! An engine's command as it was pasted, and what the engine makes of it.

use super::flags::Arguments;
use super::llama_cpp::settings::LlamaSettings;
use super::mlx::settings::MlxSettings;
use super::ollama::settings::OllamaSettings;
use super::sglang::settings::SglangSettings;
use super::vllm::settings::VllmSettings;
use super::{CacheType, Engine};
use crate::shell::{Variable, Word};
use crate::units::Tokens;

/// How the tags start that follow an engine's releases.
const CURRENT_TAGS: [&str; 5] = ["latest", "server", "light", "full", "rocm"];

/// One command, split into words as a shell would, with nothing run or expanded.
#[derive(Clone, Debug, Default)]
pub(crate) struct ShellCommand {
    /// The environment variables that reach it.
    pub variables: Vec<Variable>,
    /// The program without its folder, the module of `python -m`, or the image of `docker run`.
    pub program: String,
    /// The words after that.
    pub arguments: Vec<Word>,
    /// The image of the container that it runs in.
    pub image: Option<String>,
    /// `--engine-version`.
    pub version: Option<String>,
    /// The commands that were pasted before it, such as a conversion or `ollama serve`.
    pub earlier: Vec<ShellCommand>,
    /// The lines that were written to files before it, such as a Modelfile's.
    pub written_lines: Vec<String>,
}

impl ShellCommand {
    pub(crate) fn variable(&self, name: &str) -> Option<&Word> {
        self.variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// The words after a subcommand, if the first word is one of these.
    pub(super) fn after(&self, subcommands: &[&str]) -> Option<&[Word]> {
        let (first, rest) = self.arguments.split_first()?;
        subcommands.contains(&first.text.as_str()).then_some(rest)
    }

    /// The engine's release as it was given, or as its image is tagged; `None` for the current one.
    pub(crate) fn release(&self, engine: Engine) -> Option<String> {
        let image = self.image.as_deref().filter(|image| image.contains(engine.id()));
        let tag = image.and_then(|it| it.rsplit('/').next()?.split('@').next()?.split_once(':'));
        let is_release = |part: &&str| match part.strip_prefix('b') {
            Some(build) => build.parse::<u32>().is_ok(),
            None => {
                part.trim_start_matches('v').starts_with(char::is_numeric) && part.contains('.')
            }
        };
        // A tag such as `gptoss` or `nightly` is of some release, and not of the current one.
        let is_current = |tag: &str| CURRENT_TAGS.iter().any(|it| tag.starts_with(it));
        let tagged = tag.and_then(|(_, tag)| {
            tag.split('-').find(is_release).or((!is_current(tag)).then_some(tag))
        });
        self.version.clone().or(tagged.map(|it| it.trim_start_matches('v').to_owned()))
    }
}

/// What a command asks its engine for, once each of its faults is mended.
#[derive(Clone, Debug)]
pub(crate) struct ParsedCommand {
    /// Its flags, and all that there is to say about them.
    pub arguments: Arguments,
    pub settings: Stated,
    pub model: Option<NamedModel>,
    pub files: Files,
    pub revision: Option<String>,
    pub projector: Option<String>,
    pub draft: Option<String>,
    pub quant: Option<String>,
    /// `quant` holds only for a checkpoint that is not quantized: `--dtype float16` leaves AWQ as it is.
    pub keeps_packing: bool,
    /// Of one sequence; `None` if the engine picks it.
    pub context: Option<Tokens>,
    pub scaling: Option<Scaling>,
    /// The sequences that have a context of their own, if the command decides that.
    pub sequences: Option<u64>,
    /// The sequences that run at once, if they are more, and so share that context.
    pub slots: Option<u64>,
    pub cache_type: Option<CacheType>,
    /// The one that it listens on, if it is a server and that is known.
    pub port: Option<u16>,
    /// Its image has a build for the CPU alone.
    pub is_cpu_build: bool,
    /// Which of the earlier commands starts the server that loads the model.
    pub server: Option<usize>,
    /// It only asks a server for the model, and none of the earlier commands starts that.
    pub is_client: bool,
    /// Which of the earlier commands make the model.
    pub preparations: Vec<usize>,
}

/// An engine's own settings, as a command states them.
#[derive(Clone, Debug)]
#[allow(private_interfaces, reason = "only an engine's own folder looks inside")]
pub(crate) enum Stated {
    LlamaCpp(LlamaSettings),
    Vllm(VllmSettings),
    Ollama(OllamaSettings),
    Mlx(MlxSettings),
    Sglang(SglangSettings),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedModel {
    /// As MODEL would be typed.
    pub name: String,
    /// The engine looks for it on the disk only.
    pub is_path: bool,
    pub has_expansion: bool,
}

/// The files that a command's model must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Files {
    Any,
    Checkpoint,
    Gguf,
    /// A GGUF file that is not split.
    OneGguf,
}

/// Rope scaling, such as YaRN, which lets a model read past its limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    pub factor: f64,
    /// The length that is scaled, if it is not the model's limit.
    pub original: Option<Tokens>,
    /// The most that the engine then allows, if that is set apart from the scaling.
    pub ceiling: Option<Tokens>,
}

impl Scaling {
    /// How many times `limit` the command can serve.
    pub(crate) fn factor_over(self, limit: Tokens) -> f64 {
        let reach = self.original.unwrap_or(limit).get() as f64 * self.factor;
        reach.min(self.ceiling.map_or(f64::MAX, |it| it.get() as f64)) / limit.get().max(1) as f64
    }
}

impl NamedModel {
    pub(super) fn new(word: &Word) -> Self {
        Self { name: word.text.clone(), is_path: false, has_expansion: word.has_expansion() }
    }
}

impl ParsedCommand {
    /// A command that states nothing but its engine's settings.
    pub(super) fn new(arguments: Arguments, settings: Stated) -> Self {
        Self {
            arguments,
            settings,
            model: None,
            files: Files::Any,
            revision: None,
            projector: None,
            draft: None,
            quant: None,
            keeps_packing: false,
            context: None,
            scaling: None,
            sequences: None,
            slots: None,
            cache_type: None,
            port: None,
            is_cpu_build: false,
            server: None,
            is_client: false,
            preparations: Vec::new(),
        }
    }
}
