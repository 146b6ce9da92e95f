//! The flags that an engine makes of a key in its `--config` file (vLLM's `utils/argparse_utils.py`,
//! SGLang's `utils/server_args_config_parser.py`).

use super::table::{Flag, Syntax, Table};
use super::value::Count;
use super::{Arguments, Role};

pub(crate) enum ConfigValue {
    Switch(bool),
    Words(Vec<String>),
}

impl Table {
    fn spelled(&self, name: &str) -> Option<&Flag> {
        let name = name.replace('_', "-");
        self.flags.iter().find(|flag| flag.spellings().any(|(known, _)| known == name))
    }

    /// Whether any release has this flag, with dashes or with underscores.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.spelled(name).is_some()
    }

    pub(crate) fn config_words(&self, key: &str, value: ConfigValue) -> Vec<String> {
        let (flag, opposite) = (format!("--{key}"), format!("--no-{key}"));
        let is_vllms = self.syntax == Syntax::FlexibleArgparse;
        let is_switch = self.spelled(&flag).is_some_and(|it| it.value.count == Count::None);
        match value {
            ConfigValue::Switch(is_on) if !is_vllms && !is_switch => vec![flag, is_on.to_string()],
            ConfigValue::Switch(true) => vec![flag],
            // vLLM looks for the opposite before it turns underscores into dashes.
            ConfigValue::Switch(false) if is_vllms && !key.contains('_') && self.has(&opposite) => {
                vec![opposite]
            }
            ConfigValue::Words(words) if !words.is_empty() => [vec![flag], words].concat(),
            _ => Vec::new(),
        }
    }
}

impl Arguments {
    /// Whether the command has this flag itself, in any spelling, and so overrides a config file's.
    pub(crate) fn overrides(&self, name: &str) -> bool {
        let Some(flag) = self.table.spelled(name) else { return false };
        let is_model = flag.is_called("--model") || flag.is_called("--model-path");
        self.list.iter().any(|it| match it.flag {
            Some(own) => std::ptr::eq(own, flag) && it.key.is_none(),
            None => is_model && it.role == Role::Model,
        })
    }
}
