//! Reading a pasted command of either engine. Both parse their flags with Python's argparse.

use serde_json::Value;

use super::backend::UNLESS_QUANTIZED;
use super::options::{WRITTEN_DTYPE, WRITTEN_QUANTIZATION};
use crate::caveat::Caveat;
use crate::engine::CacheType;
use crate::engine::arguments::{Arguments, ParsedCommand, ShellCommand};
use crate::engine::options::KV_TYPE;
use crate::error::{Result, usage};
use crate::format::json::Object;
use crate::format::names;
use crate::options::AnyOption;
use crate::options::workload::{DRAFT, QUANT, REVISION};
use crate::quant::WeightFormat;
use crate::quant::WeightFormat::{Awq, Fp8, Gptq, Mxfp4, Nvfp4};
use crate::text;

/// The name under which a printed command serves an adapter.
pub(in crate::engine) const ADAPTER_PREFIX: &str = "adapter=";
/// Most flags that take no value start so.
const SWITCH_PREFIXES: [&str; 3] = ["--enable-", "--disable-", "--no-"];

/// An engine's flags. Each list is separated by white space, and a name that ends in `*` stands
/// for all that start so.
pub(in crate::engine) struct FlagLists {
    /// Those that the parser reads. They are listed so that an abbreviation can be completed.
    pub read: &'static str,
    /// Those that take no value, beyond what their prefix shows.
    pub switches: &'static str,
    /// Those that do not bear on GPU memory.
    pub harmless: &'static str,
    /// Those that do, in a way that is not modelled.
    pub unmodelled: &'static str,
}

/// Takes a command's flags one by one, and gathers the options that they stand for.
pub(in crate::engine) struct FlagReader {
    pub arguments: Arguments,
    pub parsed: ParsedCommand,
    lists: &'static FlagLists,
}

impl FlagLists {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.read, self.harmless, self.unmodelled].into_iter().flat_map(str::split_whitespace)
    }

    /// argparse takes any beginning of a long flag that only one flag has, such as `--mem-frac`.
    fn completed(&self, word: &str) -> String {
        let (written, value) = word.split_at(word.find('=').unwrap_or(word.len()));
        let name = written.replace('_', "-");
        if name.len() < 4 || !name.starts_with("--") || self.names().any(|known| known == name) {
            return word.to_owned();
        }
        let mut longer = self.names().filter(|known| known.starts_with(&name));
        match (longer.next(), longer.next()) {
            (Some(only), None) if !only.ends_with('*') => format!("{only}{value}"),
            _ => word.to_owned(),
        }
    }
}

/// A dotted flag counts as its first part, and `--no-X` as `--X`.
fn is_listed(list: &str, flag: &str) -> bool {
    let flag = flag.split('.').next().unwrap_or_default();
    let positive = flag.replacen("--no-", "--", 1);
    list.split_whitespace().any(|listed| match listed.strip_suffix('*') {
        Some(prefix) => positive.starts_with(prefix),
        None => listed == flag || listed == positive,
    })
}

impl FlagReader {
    pub(in crate::engine) fn new(words: &[String], lists: &'static FlagLists) -> Self {
        let words: Vec<_> = words.iter().map(|word| lists.completed(word)).collect();
        let names: Vec<_> = words.iter().map(|word| word.replace('_', "-")).collect();
        let prefixed = names
            .iter()
            .map(String::as_str)
            .filter(|name| SWITCH_PREFIXES.iter().any(|it| name.starts_with(it)));
        let switches: Vec<_> = lists.switches.split_whitespace().chain(prefixed).collect();
        Self {
            arguments: Arguments::split(&words, &switches),
            parsed: ParsedCommand::default(),
            lists,
        }
    }

    pub(in crate::engine) fn set(&mut self, option: &dyn AnyOption, value: impl ToString) {
        self.parsed.options.set(option.info().name, value);
    }

    /// Sets an option to the value of `flag`, which is named if the value cannot be read.
    pub(in crate::engine) fn set_checked(
        &mut self,
        flag: &str,
        option: &dyn AnyOption,
        value: &str,
    ) -> Result<()> {
        option.check(value).map_err(|why| usage!("invalid value '{value}' for {flag}: {why}"))?;
        self.set(option, value);
        Ok(())
    }

