//! Reads a pasted `ollama run`, with the server's variables and any Modelfile that comes before it.

use super::settings::{SCHED_SPREAD, SERVER_CONTEXT};
use crate::caveat::Caveat;
use crate::engine::CacheType;
use crate::engine::arguments::{Arguments, ParsedCommand, ShellCommand};
use crate::engine::llama_cpp::settings::{FIT_TARGET, FLASH_ATTN, GPU_LAYERS, UBATCH};
use crate::engine::options::KV_TYPE;
use crate::options::workload::{BATCH, CONTEXT, QUANT};
use crate::quant::Recipe;

/// No flag of `ollama run` bears on memory. These take no value, or only after `=`.
const SWITCHES: &[&str] = &[
    "--experimental", "--hidethinking", "--insecure", "--nowordwrap", "--think", "--truncate",
    "--verbose",
];
const FLAGS_WITH_VALUES: &[&str] = &["--dimensions", "--format", "--keepalive"];
/// The rest of `envconfig/config.go`, without `OLLAMA_` in front.
const HARMLESS_VARIABLES: &[&str] = &[
    "API_KEY", "AUTH", "DEBUG", "DEBUG_LOG_REQUESTS", "EDITOR", "GO_TEMPLATE", "HOST",
    "IGPU_ENABLE", "KEEP_ALIVE", "LLM_LIBRARY", "LOAD_TIMEOUT", "MAX_LOADED_MODELS", "MAX_QUEUE",
    "MAX_TRANSFER_STREAMS", "MODELS", "NEW_ENGINE", "NOHISTORY", "NOPRUNE", "NO_CLOUD", "ORIGINS",
    "REMOTES", "VULKAN",
];
const HUB_HOSTS: [&str; 2] = ["hf.co/", "huggingface.co/"];

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let mut parsed = ParsedCommand::default();
    if is_server(command) {
        read_variables(command, &mut parsed);
        return Some(parsed);
    }
    let mut arguments = Arguments::split(words_of(command, "run")?, SWITCHES);
    // The model comes first among the bare words, and the prompt after it.
    let mut words = std::mem::take(&mut arguments.positional);
    for (_, values) in arguments.take_all(FLAGS_WITH_VALUES) {
        words.extend(values.into_iter().skip(1));
    }
    parsed.unknown_flags = arguments.unknown_flags(SWITCHES);
    match words.first() {
        Some(name) => read_model(name, &command.earlier, &mut parsed),
        None => parsed.refusal = Some("`ollama run` needs a model's name".into()),
    }

    let server = command.earlier.iter().rfind(|earlier| is_server(earlier));
    read_variables(server.unwrap_or(command), &mut parsed);
    let is_misplaced = |(name, value): &&(String, String)| {
        bears_on_memory(name) && server.is_none_or(|server| server.variable(name) != Some(value))
    };
    for (name, _) in command.variables.iter().filter(is_misplaced) {
        parsed
            .warnings
            .push(Caveat::ServerVariable { name: name.clone(), is_left_out: server.is_some() });
    }
    Some(parsed)
}

/// The words after `ollama SUBCOMMAND`.
fn words_of<'a>(command: &'a ShellCommand, subcommand: &str) -> Option<&'a [String]> {
    let (first, rest) = command.arguments.split_first()?;
    if command.program == "ollama" && first == subcommand { Some(rest) } else { None }
}

fn is_server(command: &ShellCommand) -> bool {
    let image = command.program.split(':').next().unwrap_or_default();
    let is_image = image.ends_with("ollama/ollama")
        && command.arguments.first().is_none_or(|it| it == "serve");
    is_image || ["serve", "start"].into_iter().any(|name| words_of(command, name).is_some())
}

fn bears_on_memory(variable: &str) -> bool {
    match variable.strip_prefix("OLLAMA_") {
        Some(rest) => !HARMLESS_VARIABLES.contains(&rest),
        None => variable.starts_with("LLAMA_ARG_"),
    }
}

