//! Reads a pasted `mlx_lm` command, with any conversion that comes before it.

use std::sync::LazyLock;

use super::runner::UNSTATED_CONTEXT;
use super::settings::{MlxSettings, PREFILL_STEP_SIZE, PROMPT_CONCURRENCY};
use super::weights::{GROUP_SIZE, WIDTHS};
use crate::caveat::Caveat;
use crate::engine::flags::{Arguments, Operands, Program, Syntax, Table};
use crate::engine::pasted::NamedModel;
use crate::engine::{CacheType, Engine, ParsedCommand, ShellCommand, Stated};
use crate::format::names;
use crate::limits;
use crate::options::workload::BATCH;
use crate::shell::Word;
use crate::units::Tokens;

pub(in crate::engine) static FLAGS: LazyLock<Table> =
    LazyLock::new(|| Table::new(Engine::Mlx, Syntax::Argparse, include_str!("flags.txt")));

/// What every program but the server loads when it is given no `--model`.
const DEFAULT_MODEL: &str = "mlx-community/Llama-3.2-3B-Instruct-4bit";
const DEFAULT_QUANTIZED_KV_START: u64 = 5000;
const DEFAULT_PROMPT_CONCURRENCY: u64 = 8;
/// A rough figure for English text, which is enough for a prompt that fits on a command line.
const BYTES_PER_TOKEN: usize = 4;

const USUAL_PORT: u16 = 8080;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum MlxProgram {
    Server,
    Generate,
    Chat,
    Benchmark,
    Convert,
}

/// A checkpoint, and the quantization that it is loaded in or converted to.
#[derive(Clone)]
struct Weights {
    model: Option<NamedModel>,
    quant: String,
}

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let (program, mut flags) = read(command)?;
    let (mut conversions, mut preparations) = (Vec::new(), Vec::new());
    for (index, earlier) in command.earlier.iter().enumerate() {
        let Some((MlxProgram::Convert, mut its_flags)) = read(earlier) else { continue };
        conversions.push(conversion(&mut its_flags));
        preparations.push(index);
        flags.warnings.append(&mut its_flags.warnings);
    }
    // A folder that an earlier command converts stands for the model that it is made from.
    let plain = |path: &str| path.trim_start_matches("./").trim_end_matches('/').to_owned();
    let resolve = |path: Word| match conversions
        .iter()
        .rfind(|(folder, _)| plain(folder) == plain(&path.text))
    {
        Some((_, weights)) => weights.clone(),
        None => {
            Weights { model: Some(NamedModel::new(&path)), quant: quant_in_name(&path.text).into() }
        }
    };
    let weights = match (program, flags.word("--model")) {
        (MlxProgram::Convert, _) => conversion(&mut flags).1,
        (_, Some(path)) => resolve(path),
        (MlxProgram::Server, None) => Weights { model: None, quant: "native".into() },
        (_, None) => Weights { quant: "native".into(), ..resolve(Word::new(DEFAULT_MODEL)) },
    };
    let draft = flags.word("--draft-model").map(resolve);
    let cache_type = read_cache_type(&mut flags);
    let sequences =
        flags.like("--decode-concurrency", &BATCH).or(flags.like("--batch-size", &BATCH));
    let start = flags.integer("--quantized-kv-start").map(|it| it.max(0).unsigned_abs());
    let settings = MlxSettings {
        prefill_step: flags.like("--prefill-step-size", &PREFILL_STEP_SIZE),
        prompt_concurrency: flags
            .like("--prompt-concurrency", &PROMPT_CONCURRENCY)
            .unwrap_or(DEFAULT_PROMPT_CONCURRENCY),
        quantized_kv_start: Tokens::new(start.unwrap_or(DEFAULT_QUANTIZED_KV_START)),
        draft_quant: draft.as_ref().map(|it| it.quant.clone()),
    };
    Some(ParsedCommand {
        model: weights.model,
        quant: Some(weights.quant),
        draft: draft.and_then(|it| Some(it.model?.name)),
        context: read_context(&mut flags, program),
        sequences,
        cache_type,
        preparations,
        port: flags.port(USUAL_PORT).filter(|_| matches!(program, MlxProgram::Server)),
        ..ParsedCommand::new(flags, Stated::Mlx(settings))
    })
}

/// Both `mlx_lm.server` and `mlx_lm server` start the server.
fn read(command: &ShellCommand) -> Option<(MlxProgram, Arguments)> {
    let (name, words) = match command.program.strip_prefix("mlx_lm")? {
        "" => command.arguments.split_first().map(|(name, words)| (name.text.as_str(), words))?,
        rest => (rest.strip_prefix('.')?, &command.arguments[..]),
    };
    let which: MlxProgram = name.parse().ok()?;
    let program =
        Program { name: which.into(), operands: Operands::None, model_flag: |_| "--model" };
    Some((which, FLAGS.read(program, command, words)?))
}