    /// Takes a flag whose value is the option's.
    pub(in crate::engine) fn copy(
        &mut self,
        spellings: &[&str],
        option: &dyn AnyOption,
    ) -> Result<()> {
        match self.arguments.take(spellings) {
            Some(value) => self.set_checked(spellings[0], option, &value),
            None => Ok(()),
        }
    }

    /// Takes a flag that turns the option on.
    pub(in crate::engine) fn copy_switch(&mut self, spellings: &[&str], option: &dyn AnyOption) {
        if self.arguments.take(spellings).is_some() {
            self.set(option, true);
        }
    }

    /// Takes a flag whose value is a JSON object, given whole or as `--flag.key value`.
    pub(in crate::engine) fn take_json(&mut self, spellings: &[&str]) -> Option<Object> {
        let uses = self
            .arguments
            .take_matching(|name| spellings.contains(&name.split('.').next().unwrap_or_default()));
        let mut merged = None;
        for (name, values) in uses {
            let (object, text) = (merged.get_or_insert_with(Object::new), values.join(" "));
            match (name.split_once('.'), serde_json::from_str(&text)) {
                (Some((_, key)), value) => {
                    object.insert(key.replace('-', "_"), value.unwrap_or(Value::String(text)));
                }
                (None, Ok(Value::Object(whole))) => object.extend(whole),
                // A bare number is a level, as in `--compilation-config 3`.
                (None, Ok(Value::Number(_))) => {}
                // Older releases took pairs, as in `--limit-mm-per-prompt image=2,video=0`.
                (None, _)
                    if text.split(',').all(|pair| pair.contains('=')) && !text.starts_with('{') =>
                {
                    let pairs = text.split(',').filter_map(|pair| pair.split_once('='));
                    object.extend(pairs.map(|(key, value)| {
                        (key.to_owned(), serde_json::from_str(value).unwrap_or_default())
                    }));
                }
                (None, _) if text.contains('$') => self.unmodelled(&format!("{name} {text}")),
                (None, _) => self.refuse(format!("the value of {name} is not a JSON object")),
            }
        }
        merged
    }

    /// Takes a flag that overrides keys of the model's config.
    pub(in crate::engine) fn take_config_overrides(&mut self, flag: &str) {
        let Some(overrides) = self.take_json(&[flag]) else { return };
        // Scaled positions extend the context. A limit that is merely raised does not.
        let overrides = Value::Object(overrides);
        let scaling = [
            "",
            "/rope_scaling",
            "/rope_parameters",
            "/text_config/rope_scaling",
            "/text_config/rope_parameters",
        ];
        let factor = scaling.iter().find_map(|path| overrides.pointer(path)?["factor"].as_f64());
        self.parsed.context_factor = factor.or(self.parsed.context_factor);
        if factor.is_none() {
            self.unmodelled(flag);
        }
    }

    /// Takes `--kv-cache-dtype`, and gives its value.
    pub(in crate::engine) fn take_cache_type(&mut self) -> Option<String> {
        let name = self.arguments.take(&["--kv-cache-dtype"])?;
        match name.parse::<CacheType>() {
            _ if name == "auto" => {}
            _ if ["fp8", "fp8_e4m3", "fp8_e5m2", "fp8_ds_mla"].contains(&name.as_str()) => {
                self.set(&KV_TYPE, CacheType::Fp8)
            }
            Ok(kind) if !kind.is_quantized() => self.set(&KV_TYPE, kind),
            _ => self.unmodelled(&format!("--kv-cache-dtype {name}")),
        }
        Some(name)
    }

