//! Holds each flag to the values that it takes, and to the flags that it needs.

use super::arguments::Argument;
use super::reader::{FALSE, Reader};
use super::table::{Flag, Role};
use super::value::Count;
use crate::shell::Word;

impl Reader {
    pub(super) fn check_values(&mut self) {
        let list = std::mem::take(&mut self.read.list);
        let is_open = |flag: &Flag| {
            flag.opened_by.is_some_and(|name| list.iter().any(|it| it.is_called(name)))
        };
        for argument in &list {
            let checked = match argument.flag {
                Some(flag) if !is_open(flag) => self.checked(argument, flag),
                _ => Some(argument.clone()),
            };
            self.read.list.extend(checked);
        }
    }

    /// The argument with values that the engine takes; `None` if none can be guessed.
    fn checked(&mut self, argument: &Argument, flag: &'static Flag) -> Option<Argument> {
        let (value, syntax) = (&flag.value, self.table.syntax);
        let given = &argument.values;
        let least = match value.count {
            Count::None if !given.is_empty() => {
                self.read.stop_at(&argument.form, "the flag takes no value");
                if !FALSE.contains(&given[0].text.to_lowercase().as_str()) {
                    return Some(argument.with_values(Vec::new()));
                }
                let (opposite, _) = flag.spellings().find(|(_, is_on)| *is_on != argument.is_on)?;
                return Some(Argument {
                    origin: argument.origin,
                    ..self.new_argument(opposite, Vec::new())?
                });
            }
            Count::One | Count::AtLeastOne => 1,
            Count::Two => 2,
            _ => 0,
        };
        let check = |word: &Word| match word.has_expansion() {
            true => Ok(()),
            false => value.check(&word.text, argument.key.as_deref(), syntax),
        };
        let why = match given.iter().try_for_each(check) {
            _ if given.len() < least => "needs a value".into(),
            Ok(()) => return Some(argument.clone()),
            Err(why) => why,
        };
        let meant = value
            .meant_by(given.first().map(|it| it.text.as_str()), syntax)
            .filter(|_| given.len() < 2 && argument.key.is_none());
        if !self.read.is_current
            && value.varies_by_release()
            && (meant.is_none() || value.is_json() || given.is_empty())
        {
            self.note_unchecked(argument.form.text());
            let values = meant.map_or(given.clone(), |it| vec![Word::new(it)]);
            return Some(Argument { values, ..argument.clone() });
        }
        self.read.stop_at(&argument.form, format_args!("the flag {why}"));
        Some(argument.with_values(vec![Word::new(meant?)]))
    }

    /// Finds the flags that need another, and those that are not modelled.
    pub(super) fn check_company(&mut self) {
        for argument in self.read.list.clone() {
            let Some(flag) = argument.flag else { continue };
            if flag.role == Role::Unmodelled {
                self.read.unmodelled(argument.form.name(), flag.sized_instead);
            }
            let has = |name: &str| self.read.list.iter().any(|it| it.is_called(name) && it.is_on);
            // A config file may hold the other flag.
            let Some(needed) =
                flag.needs.filter(|it| argument.is_on && !has(it) && !has("--config"))
            else {
                continue;
            };
            self.read.stop_at(&argument.form, format_args!("it needs {needed}"));
            let is_switch =
                |it: &Argument| it.flag.is_some_and(|flag| flag.value.count == Count::None);
            match self.new_argument(needed, Vec::new()).filter(is_switch) {
                Some(switch) => self.read.list.push(switch),
                None => self.read.list.retain(|it| it.origin != argument.origin),
            }
        }
    }
}
