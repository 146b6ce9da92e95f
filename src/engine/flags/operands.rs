//! The words that belong to no flag: the model, a prompt, or strays.

use super::arguments::{Argument, Form};
use super::reader::{FALSE, Operands, Reader, TRUE};
use super::table::Role;
use super::value::Count;
use crate::caveat::Caveat;
use crate::shell::Word;

impl Reader {
    pub(super) fn bare_word(&mut self, word: Word) {
        let lower = word.text.to_lowercase();
        let is_setting = TRUE.iter().chain(&FALSE).any(|it| *it == lower);
        let last_typed = self.read.typed.len().checked_sub(1);
        // `--flag false` means `--flag=false`, which is mended later, and not the flag with a stray word.
        if let Some(last) =
            self.read.list.last_mut().filter(|it| is_setting && it.origin == last_typed)
            && let (Form::Words(words), Some(flag), Some(origin)) =
                (&mut last.form, last.flag, last.origin)
            && flag.value.count == Count::None
        {
            words.push(word.clone());
            last.values.push(word);
            self.read.typed[origin] = last.form.clone();
            return;
        }
        self.keep_unread(vec![word.clone()]);
        self.bare.push((self.read.typed.len() - 1, word));
    }

    /// Finds the model among the bare words. The others are strays, or a prompt.
    pub(super) fn operands(&mut self) {
        let (mut bare, operands) = (std::mem::take(&mut self.bare), self.program.operands);
        let first_word = self.read.typed.iter().position(|it| matches!(it, Form::Words(_)));
        if !self.names_a_model() && bare.is_empty() {
            self.free_swallowed_model();
        }
        let could_be_one = |(_, word): &(usize, Word)| {
            operands != Operands::None || word.text.contains(['/', '.'])
        };
        // Of several, one with a slash is the likeliest, unless the others are a prompt.
        let has_slash = |(_, word): &(usize, Word)| {
            operands != Operands::ModelAndPrompt && word.text.contains('/')
        };
        let likeliest = bare.iter().position(has_slash).or(bare.iter().position(could_be_one));
        if let Some(at) = likeliest.filter(|_| !self.names_a_model()) {
            let (origin, word) = bare.remove(at);
            let is_in_place = match operands {
                Operands::None => false,
                Operands::LeadingModel => Some(origin) == first_word,
                Operands::Model | Operands::ModelAndPrompt => true,
            };
            let flag = (self.program.model_flag)(&word.text);
            let mut model = self.new_argument(flag, vec![word.clone()]).filter(|_| !is_in_place);
            if let Some(model) = &mut model {
                self.read.stop_at(
                    &Form::Words(vec![word.clone()]),
                    format_args!("a model follows {flag}"),
                );
                model.origin = Some(origin);
            }
            for argument in self.read.list.iter_mut().filter(|it| it.origin == Some(origin)) {
                let bare =
                    Argument { role: Role::Model, values: vec![word.clone()], ..argument.clone() };
                *argument = model.clone().unwrap_or(bare);
            }
        }
        for (origin, word) in bare.into_iter().filter(|_| operands != Operands::ModelAndPrompt) {
            if word.starts_with_expansion() {
                self.read.warnings.push(Caveat::NotExpanded(word.text));
            } else {
                self.read.stop_at(&Form::Words(vec![word]), "the word belongs to no flag");
                self.read.list.retain(|it| it.origin != Some(origin));
            }
        }
    }

    /// A flag that takes any number of values takes a model after it too.
    fn free_swallowed_model(&mut self) {
        let holds_it = |it: &Argument| {
            it.values.len() > 1 && it.values.last().is_some_and(|last| last.text.contains('/'))
        };
        let Some(at) = self.read.list.iter().position(holds_it).filter(|_| self.is_argparse())
        else {
            return;
        };
        let mut greedy = self.read.list[at].clone();
        self.read.stop_at(&greedy.form, "the flag takes the model for one of its values");
        let Some(word) = greedy.values.pop() else { return };
        self.read.list[at] = greedy.with_values(greedy.values.clone());
        let model = self.new_argument((self.program.model_flag)(&word.text), vec![word]);
        self.read.list.splice(..0, model);
    }
}
