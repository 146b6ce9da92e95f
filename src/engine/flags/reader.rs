//! Reads a command's words and variables by its engine's table, and mends what the engine would stop at.

use std::collections::VecDeque;

use super::arguments::{Argument, Arguments, Form};
use super::table::{Flag, Role, Syntax, Table};
use super::value::Count;
use crate::caveat::Caveat;
use crate::engine::ShellCommand;
use crate::shell::Word;

pub(super) const TRUE: [&str; 4] = ["on", "enabled", "true", "1"];
pub(super) const FALSE: [&str; 4] = ["off", "disabled", "false", "0"];
/// What a misspelt flag may differ by from the one that is meant.
const MOST_SLIPS: usize = 3;

/// One of an engine's programs.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Program {
    /// As the table's third column has it.
    pub name: &'static str,
    pub operands: Operands,
    /// The flag that this model should have followed, where it stands bare.
    pub model_flag: fn(&str) -> &'static str,
}

/// The words that a program takes without a flag.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Operands {
    None,
    /// The model, as the first word.
    LeadingModel,
    /// The model, anywhere.
    Model,
    ModelAndPrompt,
}

pub(super) struct Reader {
    pub table: &'static Table,
    pub program: Program,
    /// `None` for a release whose flags are not known. Those of the current one are then tried.
    pub release: Option<usize>,
    words: VecDeque<Word>,
    pub read: Arguments,
    /// The words that belong to no flag, each with its place in `typed`.
    pub bare: Vec<(usize, Word)>,
}

impl Table {
    /// `words` are those of `command` after any subcommand. It gives `None` if they start no model.
    pub(in crate::engine) fn read(
        &'static self,
        program: Program,
        command: &ShellCommand,
        words: &[Word],
    ) -> Option<Arguments> {
        let current = self.current_release();
        let release = command.release(self.engine).map_or(Some(current), |it| self.release(&it));
        let (typed, list, warnings) = Default::default();
        let is_current = release == Some(current);
        let subcommands = command.arguments.len() - words.len();
        let read = Arguments {
            table: self,
            is_current,
            subcommands,
            typed,
            list,
            warnings,
            unexpanded: None,
        };
        let words = words.iter().cloned().collect();
        let mut reader = Reader { table: self, program, release, words, read, bare: Vec::new() };
        reader.variables(command);
        while let Some(word) = reader.words.pop_front() {
            reader.argument(word);
        }
        reader.operands();
        reader.replace_removed_flags();
        reader.check_values();
        reader.check_company();
        Some(reader.read).filter(|read| read.list.iter().all(|it| it.role != Role::Exits))
    }
}

impl Reader {
    pub(super) fn is_argparse(&self) -> bool {
        matches!(self.table.syntax, Syntax::Argparse | Syntax::FlexibleArgparse)
    }

    pub(super) fn is_in_program(&self, flag: &Flag) -> bool {
        flag.programs.is_empty() || flag.programs.contains(&self.program.name)
    }

    pub(super) fn is_in_release(&self, flag: &Flag) -> bool {
        flag.releases.contains(&self.release.unwrap_or(self.table.current_release()))
    }

    /// Each spelling that this program takes in this release.
    fn spellings(&self) -> impl Iterator<Item = (&'static Flag, &'static str, bool)> {
        let flags =
            self.table.flags.iter().filter(|it| self.is_in_program(it) && self.is_in_release(it));
        flags.flat_map(|flag| flag.spellings().map(move |(name, is_on)| (flag, name, is_on)))
    }

    /// A flag of any program and release is found, but one of this program before the others.
    fn named(&self, name: &str) -> Option<(&'static Flag, bool)> {
        let found = self.table.flags.iter().filter_map(|flag| {
            flag.spellings().find(|(known, _)| *known == name).map(|(_, is_on)| (flag, is_on))
        });
        found.min_by_key(|(flag, _)| !self.is_in_program(flag))
    }

    fn abbreviated(&self, name: &str) -> Option<(&'static Flag, bool)> {
        let mut longer = self.spellings().filter(|(_, known, _)| known.starts_with(name));
        let (flag, _, is_on) = longer.next().filter(|_| self.is_argparse())?;
        longer.all(|other| std::ptr::eq(other.0, flag) && other.2 == is_on).then_some((flag, is_on))
    }

