//! Variables whose values a deployment's own files give. Any other is left as `${NAME}`, and so is
//! one that holds a secret.

use std::collections::{BTreeMap, BTreeSet};

use super::SourceFile;
use crate::caveat::Caveat;
use crate::error::{Result, usage};
use crate::limits;
use crate::shell::secrets::is_secret_name;
use crate::text::{Pattern, pattern};

pub(super) type Values = BTreeMap<String, String>;

/// How deep defaults are followed into further ones, as in `${A:-${B:-1}}`.
const MOST_LEVELS: usize = 8;

/// Who replaces the variables of a text.
#[derive(Clone, Copy)]
pub(super) enum Syntax<'a> {
    /// `$$` stands for a dollar sign.
    Compose,
    /// A shell that runs this script, which may set variables of its own.
    Shell(&'a BTreeSet<&'a str>),
}

#[derive(Default)]
pub(super) struct Substitutions {
    /// The variables whose defaults were taken.
    pub defaults: BTreeSet<String>,
    /// All that has been copied. Values may refer to each other, and so double with each line, and
    /// many services may use one long definition.
    bytes: u64,
}

impl Substitutions {
    pub(super) fn warning(self) -> Option<Caveat> {
        (!self.defaults.is_empty())
            .then(|| Caveat::DefaultsTaken(self.defaults.into_iter().collect()))
    }

    /// Replaces `$NAME`, `${NAME}` and the forms with a default, an error or an alternative.
    pub(super) fn dollars(
        &mut self,
        text: &str,
        values: &Values,
        syntax: Syntax,
    ) -> Result<String> {
        self.spend(text.len())?;
        self.within(text, values, syntax, MOST_LEVELS)
    }

    /// The same in a shell's script, for the variables that the script does not set.
    pub(super) fn in_script(&mut self, script: &str, values: &Values) -> Result<String> {
        static SET: Pattern = pattern!(r"(?:^|[\s;&(])(\w+)\+?=|\b(?:for|read) +(\w+)");
        let names =
            SET.captures_iter(script).filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str()));
        self.dollars(script, values, Syntax::Shell(&names.collect()))
    }

    /// Replaces Kubernetes' `$(NAME)`.
    pub(super) fn parentheses(&mut self, text: &str, values: &Values) -> Result<String> {
        static REFERENCE: Pattern = pattern!(r"\$\$|\$\(([\w.-]+)\)");
        let (mut out, mut at) = (String::new(), 0);
        for found in REFERENCE.captures_iter(text) {
            let Some(whole) = found.get(0) else { continue };
            out += &text[at..whole.start()];
            out += match found.get(1).map(|name| name.as_str()) {
                None => "$",
                Some(name) => match values.get(name).filter(|_| !is_secret_name(name)) {
                    Some(value) => self.counted(value)?,
                    None => whole.as_str(),
                },
            };
            at = whole.end();
        }
        Ok(out + &text[at..])
    }

    /// The names, values and lines of a `.env` or an `env_file`. A value may use those before it.
    pub(super) fn env_file(
        &mut self,
        file: &SourceFile,
        outer: &Values,
    ) -> Result<Vec<(String, String, usize)>> {
        static LINE: Pattern = pattern!(
            r#"^\s*(?:export +)?([\w.]+) *[=:] *(?:'([^']*)'|"((?:\\.|[^"\\])*)"|(.*?)(?:\s+#.*)?\s*$)"#
        );
        self.spend(
            4 * file.text.len()
                + outer.iter().map(|(name, value)| 32 + name.len() + value.len()).sum::<usize>(),
        )?;
        let (mut known, mut found) = (outer.clone(), Vec::new());
        let defaults = std::mem::take(&mut self.defaults);
        for (index, line) in file.text.lines().enumerate() {
            let Some(parts) = LINE.captures(line) else { continue };
            let value = match (parts.get(2), parts.get(3).or(parts.get(4))) {
                (None, Some(it)) => {
                    self.dollars(&it.as_str().replace("\\\"", "\""), &known, Syntax::Compose)?
                }
                (literal, _) => literal.map_or("", |it| it.as_str()).to_owned(),
            };
            known.insert(parts[1].to_owned(), value.clone());
            found.push((parts[1].to_owned(), value, index + 1));
        }
        self.defaults = defaults;
        Ok(found)
    }

    fn within(
        &mut self,
        text: &str,
        values: &Values,
        syntax: Syntax,
        levels: usize,
    ) -> Result<String> {
        let (mut out, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            out += before;
            let length = match after.chars().next() {
                Some('$') => 1,
                Some('{') => closing_brace(after).map_or(after.len(), |at| at + 1),
                _ => name_length(after),
            };
            let (reference, remainder) = after.split_at(length);
            let inner = reference.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let (name, modifier) = inner.map_or((reference, ""), |it| it.split_at(name_length(it)));
            let replaced = match syntax {
                Syntax::Compose if reference == "$" => Some("$".to_owned()),
                _ if name_length(name) == 0 || levels == 0 => None,
                Syntax::Shell(set) if set.contains(name) => None,
                _ => self.value(name, modifier, values, syntax, levels - 1)?,
            };
            out += &replaced.unwrap_or_else(|| format!("${reference}"));
            rest = remainder;
        }
        Ok(out + rest)
    }

    /// `None` for a modifier that only a shell has.
    fn value(
        &mut self,
        name: &str,
        modifier: &str,
        values: &Values,
        syntax: Syntax,
        levels: usize,
    ) -> Result<Option<String>> {
        let (empty_is_unset, modifier) =
            modifier.strip_prefix(':').map_or((false, modifier), |it| (true, it));
        let value = values.get(name).filter(|it| !(empty_is_unset && it.is_empty()));
        // A shell reads no quotes or operators in a value, as it would once that is in the script.
        let is_opaque = |value: &String| {
            matches!(syntax, Syntax::Shell(_))
                && value.contains(|c| "\"'`$\\;&|<>()#\n".contains(c))
        };
        let unknown = Some(format!("${{{name}}}"));
        Ok(match (modifier.chars().next(), value) {
            (Some('+'), Some(_)) => Some(self.within(&modifier[1..], values, syntax, levels)?),
            (Some('+'), None) => Some(String::new()),
            (Some(other), _) if !"-=?".contains(other) => None,
            _ if is_secret_name(name) || value.is_some_and(is_opaque) => unknown,
            (_, Some(value)) => Some(self.counted(value)?.to_owned()),
            (Some('-' | '='), None) => {
                self.defaults.insert(name.to_owned());
                Some(self.within(&modifier[1..], values, syntax, levels)?)
            }
            (_, None) => unknown,
        })
    }

    fn counted<'v>(&mut self, value: &'v str) -> Result<&'v str> {
        self.spend(value.len()).map(|()| value)
    }

    /// Counts work that the length of the file does not bound, in the bytes that it copies.
    pub(super) fn spend(&mut self, bytes: usize) -> Result<()> {
        let limit = limits::DEPLOYMENT_EXPANDED;
        self.bytes = self.bytes.saturating_add(bytes as u64);
        if self.bytes > limit.get() {
            return Err(usage!(
                "with its variables and references written out, the file is past the limit of {limit}"
            ));
        }
        Ok(())
    }
}

fn name_length(text: &str) -> usize {
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_ascii_digit()) { 0 } else { length }
}

/// `text` starts with the opening one.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })
}
