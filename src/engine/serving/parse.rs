//! Reads the flags that vLLM and SGLang have in common.

use serde_json::Value;

use super::options::ServingSettings;
use crate::caveat::Caveat;
use crate::engine::flags::Arguments;
use crate::engine::pasted::{NamedModel, Scaling};
use crate::engine::{CacheType, Files, ParsedCommand, ShellCommand, Stated};
use crate::format::names;
use crate::quant::WeightFormat;
use crate::quant::WeightFormat::{Awq, Fp8, Fp16, Fp32, Gptq, Mxfp4, Native, Nvfp4};
use crate::shell::Word;
use crate::text::contains_any;
use crate::units::Tokens;

/// The name under which a printed command serves an adapter.
pub(in crate::engine) const ADAPTER_PREFIX: &str = "adapter=";
const ROPE_KEYS: [&str; 2] = ["rope_scaling", "rope_parameters"];
const LIMIT_KEY: &str = "max_position_embeddings";

/// Where the two engines' commands differ in what they share.
pub(in crate::engine) struct Spellings {
    pub adapters: &'static str,
    pub config_overrides: &'static str,
    /// The variable that switches off the check of the context against the model's limit.
    pub allow_longer: &'static str,
    pub usual_port: u16,
    /// Other variables that bear on memory.
    pub unmodelled_variables: &'static [&'static str],
}

#[derive(Default)]
pub(in crate::engine) struct StatedDraft {
    pub model: Option<String>,
    pub tokens: Option<u64>,
}

/// What an engine's own parser has read, and the rest is read with.
pub(in crate::engine) struct SharedFlags<'a> {
    pub command: &'a ShellCommand,
    pub spellings: &'static Spellings,
    pub model: Option<Word>,
    pub context: Option<Tokens>,
    pub draft: StatedDraft,
    /// Whether the engine lifts its limit by itself under this rope scaling.
    pub follows_scaling: &'a dyn Fn(&Value) -> bool,
}

impl SharedFlags<'_> {
    /// `settings` has what the engine has read of them, and `stated` makes them its own.
    pub(in crate::engine) fn finish(
        self,
        mut flags: Arguments,
        mut settings: ServingSettings,
        stated: impl FnOnce(ServingSettings) -> Stated,
    ) -> ParsedCommand {
        for name in self.spellings.unmodelled_variables {
            if self.command.variable(name).is_some() {
                flags.unmodelled(name, None);
            }
        }
        let base = self.model.as_ref().map(NamedModel::new);
        let name = base.as_ref().map(|it| it.name.as_str());
        let format = read_format(&mut flags, &mut settings, name.unwrap_or_default());
        settings.draft_tokens = self.draft.tokens;
        settings.trusts_remote_code = flags.is_on("--trust-remote-code");
        // A command may name the model again as the source of its own prediction layers.
        let draft = self.draft.model.as_deref().map(|it| if Some(it) == name { "mtp" } else { it });
        let (draft, model) = (draft.map(str::to_owned), self.read_adapter(&mut flags).or(base));
        let (cache_type, scaling) = (read_cache_type(&mut flags), self.read_scaling(&mut flags));
        ParsedCommand {
            model,
            files: Files::Checkpoint,
            revision: flags.text("--revision"),
            draft,
            quant: Some(format.to_string()),
            keeps_packing: true,
            context: self.context,
            scaling,
            cache_type,
            port: flags.port(self.spellings.usual_port),
            ..ParsedCommand::new(flags, stated(settings))
        }
    }

    /// Only the adapter of a printed command is sized, as the model.
    fn read_adapter(&self, flags: &mut Arguments) -> Option<NamedModel> {
        let adapters = flags.all(self.spellings.adapters);
        if let [only] = &adapters[..]
            && let Some(name) = only.strip_prefix(ADAPTER_PREFIX)
        {
            return Some(NamedModel::new(&Word::new(name)));
        }
        if flags.is_on("--enable-lora") || !adapters.is_empty() {
            let flag = if adapters.is_empty() { "--enable-lora" } else { self.spellings.adapters };
            flags.unmodelled(flag, Some("the memory that is set aside for adapters is left out"));
        }
        None
    }

    /// Scaled positions extend the context. A limit that is merely raised does not.
    fn read_scaling(&self, flags: &mut Arguments) -> Option<Scaling> {
        let Spellings { config_overrides: flag, allow_longer, .. } = *self.spellings;
        let mut overrides = flags.json(flag)?;
        if let Some(Value::Object(inner)) = overrides.remove("text_config") {
            overrides.extend(inner);
        }
        let tokens = |value: Option<&Value>| Some(Tokens::new(value?.as_u64()?));
        let rope = ROPE_KEYS.iter().find_map(|key| overrides.get(*key)).unwrap_or(&Value::Null);
        let (factor, ceiling) = (rope["factor"].as_f64(), tokens(overrides.get(LIMIT_KEY)));
        let is_understood = |key: &String| key.starts_with("rope_") || key == LIMIT_KEY;
        // With no context stated, the overrides also move the default.
        if !overrides.keys().all(is_understood) || !overrides.is_empty() && self.context.is_none() {
            flags.unmodelled(flag, None);
        }
        let original = tokens(rope.get("original_max_position_embeddings"));
        let scaling = Scaling { factor: factor?, original, ceiling: None };
        if is_switched_on(self.command, allow_longer) || (self.follows_scaling)(rope) {
            return Some(scaling);
        }
        if ceiling.is_none() {
            let why = format!(
                "the engine keeps the model's limit, unless the overrides also raise {LIMIT_KEY} or {allow_longer}=1 is set"
            );
            flags.warnings.push(Caveat::NoEffect {
                option: format!("the rope scaling in {flag}"),
                why: why.into(),
            });
        }
        ceiling.map(|_| Scaling { ceiling, ..scaling })
    }
}