    /// The spelling that a misspelt name most likely stands for.
    fn meant(&self, name: &str) -> Option<&'static str> {
        let bare = |name: &str| name.trim_start_matches('-').replace('_', "-").to_lowercase();
        let typed = bare(name);
        let likeness = |(flag, known, _): (&Flag, &'static str, bool)| {
            let is_cut_short =
                typed.len() > 2 && bare(known).starts_with(&typed) && flag.role == Role::Read;
            let slips = strsim::osa_distance(&typed, &bare(known));
            (is_cut_short || slips <= MOST_SLIPS.min(typed.len() / 5)).then_some((slips, known))
        };
        // No flag is this long, and comparing takes time by the length.
        self.spellings()
            .filter(|_| typed.len() < 100)
            .filter_map(likeness)
            .min()
            .map(|(_, known)| known)
    }

    fn looks_like_a_flag(&self, word: &Word) -> bool {
        let name = word.text.split('=').next().unwrap_or_default();
        name.len() > 1
            && name.starts_with('-')
            && !name.contains(' ')
            && word.text.parse::<f64>().is_err()
    }

    fn variables(&mut self, command: &ShellCommand) {
        let known = || self.table.flags.iter().flat_map(|flag| flag.variables.iter().copied());
        for (name, _) in command.variables.iter().filter(|_| self.read.is_current) {
            let is_ours = |known: &str| {
                ["OLLAMA_", "LLAMA_ARG_"]
                    .iter()
                    .any(|it| known.starts_with(it) && name.starts_with(it))
            };
            let plain = name.replacen("_NO_", "_", 1);
            if known().any(is_ours) && known().all(|known| known != name && known != plain) {
                let nearest = crate::text::nearest(name, known().map(|it| (it, it)));
                let why = format!(
                    "{} has no such variable; the nearest are {nearest}",
                    self.table.engine
                );
                self.read.warnings.push(Caveat::Misread { written: name.clone(), why });
            }
        }
        for flag in &self.table.flags {
            let Some((name, value, is_negated)) = variable_of(flag, command) else { continue };
            if !self.is_in_program(flag) {
                continue;
            }
            let is_switch = flag.value.count == Count::None;
            let is_on = !is_switch || !is_negated && TRUE.contains(&value.text.as_str());
            let values = if is_switch { Vec::new() } else { vec![value.clone()] };
            let form = Form::Variable(name, value);
            let origin = self.note_typed(form.clone());
            // Ollama passes over a variable that it no longer has.
            if self.is_in_release(flag) || self.table.syntax != Syntax::Cobra {
                self.read.list.push(Argument {
                    form,
                    origin,
                    role: flag.role,
                    flag: Some(flag),
                    is_on,
                    key: None,
                    values,
                });
            }
        }
    }

    fn note_typed(&mut self, form: Form) -> Option<usize> {
        self.read.typed.push(form);
        Some(self.read.typed.len() - 1)
    }

    fn argument(&mut self, word: Word) {
        let takes_prompt = self.program.operands == Operands::ModelAndPrompt;
        if word.text == "--" && self.table.syntax != Syntax::LlamaCpp {
            return self.keep_unread(vec![word]);
        }
        let lacks_its_dashes = !takes_prompt
            && self
                .named(&format!("--{}", word.text.split('=').next().unwrap_or_default()))
                .is_some();
        if !(self.looks_like_a_flag(&word) || lacks_its_dashes && self.names_a_model()) {
            return self.bare_word(word);
        }
        let (name, key, attached) = self.split(&word);
        let known = self.named(&name).or_else(|| self.abbreviated(&name));
        let has_stray_sign = attached.is_some() && self.table.syntax == Syntax::LlamaCpp;
        let respelled = match known {
            None if self.release.is_some() => self.meant(&name),
            _ => None,
        };
        let found = known.or_else(|| self.named(respelled?));
        let count = found.map_or(Count::AtMostOne, |(flag, _)| flag.value.count);
        let following =
            if attached.is_some() { Vec::new() } else { self.values(count, found.map(|it| it.0)) };
        let words: Vec<_> = [word.clone()].into_iter().chain(following.clone()).collect();
        let Some((flag, is_on)) = found else { return self.unknown_flag(words) };

        let form = Form::Words(words);
        let origin = self.note_typed(form.clone());
        let values: Vec<_> = attached.into_iter().chain(following).collect();
        let mut argument =
            Argument { form, origin, role: flag.role, flag: Some(flag), is_on, key, values };
        if let Some(name) = respelled {
            let (engine, flag) = (self.table.engine.to_string(), argument.form.name().to_owned());
            self.read.warnings.push(Caveat::UnknownFlag { engine, flag, meant: Some(name) });
            argument.form = Form::Words(vec![Word::new(name)]);
        } else if has_stray_sign {
            self.read.stop_at(&argument.form, "it takes no `=` after a flag");
        }
        if respelled.is_some() || has_stray_sign {
            argument = argument.with_values(argument.values.clone());
        }
        self.read.list.push(argument);
    }

    /// A flag's name as the table spells it, its JSON key, and a value in the same word.
    fn split(&self, word: &Word) -> (String, Option<String>, Option<Word>) {
        let (text, syntax) = (word.text.as_str(), self.table.syntax);
        let (mut name, mut attached) = match text.find('=') {
            Some(sign) => (&text[..sign], Some(word.from(sign + 1))),
            None => (text, None),
        };
        let mut key = None;
        if syntax == Syntax::FlexibleArgparse {
            if let Some((before, after)) = name.split_once('.') {
                (name, key) = (before, Some(after.to_owned()));
            }
            if name.starts_with("-O") && key.is_none() {
                attached = attached.or((text.len() > 2).then(|| word.from(2)));
                name = "--optimization-level";
            }
        }
        let is_short_with_value =
            |letter: &&str| self.named(letter).is_some_and(|it| it.0.value.count == Count::One);
        if self.is_argparse()
            && self.named(name).is_none()
            && self.abbreviated(name).is_none()
            && let Some(letter) = text.get(..2).filter(is_short_with_value)
            && self.meant(name).is_none()
        {
            return (letter.to_owned(), None, Some(word.from(2)));
        }
        let takes_underscores =
            matches!(syntax, Syntax::FlexibleArgparse | Syntax::LlamaCpp) && name.starts_with("--");
        (if takes_underscores { name.replace('_', "-") } else { name.to_owned() }, key, attached)
    }

    /// Takes the words that belong to a flag.
    fn values(&mut self, count: Count, flag: Option<&Flag>) -> Vec<Word> {
        let most = match count {
            Count::None | Count::Attached => 0,
            Count::One | Count::AtMostOne => 1,
            Count::Two => 2,
            Count::Any | Count::AtLeastOne => usize::MAX,
        };
        let is_guess =
            flag.is_none_or(|flag| !self.is_in_release(flag)) && count == Count::AtMostOne;
        let mut values = Vec::new();
        while let Some(next) = self.words.front().filter(|_| values.len() < most) {
            // Where any word is taken, a flag is still meant as one if it is no valid value.
            let is_taken_anyway = !self.is_argparse()
                && count != Count::AtMostOne
                && flag
                    .is_some_and(|it| it.value.check(&next.text, None, self.table.syntax).is_ok());
            let is_the_model = is_guess
                && next.text.contains('/')
                && self.program.operands != Operands::None
                && !self.names_a_model();
            if self.looks_like_a_flag(next) && !is_taken_anyway || is_the_model {
                break;
            }
            values.extend(self.words.pop_front());
        }
        values
    }

    pub(super) fn names_a_model(&self) -> bool {
        let is_model = |flag: &Flag| {
            flag.role == Role::Model
                && !flag.names[0].contains("revision")
                && !flag.names[0].contains("lora")
        };
        !self.bare.is_empty() || self.read.list.iter().filter_map(|it| it.flag).any(is_model)
    }

    fn unknown_flag(&mut self, words: Vec<Word>) {
        let form = Form::Words(words.clone());
        let (engine, flag) = (self.table.engine.to_string(), form.name().to_owned());
        if self.release.is_none() || words[0].has_expansion() && !words[0].text.contains('=') {
            self.note_unchecked(flag);
            return self.keep_unread(words);
        }
        self.read.warnings.push(Caveat::UnknownFlag { engine, flag, meant: None });
        self.note_typed(form);
    }

    pub(super) fn note_unchecked(&mut self, written: String) {
        let release = self.table.engine.with_its_version(self.read.current_release());
        self.read.warnings.push(Caveat::UncheckedFlag { release, written });
    }

    /// Keeps words in the command that mean nothing to the figures.
    pub(super) fn keep_unread(&mut self, words: Vec<Word>) {
        let form = Form::Words(words);
        let origin = self.note_typed(form.clone());
        let (flag, key, values) = Default::default();
        self.read.list.push(Argument {
            form,
            origin,
            role: Role::Harmless,
            flag,
            is_on: true,
            key,
            values,
        });
    }

    pub(super) fn new_argument(&self, written: &str, values: Vec<Word>) -> Option<Argument> {
        let (name, key) =
            written.split_once('.').map_or((written, None), |it| (it.0, Some(it.1.to_owned())));
        let (flag, is_on) = self.named(name)?;
        let form = Form::Words([Word::new(written)].into_iter().chain(values.clone()).collect());
        Some(Argument { form, origin: None, role: flag.role, flag: Some(flag), is_on, key, values })
    }
}

/// The variable that sets a flag, its value, and whether it is one of llama.cpp's `LLAMA_ARG_NO_…`.
fn variable_of(flag: &Flag, command: &ShellCommand) -> Option<(String, Word, bool)> {
    flag.variables.iter().find_map(|&name| {
        let negated = name.strip_prefix("LLAMA_ARG_").filter(|_| !flag.negations.is_empty());
        let negated = negated.map(|rest| (format!("LLAMA_ARG_NO_{rest}"), true));
        let mut names = negated.into_iter().chain([(name.to_owned(), false)]);
        names.find_map(|(name, is_negated)| {
            let value = command.variable(&name)?.clone();
            Some((name, value, is_negated))
        })
    })
}
