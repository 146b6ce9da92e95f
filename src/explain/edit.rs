//! Moves flags from one command of an engine into another, with no table of that engine's flags:
//! what a flag means is found by parsing the command without it, or with it renamed.

use schemars::JsonSchema;
use serde::Serialize;

use super::pasted::Pasted;
use super::secrets::typed;
use super::shell::{self, Word};
use crate::engine::arguments::{ParsedCommand, ShellCommand};
use crate::options::workload::DRAFT;

/// Finding out what the flags mean takes a parse for each pair of them.
const MOST_FLAGS: usize = 100;

/// One difference between a command and its correction.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(crate) struct FlagChange {
    /// The flag or variable with its value, as it was written; `null` if the command lacks it.
    pub written: Option<String>,
    /// What the correction has in its place; `null` if it is left out.
    pub corrected: Option<String>,
}

/// A flag's word, and the words up to the next flag.
#[derive(Clone, PartialEq)]
struct TypedFlag(Vec<Word>);

#[derive(Clone)]
pub(super) struct Edit {
    /// The index of the flag that is taken out.
    removed: Option<usize>,
    added: Option<TypedFlag>,
}

/// A command whose flags can be changed.
pub(super) struct Editable<'a> {
    launch: &'a Pasted,
    /// The arguments before the first flag.
    operands: Vec<Word>,
    flags: Vec<TypedFlag>,
    roles: Vec<FlagRole>,
}

#[derive(Clone, Copy, PartialEq)]
enum FlagRole {
    /// It names the model or its draft, and so it is never changed.
    NamesAModel,
    BearsOnMemory,
    Other,
}

impl TypedFlag {
    fn name(&self) -> &str {
        self.0[0].text.split('=').next().unwrap_or_default()
    }

    fn values(&self) -> Vec<&str> {
        let attached = self.0[0].text.split_once('=').map(|(_, value)| value);
        attached.into_iter().chain(self.0[1..].iter().map(|word| word.text.as_str())).collect()
    }

    fn renamed(&self, name: &str) -> Self {
        Self([name].into_iter().chain(self.values()).map(Word::quoting).collect())
    }
}

impl<'a> Editable<'a> {
    /// `None` if the command has too many flags.
    pub(super) fn new(launch: &'a Pasted) -> Option<Self> {
        let (mut operands, mut flags) = (Vec::new(), Vec::<TypedFlag>::new());
        for word in launch.invocation.arguments.iter().cloned() {
            let is_flag = word.text.starts_with('-') && word.text.parse::<f64>().is_err();
            match flags.last_mut() {
                _ if is_flag => flags.push(TypedFlag(vec![word])),
                Some(flag) => flag.0.push(word),
                None => operands.push(word),
            }
        }
        if flags.len() > MOST_FLAGS {
            return None;
        }
        let mut editable = Self { launch, operands, flags, roles: Vec::new() };
        editable.roles = (0..editable.flags.len()).map(|index| editable.role(index)).collect();
        Some(editable)
    }

    fn role(&self, index: usize) -> FlagRole {
        let models = |it: &ParsedCommand| {
            (it.model.clone(), it.options.text(DRAFT.name()).map(str::to_owned))
        };
        match self.parse(&[Edit { removed: Some(index), added: None }]) {
            Some(without) if models(&without) != models(&self.launch.parsed) => {
                FlagRole::NamesAModel
            }
            Some(without) if means_the_same(&without, &self.launch.parsed) => FlagRole::Other,
            _ => FlagRole::BearsOnMemory,
        }
    }

    /// The edits that give this command the memory flags of `other`, in this one's spellings.
    pub(super) fn edits_toward(&self, other: &Editable) -> Vec<Edit> {
        let (mut edits, mut is_matched) = (Vec::new(), vec![false; self.flags.len()]);
        for (theirs, flag) in other.flags_with(FlagRole::BearsOnMemory) {
            let mut is_new = true;
            for (ours, own) in self.flags.iter().enumerate() {
                if self.roles[ours] == FlagRole::NamesAModel
                    || !other.is_spelled(theirs, own.name())
                {
                    continue;
                }
                (is_matched[ours], is_new) = (true, false);
                if own.values() != flag.values() {
                    edits.push(Edit { removed: Some(ours), added: Some(flag.renamed(own.name())) });
                }
            }
            if is_new {
                edits.push(Edit { removed: None, added: Some(flag.clone()) });
            }
        }
        let unmatched =
            self.flags_with(FlagRole::BearsOnMemory).filter(|(ours, _)| !is_matched[*ours]);
        edits.extend(unmatched.map(|(ours, _)| Edit { removed: Some(ours), added: None }));
        edits
    }

