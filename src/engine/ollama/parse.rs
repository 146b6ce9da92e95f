//! Reads a pasted `ollama run`, with the server's variables and any Modelfile that comes before it.

use std::sync::LazyLock;

use super::settings::{OllamaSettings, Parameters, ServerSettings};
use crate::caveat::Caveat;
use crate::engine::flags::{Arguments, Operands, Program, Syntax, Table};
use crate::engine::llama_cpp::settings::FIT_TARGET;
use crate::engine::pasted::NamedModel;
use crate::engine::{CacheType, Engine, Files, ParsedCommand, ShellCommand, Stated};
use crate::limits;
use crate::quant::Recipe;
use crate::shell::Word;
use crate::units::Tokens;

pub(in crate::engine) static FLAGS: LazyLock<Table> =
    LazyLock::new(|| Table::new(Engine::Ollama, Syntax::Cobra, include_str!("flags.txt")));

const HUB_HOSTS: [&str; 2] = ["hf.co/", "huggingface.co/"];

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let (operands, words) = match server_words(command) {
        Some(words) => (Operands::None, words),
        None => (Operands::ModelAndPrompt, words_of(command, &["run"])?),
    };
    let is_client = operands != Operands::None;
    let server = command.earlier.iter().rposition(|it| is_client && server_words(it).is_some());
    let variables = server.map_or(command, |index| &command.earlier[index]).variables.clone();
    let served = ShellCommand { variables, earlier: Vec::new(), ..command.clone() };
    let mut flags =
        FLAGS.read(Program { name: "run", operands, model_flag: |_| "" }, &served, words)?;
    for (name, value) in
        command.variables.iter().filter(|(name, _)| is_client && FLAGS.bears_on_memory(name))
    {
        if server.is_none() || served.variable(name).is_none_or(|it| it.text != value.text) {
            flags
                .warnings
                .push(Caveat::ServerVariable { name: name.clone(), is_left_out: server.is_some() });
        }
    }

    let (cache_type, sequences) =
        (read_cache_type(&mut flags), number(&mut flags, "OLLAMA_NUM_PARALLEL"));
    let settings = read_server(&mut flags, cache_type);
    let Source { name, mut parameters, created_by } = source(&mut flags, &command.earlier);
    let context = parameters.num_ctx.take();
    let mut parsed = ParsedCommand {
        context,
        // A server that was started elsewhere may have any number.
        sequences: sequences
            .or((server.is_some() || !is_client).then_some(1))
            .map(|it| it.min(limits::BATCH)),
        cache_type,
        server,
        is_client: is_client && server.is_none(),
        preparations: Vec::from_iter(created_by),
        ..ParsedCommand::new(flags, Stated::Ollama(OllamaSettings { server: settings, parameters }))
    };
    if let Some(name) = name {
        set_model(&name, &mut parsed);
    }
    Some(parsed)
}

/// The words after `ollama SUBCOMMAND`.
fn words_of<'a>(command: &'a ShellCommand, subcommands: &[&str]) -> Option<&'a [Word]> {
    command.after(subcommands).filter(|_| command.program == "ollama")
}

fn server_words(command: &ShellCommand) -> Option<&[Word]> {
    let is_image = command.program.split(':').next()?.ends_with("ollama/ollama");
    match command.after(&["serve", "start"]) {
        None if is_image && command.arguments.is_empty() => Some(&[]),
        words => words.filter(|_| is_image || command.program == "ollama"),
    }
}

/// A variable's value as Ollama trims it; `None` if that leaves nothing.
fn setting(flags: &mut Arguments, name: &str) -> Option<String> {
    Some(flags.text(name)?.trim().trim_matches(['"', '\'']).to_owned()).filter(|it| !it.is_empty())
}

fn number(flags: &mut Arguments, name: &str) -> Option<u64> {
    let value = setting(flags, name)?;
    let number = value.parse().ok();
    if number.is_none() {
        let why = "Ollama reads only a plain whole number there, and keeps its default".into();
        flags.warnings.push(Caveat::Misread { written: format!("{name}={value}"), why });
    }
    number.filter(|&number| number > 0)
}

fn read_cache_type(flags: &mut Arguments) -> Option<CacheType> {
    const NAME: &str = "OLLAMA_KV_CACHE_TYPE";
    let value = setting(flags, NAME)?;
    let kind = super::CACHE_TYPES.iter().find(|kind| value.eq_ignore_ascii_case(&kind.to_string()));
    if kind.is_none() {
        flags.refuse(NAME, "it is no cache type; write f16, q8_0 or q4_0");
    }
    kind.copied()
}