/// The width in a name such as `mlx-community/Qwen3-8B-4bit`, which still holds if `--model`
/// replaces the model. Any other checkpoint is loaded as it is stored.
fn quant_in_name(path: &str) -> &'static str {
    let last = names::words(names::last_step(path)).last();
    let names_it =
        |name: &str| names::words(path).any(|word| word == "mlx") && last.as_deref() == Some(name);
    WIDTHS.iter().map(|(_, name)| *name).find(|name| names_it(name)).unwrap_or("native")
}

/// One of the widths that MLX quantizes to, with its name.
fn width(text: &str) -> Result<(u32, &'static str), String> {
    let found = WIDTHS.iter().find(|(bits, _)| text.parse() == Ok(*bits));
    found.copied().ok_or_else(|| "MLX has 2 to 6 bits, and 8".into())
}

/// The folder that `mlx_lm.convert` writes, and what it holds.
fn conversion(flags: &mut Arguments) -> (String, Weights) {
    let (bits, name) = flags.value("--q-bits", width).unwrap_or((4, "4bit"));
    let group_size = flags.positive("--q-group-size").unwrap_or(GROUP_SIZE);
    let quantized = match flags.text("--q-mode").as_deref() {
        // These modes have one byte of scale for each 32, 16 and 32 weights.
        Some("mxfp4") => "4.25bpw".into(),
        Some("nvfp4") => "4.5bpw".into(),
        Some("mxfp8") => "8.25bpw".into(),
        _ if group_size == GROUP_SIZE => name.into(),
        _ => format!("{}bpw", f64::from(bits) + 32.0 / group_size as f64),
    };
    let dtype = flags.text("--dtype");
    if dtype.as_deref() == Some("float32") {
        flags.unmodelled(
            "--dtype float32",
            Some("it can double the unquantized weights and the KV cache"),
        );
    }
    let quant = match dtype.as_deref() {
        _ if flags.is_on("--quantize") => quantized,
        Some("float16") => "fp16".into(),
        Some("bfloat16") => "bf16".into(),
        _ if flags.is_on("--dequantize") => "bf16".into(),
        _ => "native".into(),
    };
    let folder = flags.word("--mlx-path").map_or("mlx_model".into(), |it| it.text);
    (folder, Weights { model: flags.word("--hf-path").as_ref().map(NamedModel::new), quant })
}

fn read_cache_type(flags: &mut Arguments) -> Option<CacheType> {
    flags.positive("--kv-bits")?;
    let (bits, _) = flags.value("--kv-bits", width)?;
    let kind = if bits <= 4 { CacheType::Affine4 } else { CacheType::Affine8 };
    if bits != 4 && bits != 8 {
        flags.unmodelled(
            format_args!("--kv-bits {bits}"),
            Some(&format!("the KV cache is sized as {kind}")),
        );
    }
    if flags.positive("--kv-group-size").is_some_and(|size| size != GROUP_SIZE) {
        flags.unmodelled("--kv-group-size", Some("the KV cache is sized with groups of 64"));
    }
    Some(kind)
}

/// mlx-lm has no context setting, so the longest sequence that the flags imply stands for it.
fn read_context(flags: &mut Arguments, program: MlxProgram) -> Option<Tokens> {
    let (kept, reply) = (flags.positive("--max-kv-size"), flags.integer("--max-tokens"));
    let prompt = flags.word("--prompt").unwrap_or_default().text;
    let (context, cause) = match (program, reply) {
        (MlxProgram::Benchmark, _) => {
            let prompt = flags.positive("--prompt-tokens").unwrap_or(512);
            (Some(prompt + flags.positive("--generation-tokens").unwrap_or(1024)), None)
        }
        _ if kept.is_some() => (
            kept,
            Some(
                "mlx-lm ignores --max-kv-size for models that build their own cache, Llama and Gemma among them",
            ),
        ),
        (MlxProgram::Generate, None | Some(1..)) if prompt != "-" => {
            let prompt = prompt.len().div_ceil(BYTES_PER_TOKEN) as u64;
            (Some(prompt + reply.unwrap_or(100).unsigned_abs()), None)
        }
        (MlxProgram::Server, Some(reply @ 1..)) => (
            Some(reply.unsigned_abs()),
            Some("--max-tokens limits a reply, and not the prompt before it"),
        ),
        _ => (None, Some("mlx-lm sets no limit on a conversation's length")),
    };
    let context = context.map(|tokens| Tokens::new(tokens.min(limits::CONTEXT)));
    let sized = context.map_or(format!("at most {UNSTATED_CONTEXT}"), |it| it.to_string());
    flags
        .warnings
        .extend(cause.map(|cause| Caveat::UnboundedContext { cause: cause.into(), sized }));
    context
}