    /// Whether `name` is a spelling of the flag at `index`.
    fn is_spelled(&self, index: usize, name: &str) -> bool {
        let renaming = Edit { removed: Some(index), added: Some(self.flags[index].renamed(name)) };
        self.flags[index].name() == name || self.is_unmoved_by(renaming)
    }

    fn is_unmoved_by(&self, edit: Edit) -> bool {
        self.parse(&[edit]).is_some_and(|parsed| means_the_same(&parsed, &self.launch.parsed))
    }

    /// This command's flags that have no bearing on memory here or in `other`, as typed.
    pub(super) fn flags_to_carry_to(&self, other: &Editable) -> Vec<String> {
        let carried = self.flags_with(FlagRole::Other).map(|(_, flag)| flag).filter(|&flag| {
            other.flags.iter().all(|theirs| theirs.name() != flag.name())
                && other.is_unmoved_by(Edit { removed: None, added: Some(flag.clone()) })
        });
        carried.map(|flag| typed(&flag.0)).collect()
    }

    /// Whether the command means the same without the commands before it.
    pub(super) fn stands_alone(&self) -> bool {
        let alone = ShellCommand { earlier: Vec::new(), ..self.launch.invocation.command.clone() };
        let parsed = self.launch.engine.backend().parse_command(&alone);
        matches!(parsed, Some(Ok(parsed)) if means_the_same(&parsed, &self.launch.parsed))
    }

    pub(super) fn describe(&self, edit: &Edit) -> FlagChange {
        FlagChange {
            written: edit.removed.map(|index| typed(&self.flags[index].0)),
            corrected: edit.added.as_ref().map(|flag| typed(&flag.0)),
        }
    }

    /// The edited command on one line, with its variables, wrappers and container.
    pub(super) fn text(&self, edits: &[Edit]) -> String {
        let invocation = &self.launch.invocation;
        let mut line = String::new();
        for export in &invocation.exports {
            // cmd has no `;`, and would take a space before `&&` as part of the value.
            let is_cmd = export[0].text.eq_ignore_ascii_case("set");
            line += &format!("{}{} ", typed(export), if is_cmd { "&&" } else { ";" });
        }
        line += &typed(&[&invocation.head[..], &self.arguments(edits)].concat());
        for shell in invocation.enclosing.iter().rev() {
            line = format!("{} {}", typed(shell), shell::quote(&line));
        }
        line
    }

    fn flags_with(&self, role: FlagRole) -> impl Iterator<Item = (usize, &TypedFlag)> {
        self.flags.iter().enumerate().filter(move |(index, _)| self.roles[*index] == role)
    }

    fn arguments(&self, edits: &[Edit]) -> Vec<Word> {
        let kept = self.flags.iter().enumerate().filter_map(|(index, flag)| {
            match edits.iter().find(|edit| edit.removed == Some(index)) {
                Some(edit) => edit.added.as_ref(),
                None => Some(flag),
            }
        });
        let new = edits.iter().filter(|edit| edit.removed.is_none()).flat_map(|edit| &edit.added);
        self.operands.iter().chain(kept.chain(new).flat_map(|flag| &flag.0)).cloned().collect()
    }

    fn parse(&self, edits: &[Edit]) -> Option<ParsedCommand> {
        let arguments = self.arguments(edits).into_iter().map(|word| word.text).collect();
        let command = ShellCommand { arguments, ..self.launch.invocation.command.clone() };
        self.launch.engine.backend().parse_command(&command)?.ok()
    }
}

fn means_the_same(a: &ParsedCommand, b: &ParsedCommand) -> bool {
    let has_all_of = |a: &ParsedCommand, b: &ParsedCommand| {
        b.options.iter().all(|(name, value)| a.options.text(name) == Some(value))
    };
    a.model == b.model && a.refusal == b.refusal && has_all_of(a, b) && has_all_of(b, a)
}