fn read_server(flags: &mut Arguments, cache_type: Option<CacheType>) -> ServerSettings {
    const FLASH_ATTENTION: &str = "OLLAMA_FLASH_ATTENTION";
    // Ollama takes any word but these for true.
    let mut switch =
        |name| Some(!["0", "f", "false"].contains(&&*setting(flags, name)?.to_lowercase()));
    let (mut flash_attention, spreads) = (switch(FLASH_ATTENTION), switch("OLLAMA_SCHED_SPREAD"));
    if let Some(kind) =
        cache_type.filter(|kind| kind.is_quantized() && flash_attention == Some(false))
    {
        flags.refuse(
            FLASH_ATTENTION,
            format_args!("OLLAMA_KV_CACHE_TYPE={kind} needs flash attention"),
        );
        flash_attention = None;
    }
    if number(flags, "OLLAMA_GPU_OVERHEAD").is_some() {
        let instead = "it can lower the default context, and llama-server does not keep it free";
        flags.unmodelled("OLLAMA_GPU_OVERHEAD", Some(instead));
    }
    ServerSettings {
        context: number(flags, "OLLAMA_CONTEXT_LENGTH")
            .map(|it| Tokens::new(it.min(limits::CONTEXT))),
        flash_attention,
        spreads: spreads == Some(true),
        fit_target: flags.unless(&[""], "LLAMA_ARG_FIT_TARGET", &FIT_TARGET),
    }
}

/// What a command runs.
#[derive(Default)]
struct Source {
    name: Option<Word>,
    parameters: Parameters,
    /// The index of the earlier command that creates it.
    created_by: Option<usize>,
}

/// A model that an earlier command creates stands for what its Modelfile starts from.
fn source(flags: &mut Arguments, earlier: &[ShellCommand]) -> Source {
    let Some(name) = flags.operand() else { return Source::default() };
    let is_named = |word: &Word| {
        word.text.trim_end_matches(":latest") == name.text.trim_end_matches(":latest")
    };
    let creates_it = |it: &ShellCommand| {
        words_of(it, &["create"]).is_some_and(|words| words.iter().any(is_named))
    };
    let mut source =
        Source { created_by: earlier.iter().rposition(creates_it), ..Source::default() };
    for line in source.created_by.iter().flat_map(|&index| &earlier[index].written_lines) {
        let (instruction, rest) = line.trim().split_once([' ', '\t']).unwrap_or_default();
        let (key, value) = rest.trim().split_once([' ', '\t']).unwrap_or_default();
        match (instruction.to_uppercase().as_str(), value.trim().parse()) {
            ("FROM", _) => _ = source.name.get_or_insert(Word::new(rest.trim())),
            ("PARAMETER", Ok(value)) => source.parameters.set(key, value),
            (instruction @ ("ADAPTER" | "DRAFT"), _) => {
                let instead = "the file that it names is left out";
                flags.unmodelled(format_args!("the Modelfile's {instruction}"), Some(instead));
            }
            _ => {}
        }
    }
    if source.created_by.is_some() && source.name.is_none() {
        let instead = format!(
            "it is not in the command, so {} is looked for among the installed models",
            name.text
        );
        flags.unmodelled(format_args!("the Modelfile of {}", name.text), Some(&instead));
    }
    Source { name: source.name.or(Some(name)), ..source }
}

fn set_model(word: &Word, parsed: &mut ParsedCommand) {
    let name = word.text.as_str();
    let address = name.strip_prefix("https://").unwrap_or(name);
    let on_hub = HUB_HOSTS.iter().find_map(|host| address.strip_prefix(host));
    let tag = address.rsplit_once(':').map_or("", |(_, tag)| tag);
    let is_path = on_hub.is_none() && (name.starts_with(['.', '/']) || name.ends_with(".gguf"));
    let name = match on_hub.map(|path| path.split(':').next().unwrap_or(path)) {
        Some(repository) if tag.ends_with(".gguf") => format!("hf.co/{repository}/blob/main/{tag}"),
        Some(_) => address.to_owned(),
        None if is_path || word.has_expansion() => name.to_owned(),
        None => format!("ollama:{name}"),
    };
    parsed.model = Some(NamedModel { name, is_path, ..NamedModel::new(word) });
    if on_hub.is_some() {
        parsed.files = Files::OneGguf;
        // `--model` replaces only the model, so a Hub tag's quantization must be kept apart from it.
        parsed.quant = tag.parse::<Recipe>().is_ok().then(|| tag.to_owned());
    }
}