fn read_variables(command: &ShellCommand, parsed: &mut ParsedCommand) {
    for (name, value) in command.variables.iter().filter(|(name, _)| bears_on_memory(name)) {
        let value = value.trim().trim_matches(['"', '\'']);
        // Ollama takes any word but these for true.
        let is_on = !["0", "f", "false"].contains(&value.to_lowercase().as_str());
        let options = &mut parsed.options;
        match (name.as_str(), value.parse::<u64>()) {
            _ if value.is_empty() => {}
            ("OLLAMA_CONTEXT_LENGTH" | "OLLAMA_NUM_PARALLEL" | "OLLAMA_GPU_OVERHEAD", Ok(0)) => {}
            ("OLLAMA_CONTEXT_LENGTH", Ok(tokens)) => options.set(SERVER_CONTEXT.name(), tokens),
            ("OLLAMA_NUM_PARALLEL", Ok(sequences)) => options.set(BATCH.name(), sequences),
            ("OLLAMA_CONTEXT_LENGTH" | "OLLAMA_NUM_PARALLEL", Err(_)) => {
                let why = "Ollama reads only a plain whole number there".into();
                parsed.warnings.push(Caveat::NoEffect { option: format!("{name}={value}"), why });
            }
            ("OLLAMA_KV_CACHE_TYPE", _) => match value.parse::<CacheType>() {
                Ok(kind)
                    if super::CACHE_TYPES.contains(&kind)
                        && value.eq_ignore_ascii_case(&kind.to_string()) =>
                {
                    options.set(KV_TYPE.name(), kind);
                }
                _ => {
                    parsed.refusal =
                        Some(format!("{name}={value} is no cache type; write f16, q8_0 or q4_0"))
                }
            },
            ("OLLAMA_FLASH_ATTENTION", _) => {
                options.set(FLASH_ATTN.name(), if is_on { "on" } else { "off" })
            }
            ("OLLAMA_SCHED_SPREAD", _) if is_on => options.set(SCHED_SPREAD.name(), true),
            ("OLLAMA_SCHED_SPREAD", _) => {}
            ("LLAMA_ARG_FIT_TARGET", Ok(mib)) => options.set(FIT_TARGET.name(), mib),
            ("OLLAMA_GPU_OVERHEAD", _) => {
                parsed.warnings.push(Caveat::unmodelled(
                    name,
                    "it can lower the default context, and llama-server does not keep it free",
                ));
            }
            _ => parsed.unknown_flags.push(name.clone()),
        }
    }
    let options = &mut parsed.options;
    if let (Ok(Some(kind)), Some("off")) = (options.get(&KV_TYPE), options.text(FLASH_ATTN.name()))
        && kind.is_quantized()
    {
        parsed.refusal = Some(format!(
            "OLLAMA_KV_CACHE_TYPE={kind} needs flash attention, which OLLAMA_FLASH_ATTENTION turns off"
        ));
        options.remove(FLASH_ATTN.name());
    }
}

/// A model that an earlier command creates stands for what its Modelfile starts from.
fn read_model(name: &str, earlier: &[ShellCommand], parsed: &mut ParsedCommand) {
    let creates_it = |command: &ShellCommand| {
        let untagged = name.strip_suffix(":latest").unwrap_or(name);
        words_of(command, "create")
            .is_some_and(|words| words.iter().any(|word| word == name || word == untagged))
    };
    let Some(position) = earlier.iter().rposition(creates_it) else {
        return set_model(name, parsed);
    };
    let printers =
        earlier[..position].iter().filter(|it| ["printf", "echo"].contains(&it.program.as_str()));
    let text: Vec<_> =
        printers.flat_map(|it| &it.arguments).map(|word| word.replace("\\n", "\n")).collect();
    for line in text.iter().flat_map(|text| text.lines()) {
        let (instruction, rest) = line.trim().split_once(' ').unwrap_or_default();
        if instruction.eq_ignore_ascii_case("FROM") && parsed.model.is_none() {
            set_model(rest.trim(), parsed);
        } else if instruction.eq_ignore_ascii_case("PARAMETER") {
            let (key, value) = rest.trim().split_once(' ').unwrap_or_default();
            match (key, value.trim().parse::<u64>()) {
                ("num_ctx", Ok(tokens @ 1..)) => parsed.options.set(CONTEXT.name(), tokens),
                ("num_batch", Ok(size @ 1..)) => parsed.options.set(UBATCH.name(), size),
                ("num_gpu", Ok(layers)) => parsed.options.set(GPU_LAYERS.name(), layers),
                _ => {}
            }
        }
    }
    if parsed.model.is_none() {
        let instead =
            format!("it is not in the command, so {name} is looked for among the installed models");
        parsed.warnings.push(Caveat::unmodelled(format_args!("the Modelfile of {name}"), instead));
        set_model(name, parsed);
    }
}

fn set_model(name: &str, parsed: &mut ParsedCommand) {
    let address = name.strip_prefix("https://").unwrap_or(name);
    let on_hub = HUB_HOSTS.iter().find_map(|host| address.strip_prefix(host));
    let tag = address.rsplit_once(':').map_or("", |(_, tag)| tag);
    parsed.model = Some(match on_hub.map(|path| path.split(':').next().unwrap_or(path)) {
        Some(repository) if tag.ends_with(".gguf") => format!("hf.co/{repository}/blob/main/{tag}"),
        Some(_) => address.to_owned(),
        None if name.starts_with(['.', '/']) || name.ends_with(".gguf") => name.to_owned(),
        None => format!("ollama:{name}"),
    });
    // `--model` replaces only the model, so a Hub tag's quantization must be kept apart from it.
    if on_hub.is_some() && tag.parse::<Recipe>().is_ok() {
        parsed.options.set(QUANT.name(), tag);
    }
}