/// As both engines read a variable that is a switch.
pub(in crate::engine) fn is_switched_on(command: &ShellCommand, variable: &str) -> bool {
    command
        .variable(variable)
        .is_some_and(|it| it.text == "1" || it.text.eq_ignore_ascii_case("true"))
}

fn read_cache_type(flags: &mut Arguments) -> Option<CacheType> {
    let name = flags.text("--kv-cache-dtype").filter(|name| name != "auto")?;
    match name.parse::<CacheType>() {
        _ if name == "fp8_ds_mla" => Some(CacheType::Fp8),
        Ok(kind) if kind == CacheType::Fp8 || !kind.is_quantized() => Some(kind),
        _ => {
            flags.unmodelled(format_args!("--kv-cache-dtype {name}"), None);
            None
        }
    }
}

/// Reads `--dtype` and `--quantization`. The model's name gives the format too, for the case that
/// the model is replaced by its original.
fn read_format(flags: &mut Arguments, settings: &mut ServingSettings, model: &str) -> WeightFormat {
    const STORED: [&str; 8] =
        ["awq", "gptq", "modelopt", "compressed", "wna16", "mxfp4", "fbgemm", "quark"];
    settings.dtype = flags.text("--dtype").and_then(|name| match name.as_str() {
        "half" => Some(Fp16),
        "float" => Some(Fp32),
        name => name.parse().ok().filter(|&format| format != Native),
    });
    let in_name = names::words(names::last_step(model)).filter_map(|word| word.parse().ok());
    let by_name = in_name.filter(|it| matches!(it, Awq | Gptq | Fp8 | Nvfp4 | Mxfp4)).last();
    let mut by_flag = None;
    match flags.text("--quantization").as_deref() {
        None => {}
        Some("fp8" | "fp8_per_tensor" | "fp8_per_block" | "fp8_per_channel") => {
            (by_flag, settings.quantization) = (Some(Fp8), Some(Fp8.to_string()));
        }
        Some(method) if contains_any(method, &STORED) => {
            settings.quantization = by_name.is_none().then(|| method.to_owned());
        }
        Some(method) => flags.unmodelled(format_args!("--quantization {method}"), None),
    }
    if let Some(format) =
        flags.text("--load-format").filter(|it| ["bitsandbytes", "gguf"].contains(&it.as_str()))
    {
        flags.unmodelled(format_args!("--load-format {format}"), None);
    }
    by_name.or(by_flag).or(settings.dtype).unwrap_or(Native)
}
