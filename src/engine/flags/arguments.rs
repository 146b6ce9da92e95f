//! A command's arguments once they are read: what an engine's parser asks of them.

use std::fmt::Display;

use serde_json::Value as Json;

use super::table::{Flag, Role, Table};
use crate::caveat::Caveat;
use crate::format::json::Object;
use crate::limits;
use crate::options::{NamedOption, values};
use crate::shell::{Shell, Word};
use crate::units::Tokens;

/// Every server spells it so.
pub(crate) const PORT: &str = "--port";

/// How an argument stands in a command.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    Words(Vec<Word>),
    Variable(String, Word),
}

/// A flag or a variable with its values, or a word that belongs to no flag.
#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub form: Form,
    /// Its place among the arguments as they were typed; `None` if it was added.
    pub origin: Option<usize>,
    pub role: Role,
    pub(super) flag: Option<&'static Flag>,
    /// False under a spelling such as `--no-mmproj`.
    pub(super) is_on: bool,
    /// The part after the dot in `--flag.key value`.
    pub(super) key: Option<String>,
    pub(super) values: Vec<Word>,
}

#[derive(Clone, Debug)]
pub(crate) struct Arguments {
    pub(super) table: &'static Table,
    /// Whether they are held to the table's current release.
    pub is_current: bool,
    /// How many words stand before them, such as `serve`.
    pub subcommands: usize,
    /// As they were typed.
    pub typed: Vec<Form>,
    /// As they were meant, with each fault mended. Variables come first, since flags win.
    pub list: Vec<Argument>,
    pub warnings: Vec<Caveat>,
    /// The first flag whose value the figures need and only the shell knows.
    pub unexpanded: Option<String>,
}

impl Form {
    pub(crate) fn written(&self, shell: Shell) -> String {
        match self {
            Self::Words(words) => shell.words(words),
            Self::Variable(name, value) => {
                format!("{name}={}", shell.words(std::slice::from_ref(value)))
            }
        }
    }

    /// For messages, which no shell reads.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Words(words) => words.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" "),
            Self::Variable(name, value) => format!("{name}={}", value.text),
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Words(words) => {
                words.first().and_then(|it| it.text.split('=').next()).unwrap_or_default()
            }
            Self::Variable(name, _) => name,
        }
    }
}

impl Argument {
    pub(crate) fn is_same_flag(&self, other: &Self) -> bool {
        self.flag.zip(other.flag).is_some_and(|(ours, theirs)| std::ptr::eq(ours, theirs))
    }

    /// `other`'s setting in this one's spelling; `None` if it has that setting already.
    pub(crate) fn set_as(&self, other: &Self) -> Option<Self> {
        let texts =
            |it: &Self| it.values.iter().map(|value| value.text.clone()).collect::<Vec<_>>();
        if (self.is_on, &self.key) != (other.is_on, &other.key) {
            return Some(Self { origin: self.origin, ..other.clone() });
        }
        (texts(self) != texts(other)).then(|| self.with_values(other.values.clone()))
    }

    /// The same, as an addition to another command.
    pub(crate) fn added(&self) -> Self {
        Self { origin: None, ..self.clone() }
    }

    /// The same where `old` stood. A bare model takes the flag that `old` had, as some programs need one.
    pub(crate) fn in_the_place_of(&self, old: Option<&Self>) -> Self {
        match old {
            Some(old) if self.flag.is_none() && old.flag.is_some() => {
                old.with_values(self.values.clone())
            }
            _ => Self { origin: old.and_then(|it| it.origin), ..self.clone() },
        }
    }

    pub(super) fn with_values(&self, values: Vec<Word>) -> Self {
        let name = self.form.name();
        let form = match (&self.form, values.first()) {
            (Form::Variable(..), Some(value)) => Form::Variable(name.into(), value.clone()),
            _ => Form::Words([Word::new(name)].into_iter().chain(values.clone()).collect()),
        };
        Self { form, values, ..self.clone() }
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        self.flag.is_some_and(|flag| flag.is_called(name))
    }
}

