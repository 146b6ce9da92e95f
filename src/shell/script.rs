//! Commands, whatever the shell.

use std::fmt::Display;

use super::Word;
use crate::caveat::Caveat;

pub(crate) type Variable = (String, Word);

/// Steps that follow each other. One that runs in the foreground must succeed for the next to run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script(pub Vec<Step>);

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// What was wrong with its text. The action is what was meant.
    pub typos: Vec<Caveat>,
    /// Its first and its last line in the text, from 0.
    pub lines: [usize; 2],
    /// Which `( … )` it is in, from 1, or 0. What it sets ends with that.
    pub subshell: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Run(Run),
    /// Sets environment variables for all later steps.
    Export(Vec<Variable>),
    Sleep {
        seconds: u32,
    },
    Write {
        path: Word,
        lines: Vec<String>,
    },
    /// Makes one file of the bytes of several.
    Join {
        pieces: Vec<String>,
        path: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Run {
    pub variables: Vec<Variable>,
    /// The program and its arguments.
    pub words: Vec<Word>,
    pub is_in_background: bool,
}

impl Step {
    pub(crate) fn new(action: impl Into<Action>) -> Self {
        Self { action: action.into(), typos: Vec::new(), lines: [0, 0], subshell: 0 }
    }
}

impl Run {
    /// `program` may be followed by subcommands, with spaces between.
    pub(crate) fn new(program: &str) -> Self {
        Self { words: program.split(' ').map(Word::new).collect(), ..Self::default() }
    }

    pub(crate) fn variable(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.variables.push((name.to_owned(), Word::new(value)));
        self
    }

    pub(crate) fn word(&mut self, word: impl Display) -> &mut Self {
        self.words.push(Word::new(word));
        self
    }

    pub(crate) fn option(&mut self, flag: &str, value: impl Display) -> &mut Self {
        self.word(flag).word(value)
    }

    pub(crate) fn optional(&mut self, flag: &str, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.option(flag, value),
            None => self,
        }
    }

    pub(crate) fn switch(&mut self, flag: &str, on: bool) -> &mut Self {
        if on { self.word(flag) } else { self }
    }
}

impl From<Run> for Action {
    fn from(run: Run) -> Self {
        Self::Run(run)
    }
}

impl<A: Into<Action>> FromIterator<A> for Script {
    fn from_iter<I: IntoIterator<Item = A>>(actions: I) -> Self {
        Self(actions.into_iter().map(Step::new).collect())
    }
}
