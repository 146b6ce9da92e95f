//! Reads a pasted `mlx_lm` command. The flags are those of mlx-lm 0.32.2 and its earlier releases.

use super::runner::UNSTATED_CONTEXT;
use super::settings::{DRAFT_QUANT, PREFILL_STEP_SIZE, PROMPT_CONCURRENCY, QUANTIZED_KV_START};
use super::weights::{GROUP_SIZE, WIDTHS};
use crate::caveat::Caveat;
use crate::engine::arguments::{Arguments, ParsedCommand, ShellCommand};
use crate::engine::options::KV_TYPE;
use crate::format::names;
use crate::options::workload::{BATCH, CONTEXT, DRAFT, QUANT};
use crate::units::Tokens;

/// What every program but the server loads when it is given no `--model`.
const DEFAULT_MODEL: &str = "mlx-community/Llama-3.2-3B-Instruct-4bit";
const DEFAULT_QUANTIZED_KV_START: u64 = 5000;
const DEFAULT_PROMPT_CONCURRENCY: u64 = 8;
/// A rough figure for English text, which is enough for a prompt that fits on a command line.
const BYTES_PER_TOKEN: usize = 4;

const SWITCHES: &[&str] = &[
    "-q",
    "--quantize",
    "-d",
    "--dequantize",
    "-qa",
    "--quantize-activations",
    "--ignore-chat-template",
    "--pipeline",
    "--trust-remote-code",
    "--use-default-chat-template",
];
/// Flags that do not bear on memory.
const HARMLESS: &[&str] = &[
    "--allowed-origins",
    "--chat-template",
    "--chat-template-args",
    "--chat-template-config",
    "--colorize",
    "--delay",
    "--eos-token",
    "--extra-eos-token",
    "--host",
    "--ignore-chat-template",
    "--log-level",
    "--min-p",
    "--min-tokens-to-keep",
    "-n",
    "--num-draft-tokens",
    "--num-trials",
    "--port",
    "--prefill-response",
    "-qa",
    "--quantize-activations",
    "--seed",
    "--system-prompt",
    "--temp",
    "--top-k",
    "--top-p",
    "--trust-remote-code",
    "--upload-repo",
    "--use-default-chat-template",
    "--verbose",
    "--xtc-probability",
    "--xtc-threshold",
];
/// Flags that bear on memory in ways that are not modelled, with what is left out for each.
const UNMODELLED: &[(&str, &str)] = &[
    ("--adapter-path", "the adapter's weights are left out"),
    ("--image", "the image and the vision tower are left out"),
    ("--pipeline", "the figures are for one Mac"),
    ("--prompt-cache-bytes", "the caches of earlier prompts are left out"),
    ("--prompt-cache-file", "the saved prompt is left out"),
    ("--prompt-cache-size", "the caches of earlier prompts are left out"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum MlxProgram {
    Server,
    Generate,
    Chat,
    Benchmark,
    Convert,
}

/// The result of an `mlx_lm.convert`.
struct Conversion {
    source: Option<String>,
    folder: String,
    quant: String,
}

struct Parser {
    arguments: Arguments,
    parsed: ParsedCommand,
}

pub(super) fn parse(command: &ShellCommand) -> Option<ParsedCommand> {
    let (program, arguments) = program_of(command)?;
    let mut parser = Parser { arguments, parsed: ParsedCommand::default() };
    if program == MlxProgram::Convert {
        let conversion = parser.conversion();
        parser.parsed.model = conversion.source;
        parser.parsed.options.set(QUANT.name(), conversion.quant);
    } else {
        parser.models(program, &command.earlier);
        parser.cache();
        parser.batch();
    }
    parser.context(program);
    Some(parser.finish())
}

/// Both `mlx_lm.server` and `mlx_lm server` start the server.
fn program_of(command: &ShellCommand) -> Option<(MlxProgram, Arguments)> {
    let (name, words) = match command.program.strip_prefix("mlx_lm")? {
        "" => command.arguments.split_first().map(|(name, words)| (name.as_str(), words))?,
        rest => (rest.strip_prefix('.')?, &command.arguments[..]),
    };
    Some((name.parse().ok()?, Arguments::split(words, SWITCHES)))
}

/// The width in a name such as `mlx-community/Qwen3-8B-4bit`, which still holds if `--model`
/// replaces the model. Any other checkpoint is loaded as it is stored.
fn quant_in_name(path: &str) -> &'static str {
    let last = names::words(names::last_step(path)).last();
    let names_it =
        |name: &str| names::words(path).any(|word| word == "mlx") && last.as_deref() == Some(name);
    WIDTHS.iter().map(|(_, name)| *name).find(|name| names_it(name)).unwrap_or("native")
}

impl Parser {
    /// A flag's whole number. Anything else makes mlx-lm refuse the command.
    fn number(&mut self, spellings: &[&str]) -> Option<i64> {
        let value = self.arguments.take(spellings)?;
        let number = value.parse().ok();
        if number.is_none() {
            let flag = spellings[0];
            self.parsed.refusal =
                Some(format!("{flag} takes a whole number, and `{value}` is none"));
        }
        number
    }

    /// The same, where zero or less means that there is no limit.
    fn count(&mut self, spellings: &[&str]) -> Option<u64> {
        u64::try_from(self.number(spellings)?).ok().filter(|&count| count > 0)
    }

    fn warn_unmodelled(&mut self, flag: &str, consequence: &str) {
        self.parsed.warnings.push(Caveat::unmodelled(flag, consequence));
    }

    fn conversion(&mut self) -> Conversion {
        let quantizes = self.arguments.take(&["-q", "--quantize"]).is_some();
        let dequantizes = self.arguments.take(&["-d", "--dequantize"]).is_some();
        let dtype = self.arguments.take(&["--dtype"]);
        let quantized = self.quantization();
        let quant = match dtype.as_deref() {
            _ if quantizes => quantized,
            Some("float16") => "fp16".into(),
            Some("bfloat16") => "bf16".into(),
            _ if dequantizes => "bf16".into(),
            _ => "native".into(),
        };
        if dtype.as_deref() == Some("float32") {
            self.warn_unmodelled(
                "--dtype float32",
                "it can double the unquantized weights and the KV cache",
            );
        }
        Conversion {
            source: self.arguments.take(&["--hf-path", "--model"]),
            folder: self.arguments.take(&["--mlx-path"]).unwrap_or_else(|| "mlx_model".into()),
            quant,
        }
    }

    /// The name of what `-q` makes with the other flags of a conversion.
    fn quantization(&mut self) -> String {
        let bits = self.count(&["--q-bits"]).unwrap_or(4);
        let group_size = self.count(&["--q-group-size"]).unwrap_or(GROUP_SIZE);
        if self.arguments.take(&["--quant-predicate"]).is_some() {
            self.warn_unmodelled("--quant-predicate", "every layer is sized at --q-bits");
        }
        let name = WIDTHS.iter().find(|(known, _)| u64::from(*known) == bits);
        match (self.arguments.take(&["--q-mode"]).as_deref(), name) {
            // These modes have one byte of scale for each 32, 16 and 32 weights.
            (Some("mxfp4"), _) => "4.25bpw".into(),
            (Some("nvfp4"), _) => "4.5bpw".into(),
            (Some("mxfp8"), _) => "8.25bpw".into(),
            (_, Some((_, name))) if group_size == GROUP_SIZE => (*name).into(),
            (_, Some(_)) => format!("{}bpw", bits as f64 + 32.0 / group_size as f64),
            (_, None) => {
                self.parsed.refusal = Some(format!("--q-bits {bits}: MLX has 2 to 6, and 8"));
                "4bit".into()
            }
        }
    }

    /// A folder that an earlier command converts stands for the model that it is made from.
    fn models(&mut self, program: MlxProgram, earlier: &[ShellCommand]) {
        let mut conversions = Vec::new();
        for (_, arguments) in
            earlier.iter().filter_map(program_of).filter(|it| it.0 == MlxProgram::Convert)
        {
            let mut parser = Parser { arguments, parsed: std::mem::take(&mut self.parsed) };
            conversions.push(parser.conversion());
            self.parsed = parser.finish();
        }
        let plain = |path: &str| path.trim_start_matches("./").trim_end_matches('/').to_owned();
        let resolve =
            |path: String| match conversions.iter().rfind(|it| plain(&it.folder) == plain(&path)) {
                Some(conversion) => (conversion.source.clone(), conversion.quant.as_str()),
                None => (Some(path.clone()), quant_in_name(&path)),
            };
        let (model, quant) = match self.arguments.take(&["--model"]) {
            Some(path) => resolve(path),
            None if program == MlxProgram::Server => (None, "native"),
            None => (Some(DEFAULT_MODEL.into()), "native"),
        };
        self.parsed.model = model;
        self.parsed.options.set(QUANT.name(), quant);
        if let Some((Some(draft), draft_quant)) =
            self.arguments.take(&["--draft-model"]).map(resolve)
        {
            self.parsed.options.set(DRAFT.name(), draft);
            self.parsed.options.set(DRAFT_QUANT.name(), draft_quant);
        }
    }

    fn cache(&mut self) {
        let start = self.number(&["--quantized-kv-start"]);
        let group_size = self.count(&["--kv-group-size"]);
        let Some(bits) = self.count(&["--kv-bits"]) else { return };
        let kind = if bits <= 4 { "4bit" } else { "8bit" };
        if WIDTHS.iter().all(|(known, _)| u64::from(*known) != bits) {
            self.parsed.refusal = Some(format!("--kv-bits {bits}: MLX has 2 to 6, and 8"));
        } else if bits != 4 && bits != 8 {
            self.warn_unmodelled(
                &format!("--kv-bits {bits}"),
                &format!("the KV cache is sized as {kind}"),
            );
        }
        if group_size.is_some_and(|size| size != GROUP_SIZE) {
            self.warn_unmodelled("--kv-group-size", "the KV cache is sized with groups of 64");
        }
        self.parsed.options.set(KV_TYPE.name(), kind);
        let start = start.map_or(DEFAULT_QUANTIZED_KV_START, |start| start.max(0).unsigned_abs());
        self.parsed.options.set(QUANTIZED_KV_START.name(), start);
    }

    fn batch(&mut self) {
        if let Some(step) = self.count(&["--prefill-step-size"]) {
            self.parsed.options.set(PREFILL_STEP_SIZE.name(), step);
        }
        let prompts = self.count(&["--prompt-concurrency"]).unwrap_or(DEFAULT_PROMPT_CONCURRENCY);
        let Some(batch) = self.count(&["--decode-concurrency", "--batch-size", "-b"]) else {
            return;
        };
        let options = &mut self.parsed.options;
        options.set(BATCH.name(), batch);
        if !options.has(&KV_TYPE) && !options.has(&DRAFT) {
            options.set(PROMPT_CONCURRENCY.name(), prompts.min(batch));
        }
    }

    /// mlx-lm has no context setting, so the longest sequence that the flags imply stands for it.
    fn context(&mut self, program: MlxProgram) {
        let kept = self.count(&["--max-kv-size"]);
        let (context, advice) = if program == MlxProgram::Benchmark {
            let prompt = self.count(&["--prompt-tokens", "-p"]).unwrap_or(512);
            (Some(prompt + self.count(&["--generation-tokens", "-g"]).unwrap_or(1024)), None)
        } else {
            let reply = self.number(&["--max-tokens", "-m"]);
            let prompt = self.arguments.take(&["--prompt", "-p"]).unwrap_or_default();
            match (program, reply) {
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
            }
        };
        if let Some(context) = context {
            self.parsed.options.set(CONTEXT.name(), context);
        }
        if let Some(advice) = advice {
            let sized = context
                .map_or(format!("at most {UNSTATED_CONTEXT}"), |it| Tokens::new(it).to_string());
            self.parsed
                .warnings
                .push(Caveat::UnboundedContext { cause: advice.to_string(), sized });
        }
    }

    fn finish(mut self) -> ParsedCommand {
        for (flag, consequence) in UNMODELLED {
            if !self.arguments.take_all(&[flag]).is_empty() {
                self.warn_unmodelled(flag, consequence);
            }
        }
        if let Some(word) = self.arguments.positional.first() {
            self.parsed.refusal = Some(format!(
                "mlx-lm takes no bare word such as `{word}`; a model follows --model"
            ));
        }
        self.parsed.unknown_flags.extend(self.arguments.unknown_flags(HARMLESS));
        self.parsed
    }
}