impl Arguments {
    pub(crate) fn current_release(&self) -> &'static str {
        self.table.releases[self.table.current_release()]
    }

    /// `list`, which is these arguments or a correction of them, with this value for a flag.
    pub(crate) fn setting(
        &self,
        list: &[Argument],
        name: &str,
        value: impl Display,
    ) -> Vec<Argument> {
        let (mut list, values) = (list.to_vec(), vec![Word::new(value)]);
        let known = list
            .iter()
            .chain(&self.list)
            .filter(|it| it.is_called(name))
            .max_by_key(|it| it.origin)
            .cloned();
        let new = known.or_else(|| {
            let flag = self.table.flags.iter().find(|it| it.is_called(name))?;
            let form = Form::Words(vec![Word::new(name)]);
            Some(Argument {
                form,
                origin: None,
                role: flag.role,
                flag: Some(flag),
                is_on: true,
                key: None,
                values: Vec::new(),
            })
        });
        let at = list.iter().position(|it| it.is_called(name)).unwrap_or(list.len());
        list.retain(|it| !it.is_called(name));
        list.splice(
            at..at,
            new.map(|it| {
                if it.values.first().map(|it| &it.text) == Some(&values[0].text) {
                    it
                } else {
                    it.with_values(values)
                }
            }),
        );
        list
    }

    /// The port that a server listens on; `None` if only the shell knows it.
    pub(in crate::engine) fn port(&self, usual: u16) -> Option<u16> {
        let stated =
            self.list.iter().rfind(|it| it.is_called(PORT)).and_then(|it| it.values.first());
        stated.map_or(Some(usual), |word| word.text.parse().ok())
    }

    fn uses(&self, name: &str) -> impl DoubleEndedIterator<Item = &Argument> {
        let is_read = |flag: &Flag| {
            flag.is_called(name) && matches!(flag.role, Role::Model | Role::Draft | Role::Read)
        };
        debug_assert!(self.table.flags.iter().any(is_read), "the table has no {name} to read");
        self.list.iter().filter(move |argument| argument.is_called(name))
    }

    /// The first word that belongs to no flag.
    pub(in crate::engine) fn operand(&self) -> Option<Word> {
        let operand = self.list.iter().find(|it| it.flag.is_none() && it.role == Role::Model)?;
        operand.values.first().cloned()
    }

    /// The value of the flag's last use, which is the one that counts.
    pub(in crate::engine) fn word(&self, name: &str) -> Option<Word> {
        self.uses(name).next_back()?.values.first().cloned()
    }

    pub(in crate::engine) fn text(&mut self, name: &str) -> Option<String> {
        self.value(name, |text| Ok(text.to_owned()))
    }

    /// The values of a flag whose uses add up.
    pub(in crate::engine) fn all(&mut self, name: &str) -> Vec<String> {
        let words = self.uses(name).flat_map(|it| it.values.clone());
        let (unknown, known): (Vec<_>, Vec<_>) = words.partition(Word::has_expansion);
        self.warnings.extend(unknown.into_iter().map(|word| Caveat::NotExpanded(word.text)));
        known.into_iter().map(|word| word.text).collect()
    }

    /// Whether the command has both flags, and `name` comes first.
    pub(in crate::engine) fn precedes(&self, name: &str, other: &str) -> bool {
        let at = |name| self.list.iter().position(|argument| argument.is_called(name));
        at(name).zip(at(other)).is_some_and(|(first, second)| first < second)
    }

    /// `None` if nothing turns the switch on or off.
    pub(in crate::engine) fn switch(&self, name: &str) -> Option<bool> {
        Some(self.uses(name).next_back()?.is_on)
    }

    pub(in crate::engine) fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    /// The flag's value as `parse` reads it, with a whole number first read as the engine does. A
    /// value that `parse` refuses is one that the engine stops at, a moment after its parser.
    pub(in crate::engine) fn value<T>(
        &mut self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let argument = self.uses(name).next_back()?;
        let (word, flag) = (argument.values.first()?, argument.flag?);
        if word.has_expansion() {
            let written = argument.form.text();
            self.unexpanded.get_or_insert(written);
            return None;
        }
        if word.text == "None" {
            return None;
        }
        let (form, whole) =
            (argument.form.text(), flag.value.integer(&word.text, self.table.syntax));
        // A fraction or a list is left whole, since only its reader knows which the flag takes.
        let whole = whole.filter(|_| {
            !word.text.contains(['.', ',', '/']) || word.text.ends_with(char::is_alphabetic)
        });
        let text = whole.map_or(word.text.clone(), |number| number.to_string());
        self.misread(
            whole.is_some() && word.text.to_lowercase() == format!("{text}k"),
            form,
            &text,
        );
        parse(&text).map_err(|why| self.refuse(name, why)).ok()
    }

    fn misread(&mut self, is_cut_short: bool, written: String, taken: impl Display) {
        let why =
            format!("{} reads only the first digits, and takes it for {taken}", self.table.engine);
        self.warnings.extend(is_cut_short.then_some(Caveat::Misread { written, why }));
    }

    /// As `value`, for a flag that means what one of our options does.
    pub(in crate::engine) fn like<T>(&mut self, name: &str, option: &NamedOption<T>) -> Option<T> {
        self.value(name, option.parser())
    }

    pub(in crate::engine) fn integer(&mut self, name: &str) -> Option<i64> {
        let argument = self.uses(name).next_back()?;
        let (flag, written, syntax) = (argument.flag?, argument.form.text(), self.table.syntax);
        let why = "it is no whole number that it can hold";
        let (number, has_comma) = self.value(name, |text| {
            Ok((flag.value.integer(text, syntax).ok_or(why)?, text.contains(',')))
        })?;
        self.misread(has_comma, written, number);
        Some(number)
    }

    /// The same, where zero or less stands for no number.
    pub(in crate::engine) fn positive(&mut self, name: &str) -> Option<u64> {
        u64::try_from(self.integer(name)?).ok().filter(|&number| number > 0)
    }

    /// As `like`, where each of `words` leaves the choice to the engine.
    pub(in crate::engine) fn unless<T>(
        &mut self,
        words: &[&str],
        name: &str,
        option: &NamedOption<T>,
    ) -> Option<T> {
        self.value(name, |text| {
            if words.contains(&text) { Ok(None) } else { option.parser()(text).map(Some) }
        })?
    }

    pub(in crate::engine) fn tokens(&mut self, name: &str) -> Option<Tokens> {
        self.value(name, values::up_to::<{ limits::CONTEXT }>).map(Tokens::new)
    }

    /// The flag's JSON object, given whole or as `--flag.key value`.
    pub(in crate::engine) fn json(&mut self, name: &str) -> Option<Object> {
        let mut merged = None;
        for argument in self.uses(name).cloned().collect::<Vec<_>>() {
            let Some(word) = argument.values.first().filter(|it| it.text != "None") else {
                continue;
            };
            let parsed = serde_json::from_str(&word.text);
            let object = merged.get_or_insert_with(Object::new);
            match (&argument.key, parsed) {
                _ if word.has_expansion() => {
                    self.warnings.push(Caveat::NotExpanded(argument.form.text()))
                }
                (Some(path), value) => insert(
                    object,
                    &path.replace('-', "_"),
                    value.unwrap_or_else(|_| word.text.clone().into()),
                ),
                (None, Ok(Json::Object(whole))) => *object = whole,
                (None, _) if !self.is_current => {}
                (None, _) => self.refuse(name, "it takes a JSON object"),
            }
        }
        merged
    }

    /// Notes that the engine stops at this flag, and takes the flag out.
    pub(in crate::engine) fn refuse(&mut self, name: &str, why: impl Display) {
        self.refuse_but_for(name, None, why);
    }

    /// The same, where another value would do.
    pub(in crate::engine) fn refuse_but_for(
        &mut self,
        name: &str,
        value: Option<String>,
        why: impl Display,
    ) {
        let Some(last) = self.uses(name).next_back().cloned() else { return };
        self.stop_at(&last.form, why);
        self.list.retain(|it| !it.is_called(name) || value.is_some() && it.origin == last.origin);
        for argument in self.list.iter_mut().filter(|it| it.is_called(name)) {
            *argument = argument.with_values(value.iter().map(Word::new).collect());
        }
    }

    pub(super) fn stop_at(&mut self, form: &Form, why: impl Display) {
        let (engine, written, why) = (self.table.engine.to_string(), form.text(), why.to_string());
        self.warnings.push(Caveat::RefusedFlag { engine, written, why });
    }

    pub(in crate::engine) fn unmodelled(&mut self, what: impl Display, instead: Option<&str>) {
        let instead = instead.unwrap_or("it can change the memory, and the figures leave it out");
        self.warnings.push(Caveat::unmodelled(what, instead));
    }
}

fn insert(object: &mut Object, path: &str, value: Json) {
    /// A path of more keys than this is no setting, and must not exhaust the stack.
    const MOST_KEYS: usize = 8;
    let mut keys: Vec<_> = path.splitn(MOST_KEYS, '.').collect();
    let last = keys.pop().unwrap_or_default();
    let inner = keys.into_iter().try_fold(object, |outer, key| {
        outer.entry(key).or_insert_with(|| Object::new().into()).as_object_mut()
    });
    inner.map(|inner| inner.insert(last.into(), value));
}