    /// Reads `--dtype` and `--quantization`. The model's name gives the format too, for the case
    /// that the model is replaced by its original.
    fn read_format(&mut self, dtype: Option<String>, method: Option<String>) -> Result<()> {
        if let Some(dtype) = dtype.filter(|dtype| dtype != "auto") {
            self.set_checked("--dtype", &WRITTEN_DTYPE, &dtype)?;
        }
        let name = self.parsed.model.as_deref().unwrap_or_default();
        let by_name = names::words(names::last_step(name)).filter_map(|word| match word.parse() {
            Ok(format @ (Awq | Gptq | Fp8 | Nvfp4 | Mxfp4)) => Some(format),
            _ => None,
        });
        let by_name = by_name.last();
        let method = method.map(|method| method.to_lowercase());
        let by_flag = match method.as_deref() {
            None | Some("none" | "auto") => None,
            Some("fp8" | "fp8_per_tensor" | "fp8_per_block" | "fp8_per_channel") => {
                self.set(&WRITTEN_QUANTIZATION, WeightFormat::Fp8);
                Some(WeightFormat::Fp8)
            }
            Some(method)
                if text::contains_any(
                    method,
                    &["awq", "gptq", "modelopt", "compressed", "wna16", "mxfp4", "fbgemm", "quark"],
                ) =>
            {
                if by_name.is_none() {
                    self.set(&WRITTEN_QUANTIZATION, method);
                }
                None
            }
            Some(method) => {
                self.unmodelled(&format!("--quantization {method}"));
                None
            }
        };
        match by_name.or(by_flag).or(self.parsed.options.get(&WRITTEN_DTYPE)?) {
            Some(format) => self.set(&QUANT, format_args!("{format}{UNLESS_QUANTIZED}")),
            None => self.set(&QUANT, WeightFormat::Native),
        }
        Ok(())
    }

    /// Takes the flag that lists adapters. Only the one of a printed command is sized, as the model.
    fn take_adapters(&mut self, flag: &str) {
        let adapters: Vec<_> =
            self.arguments.take_all(&[flag]).into_iter().flat_map(|(_, values)| values).collect();
        match adapters.as_slice() {
            [] => {}
            [only] if only.starts_with(ADAPTER_PREFIX) => {
                self.parsed.model = Some(only[ADAPTER_PREFIX.len()..].to_owned())
            }
            _ => self.unmodelled(flag),
        }
    }

    /// Reads the variable that lifts the context's limit, and warns of those that are not modelled.
    pub(in crate::engine) fn read_variables(
        &mut self,
        command: &ShellCommand,
        unmodelled: &[&str],
    ) {
        for name in unmodelled.iter().filter(|name| command.variable(name).is_some()) {
            self.unmodelled(name);
        }
    }

    /// Takes the flags of a list, and gives their names. A word after a flag's value is positional.
    pub(in crate::engine) fn take_listed(&mut self, list: &str) -> Vec<String> {
        let mut names = Vec::new();
        for (name, values) in self.arguments.take_matching(|name| is_listed(list, name)) {
            self.arguments.positional.extend(values.into_iter().skip(1));
            names.push(name);
        }
        names
    }

    pub(in crate::engine) fn unmodelled(&mut self, what: &str) {
        self.parsed.warnings.push(Caveat::unmodelled(
            what,
            "it can change the memory, and the figures leave it out",
        ));
    }

    /// The first refusal is the one that is reported.
    pub(in crate::engine) fn refuse(&mut self, why: String) {
        self.parsed.refusal.get_or_insert(why);
    }

    /// The last step, which takes the flags that change no figure too. The model is the value of
    /// one of `model_flags`, or else the first word that belongs to no flag.
    pub(in crate::engine) fn take_model_and_format(
        &mut self,
        model_flags: &[&str],
        quantization_flags: &[&str],
        adapters_flag: &str,
    ) -> Result<()> {
        for flag in self.take_listed(self.lists.unmodelled) {
            self.unmodelled(&flag);
        }
        self.take_listed(self.lists.harmless);
        self.copy(&["--revision"], &REVISION)?;
        let dtype = self.arguments.take(&["--dtype"]);
        let method = self.arguments.take(quantization_flags);
        let stated = self.arguments.take(model_flags);
        self.parsed.model = stated.or_else(|| self.arguments.positional.first().cloned());
        self.read_format(dtype, method)?;
        // A command may name the model again as the source of its own prediction layers.
        if self.parsed.model.is_some()
            && self.parsed.options.text(DRAFT.name()) == self.parsed.model.as_deref()
        {
            self.set(&DRAFT, "mtp");
        }
        self.take_adapters(adapters_flag);
        Ok(())
    }

    pub(in crate::engine) fn finish(mut self) -> ParsedCommand {
        self.parsed.unknown_flags = self.arguments.unknown_flags(&[]);
        self.parsed
    }
}
