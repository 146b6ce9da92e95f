//! An engine's command line as it was pasted, and what its engine makes of it.

use crate::caveat::Caveat;
use crate::options::Options;

/// One command, split into words as a shell would, with nothing run or expanded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ShellCommand {
    /// The environment variables that are set in front of it, or with docker's `-e`.
    pub variables: Vec<(String, String)>,
    /// The program without its folder, the module of `python -m`, or the image of `docker run`.
    pub program: String,
    /// The words after that.
    pub arguments: Vec<String>,
    /// The commands that were pasted before it, such as a conversion or `ollama serve`.
    pub earlier: Vec<ShellCommand>,
}

impl ShellCommand {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// A command in this program's own terms.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParsedCommand {
    /// The model that it starts, as MODEL would be typed.
    pub model: Option<String>,
    /// The options that size it as it is written. Without a context, the engine's default applies.
    pub options: Options,
    /// Flags that the engine's parser does not know, as they were written.
    pub unknown_flags: Vec<String>,
    pub warnings: Vec<Caveat>,
    /// Why the engine would reject the command whatever the rig, naming the flag.
    pub refusal: Option<String>,
    /// How many times the model's limit its positions are scaled to reach, as by YaRN.
    pub context_factor: Option<f64>,
}

/// A command's flags and their values. A parser takes out those that it knows.
#[derive(Debug, Default)]
pub(crate) struct Arguments {
    /// The words that belong to no flag.
    pub positional: Vec<String>,
    flags: Vec<Flag>,
}

#[derive(Debug)]
struct Flag {
    written: String,
    /// With dashes for underscores, since the engines accept both.
    name: String,
    values: Vec<String>,
}

impl Arguments {
    /// A flag's values are what follows its `=`, or else the words up to the next flag. Those of
    /// `switches` take no word, so that one after them is positional.
    pub(crate) fn split(words: &[String], switches: &[&str]) -> Self {
        let (mut arguments, mut takes_values) = (Self::default(), false);
        for word in words {
            let is_flag = word.len() > 1 && word.starts_with('-') && word.parse::<f64>().is_err();
            if is_flag {
                let (written, value) = match word.split_once('=') {
                    Some((written, value)) => (written, Some(value.to_owned())),
                    None => (word.as_str(), None),
                };
                let name = written.replace('_', "-");
                takes_values = value.is_none() && !switches.contains(&name.as_str());
                let values = value.into_iter().collect();
                arguments.flags.push(Flag { written: written.to_owned(), name, values });
            } else if takes_values && let Some(flag) = arguments.flags.last_mut() {
                flag.values.push(word.clone());
            } else {
                arguments.positional.push(word.clone());
            }
        }
        arguments
    }

    /// Takes out each use of any of these spellings, and gives its name and values, in order.
    pub(crate) fn take_all(&mut self, spellings: &[&str]) -> Vec<(String, Vec<String>)> {
        self.take_matching(|name| spellings.contains(&name))
    }

    /// The same for the flags whose names pass a test, such as vLLM's dotted ones.
    pub(crate) fn take_matching(
        &mut self,
        test: impl Fn(&str) -> bool,
    ) -> Vec<(String, Vec<String>)> {
        let taken = self.flags.extract_if(.., |flag| test(&flag.name));
        taken.map(|flag| (flag.name, flag.values)).collect()
    }

    /// The value of a flag's last use, which is the one that counts. It is empty for a bare flag.
    pub(crate) fn take(&mut self, spellings: &[&str]) -> Option<String> {
        let (_, mut values) = self.take_all(spellings).pop()?;
        // A word after the value is positional.
        self.positional.extend(values.drain(values.len().min(1)..));
        Some(values.pop().unwrap_or_default())
    }

    /// The flags that are left, without those that are known not to bear on memory.
    pub(crate) fn unknown_flags(mut self, harmless: &[&str]) -> Vec<String> {
        self.take_all(harmless);
        self.flags.into_iter().map(|flag| flag.written).collect()
    }
}
