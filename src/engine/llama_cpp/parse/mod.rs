//! Reads a `llama-server` or `llama-cli` command (`common/arg.cpp`).

mod models;
mod placement;

use std::sync::LazyLock;

use super::builds::Build;
use super::settings::{
    self, CacheTypes, DEFAULT_LOGICAL_BATCH, DEFAULT_SERVER_SLOTS, DEFAULT_UBATCH, LlamaSettings,
    MAX_SEQUENCES,
};
use crate::caveat::Caveat;
use crate::engine::flags::{Arguments, Operands, Program, Syntax, Table};
use crate::engine::pasted::Scaling;
use crate::engine::{CacheType, Engine, Files, ParsedCommand, ShellCommand, Stated};
use crate::limits;
use crate::shell::Word;
use crate::text::contains_any;
use crate::units::Tokens;

pub(in crate::engine) static FLAGS: LazyLock<Table> =
    LazyLock::new(|| Table::new(Engine::LlamaCpp, Syntax::LlamaCpp, include_str!("../flags.txt")));

const SERVER: &str = "server";
const USUAL_PORT: u16 = 8080;
/// An image whose tag has none of these is built for the CPU.
const GPU_BACK_ENDS: [&str; 6] = ["cuda", "rocm", "vulkan", "intel", "musa", "openvino"];

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let (name, words) = program(command)?;
    let model_flag = |model: &str| if model.ends_with(".gguf") { "-m" } else { "-hf" };
    let mut flags =
        FLAGS.read(Program { name, operands: Operands::None, model_flag }, command, words)?;
    let build = command.release(Engine::LlamaCpp).and_then(|it| Build::named(&it).ok());
    let mut settings =
        LlamaSettings { build: build.unwrap_or_default(), ..LlamaSettings::default() };
    let named = models::read(&mut flags, &mut settings);
    let sequences = read_sequences(&mut flags, &mut settings, name == SERVER);
    let context = read_context(&mut flags, &mut settings, sequences);
    let scaling = read_scaling(&mut flags);
    read_attention(&mut flags, &mut settings);
    placement::read(&mut flags, &mut settings);

    let CacheTypes { keys, values } = settings.cache_types;
    let image = command.image.as_deref().and_then(|it| it.split_once("/llama.cpp:"));
    Some(ParsedCommand {
        model: named.model,
        files: Files::Gguf,
        projector: named.projector,
        draft: named.draft,
        quant: named.quant,
        context,
        scaling,
        sequences: Some(sequences),
        slots: settings.server_slots,
        cache_type: Some(keys).filter(|it| *it == values && settings::CACHE_TYPES.contains(it)),
        port: flags.port(USUAL_PORT).filter(|_| name == SERVER),
        is_cpu_build: image.is_some_and(|(owner, tag)| {
            owner.starts_with("ghcr.io/gg") && !contains_any(tag, &GPU_BACK_ENDS)
        }),
        ..ParsedCommand::new(flags, Stated::LlamaCpp(settings))
    })
}

/// Which program the command starts, as the table calls it, and the words that it gets.
fn program(command: &ShellCommand) -> Option<(&'static str, &[Word])> {
    let (name, words) = (command.program.as_str(), &command.arguments[..]);
    let image_tag = name.split_once("llama.cpp:").and_then(|(_, tag)| tag.split('-').next());
    let after = |name, subcommands| Some((name, command.after(subcommands)?));
    match image_tag.unwrap_or(name) {
        // `server` and `main` are the programs' names from before mid-2024.
        "llama-server" | "server" => Some((SERVER, words)),
        "llama-cli" | "light" => Some(("cli", words)),
        "llama-completion" | "main" => Some(("completion", words)),
        "llama-mtmd-cli" => Some(("mtmd-cli", words)),
        "llama" => after(SERVER, &["serve", "server"]).or(after("cli", &["cli"])),
        "full" => after(SERVER, &["--server", "-s"])
            .or(after("cli", &["--run", "-r"]))
            .or(after("completion", &["--run-legacy", "-l"])),
        _ => None,
    }
}

/// The sequences among which `-c` is divided.
fn read_sequences(flags: &mut Arguments, settings: &mut LlamaSettings, is_server: bool) -> u64 {
    let stated = match flags.integer("-np").map(u64::try_from) {
        Some(Ok(count @ 1..=MAX_SEQUENCES)) => Some(count),
        Some(Ok(_)) => {
            flags.refuse("-np", format_args!("it runs from 1 to {MAX_SEQUENCES} sequences"));
            None
        }
        _ => None,
    };
    settings.server_slots = (is_server && stated.is_none()).then_some(DEFAULT_SERVER_SLOTS);
    settings.kv_unified =
        settings.server_slots.is_some() || flags.is_on("--kv-unified") && stated > Some(1);
    stated.unwrap_or(1)
}

/// `-c` is the total over all sequences. This gives the length of one.
fn read_context(
    flags: &mut Arguments,
    settings: &mut LlamaSettings,
    sequences: u64,
) -> Option<Tokens> {
    let slots = settings.server_slots.unwrap_or(sequences);
    let by_slots = flags.positive("--kv-unified-per-slot").map(|tokens| tokens * slots);
    let stated = flags.integer("-c").map(|total| total.max(0).unsigned_abs());
    settings.keeps_trained_context = stated == Some(0);
    settings.fit_min_context =
        flags.integer("--fit-ctx").map(|it| Tokens::new(it.max(1).unsigned_abs()));
    let total = stated.or(by_slots).filter(|&total| total > 0)?;
    Some(Tokens::new(total.div_ceil(sequences).min(limits::CONTEXT)))
}

fn read_scaling(flags: &mut Arguments) -> Option<Scaling> {
    let mut number = |name| flags.text(name)?.parse::<f64>().ok().filter(|&it| it > 0.0);
    let factor = number("--rope-scale").or(number("--rope-freq-scale").map(f64::recip))?;
    let original = flags.positive("--yarn-orig-ctx").map(Tokens::new);
    if flags.text("--rope-scaling").as_deref() == Some("yarn") {
        return Some(Scaling { factor, original, ceiling: None });
    }
    let why = "only under --rope-scaling yarn does the server allow more than the model's limit";
    flags.warnings.push(Caveat::NoEffect { option: "the rope scaling".into(), why: why.into() });
    None
}

fn read_attention(flags: &mut Arguments, settings: &mut LlamaSettings) {
    let batch = flags.positive("-b").unwrap_or(DEFAULT_LOGICAL_BATCH);
    let ubatch = match flags.integer("-ub") {
        Some(size @ 1..) => size.unsigned_abs(),
        Some(_) => batch,
        None => DEFAULT_UBATCH,
    };
    settings.ubatch = Some(ubatch.min(batch).min(limits::BATCH));
    settings.swa_full = flags.is_on("--swa-full");

    let mut cache_type = |name| flags.value(name, settings::cache_type).unwrap_or(CacheType::F16);
    let (keys, values) = (cache_type("-ctk"), cache_type("-ctv"));
    settings.cache_types = CacheTypes { keys, values };
    if flags.unless(&["-1", ""], "-fa", &settings::FLASH_ATTN) == Some(false) {
        if values.is_quantized() {
            flags.refuse("-fa", format_args!("-ctv {values} needs flash attention"));
        } else {
            settings.flash_attn = Some(false);
        }
    }
}
