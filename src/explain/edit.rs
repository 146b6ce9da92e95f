//! Changes a pasted script in place, so that its wrappers, container and other flags stay as they were.

use super::invocation::Place;
use super::pasted::Pasted;
use crate::engine::flags::{Argument, Form};
use crate::shell::{Action, Run, Script, Shell, Word, program_name};

/// Commands whose effect a later one may depend on.
const SETS_THE_SCENE: [&str; 14] = [
    "cd", "pushd", "Set-Location", "source", ".", "conda", "mamba", "micromamba", "module",
    "unset", "local", "declare", "readonly", "ulimit",
];

/// One difference between a command and its correction.
#[derive(Clone, Debug)]
pub(super) struct Change {
    /// The flag or variable with its value, as it was written, if the command has it.
    pub from: Option<Form>,
    pub to: Vec<Form>,
    /// It is among the flags of `docker run`.
    pub is_dockers: bool,
}

/// A change outside of the engine's own words.
#[derive(Clone, Debug)]
pub(super) enum Edit {
    Variable {
        name: String,
        from: Option<Word>,
        to: Option<Word>,
    },
    /// Adds these to `docker run`.
    ContainerFlags(Vec<Word>),
    /// Replaces the word of `docker run` at this index.
    ContainerWord {
        at: usize,
        from: Word,
        to: Word,
    },
}

/// A pasted command with other arguments.
pub(super) struct Edited<'a> {
    pub pasted: &'a Pasted,
    pub arguments: Vec<Argument>,
    pub mends: &'a [Edit],
}

impl Edited<'_> {
    /// On one line, without the commands that it does not need.
    pub(super) fn text(&self) -> String {
        let (pasted, mut script) = (self.pasted, self.pasted.script.clone());
        let words = self.arguments.iter().flat_map(|it| match &it.form {
            Form::Words(words) => &words[..],
            Form::Variable(..) => &[],
        });
        change_run(&mut script, &pasted.invocation.path, true, &mut |run, at| {
            run.words.truncate(at + pasted.parsed.arguments.subcommands);
            run.words.extend(words.clone().cloned());
        });
        // Words are added at their index before any are taken out by name.
        let mut edits = self.edits();
        edits.sort_by_key(|edit| match edit {
            Edit::ContainerWord { .. } => 0,
            Edit::ContainerFlags(_) | Edit::Variable { from: None, .. } => 1,
            Edit::Variable { .. } => 2,
        });
        for edit in &edits {
            self.apply(edit, &mut script);
        }
        let needed: Vec<_> =
            pasted.needed().chain([&pasted.invocation]).map(|it| it.path[0].step).collect();
        let is_kept = |(index, action): &(usize, Action)| match action {
            Action::Run(run) if !needed.contains(index) => {
                // PowerShell's `$name = value` is such a command too.
                let assigns = run.words.iter().take(2).any(|it| it.text.contains('='));
                run.words.first().is_none_or(|it| {
                    SETS_THE_SCENE.contains(&program_name(&it.text))
                        || it.text.starts_with('$') && assigns
                })
            }
            Action::Export(variables) => !variables.is_empty(),
            _ => true,
        };
        let own = script.0.last().map_or(0, |step| step.subshell);
        let steps = script
            .0
            .into_iter()
            .enumerate()
            .filter(|(index, it)| [0, own].contains(&it.subshell) || needed.contains(index));
        let actions = steps.map(|(index, step)| (index, step.action));
        pasted.shell.script(&actions.filter(is_kept).map(|(_, action)| action).collect())
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        let own = |from, to| Change { from, to, is_dockers: false };
        let mut changes: Vec<_> = self.mends.iter().map(Edit::describe).collect();
        for (origin, typed) in self.pasted.parsed.arguments.typed.iter().enumerate() {
            let now = self.arguments.iter().filter(|it| it.origin == Some(origin));
            changes.push(own(Some(typed.clone()), now.map(|it| it.form.clone()).collect()));
        }
        let added = self.arguments.iter().filter(|it| it.origin.is_none());
        changes.extend(added.map(|it| own(None, vec![it.form.clone()])));
        let written = |forms: &[Form]| {
            let each = forms.iter().map(|it| it.written(self.pasted.shell));
            each.filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
        };
        changes.retain(|it| written(it.from.as_slice()) != written(&it.to));
        changes
    }

    /// The mends, and what has changed among the engine's variables.
    fn edits(&self) -> Vec<Edit> {
        let variables = |forms: Vec<&Form>| -> Vec<(String, Word)> {
            let variable = |form: &Form| match form {
                Form::Variable(name, value) => Some((name.clone(), value.clone())),
                Form::Words(_) => None,
            };
            forms.into_iter().filter_map(variable).collect()
        };
        let before = variables(self.pasted.parsed.arguments.typed.iter().collect());
        let after = variables(self.arguments.iter().map(|it| &it.form).collect());
        let value = |all: &[(String, Word)], name: &str| {
            all.iter().find(|it| it.0 == name).map(|it| it.1.clone())
        };
        let new = after.iter().filter(|(name, _)| value(&before, name).is_none());
        let changed = before.iter().chain(new).filter_map(|(name, _)| {
            let (from, to) = (value(&before, name), value(&after, name));
            (from != to).then(|| Edit::Variable { name: name.clone(), from, to })
        });
        self.mends.iter().cloned().chain(changed).collect()
    }

    fn apply(&self, edit: &Edit, script: &mut Script) {
        let server = self.pasted.server();
        let mut in_container = |change: &mut dyn FnMut(&mut Vec<Word>)| {
            let depth = server.container.as_ref().map_or(0, |it| it.depth);
            change_run(script, &server.path[..=depth], false, &mut |run, _| change(&mut run.words));
        };
        match (edit, &server.container) {
            // In a container's script, it is for this command alone.
            (Edit::Variable { name, from: None, to: Some(value) }, Some(container))
                if server.path.len() == container.depth + 1 =>
            {
                let (at, flag) =
                    (container.flags_at, [Word::new("-e"), value.after(&format!("{name}="))]);
                in_container(&mut |words| _ = words.splice(at..at, flag.clone()));
            }
            (Edit::Variable { name, from: None, to: Some(value) }, _) => {
                change_run(script, &server.path, false, &mut |run, _| {
                    run.variables.push((name.clone(), value.clone()))
                });
            }
            (Edit::Variable { name, to, .. }, _) => {
                set_variable(script, &server.path, name, to.as_ref())
            }
            (Edit::ContainerFlags(flags), Some(container)) => {
                let at = container.flags_at;
                in_container(&mut |words| _ = words.splice(at..at, flags.clone()));
            }
            (Edit::ContainerWord { at, to, .. }, Some(_)) => {
                in_container(&mut |words| {
                    words.iter_mut().skip(*at).take(1).for_each(|it| it.clone_from(to))
                });
            }
            (_, None) => {}
        }
    }
}

impl Edit {
    pub(super) fn container_flags(flags: &str) -> Self {
        Self::ContainerFlags(flags.split(' ').map(Word::new).collect())
    }

    fn describe(&self) -> Change {
        let (from, to) = match self {
            Self::Variable { name, from, to } => {
                let form =
                    |value: &Option<Word>| Some(Form::Variable(name.clone(), value.clone()?));
                (form(from), form(to))
            }
            Self::ContainerFlags(flags) => (None, Some(Form::Words(flags.clone()))),
            Self::ContainerWord { from, to, .. } => {
                (Some(Form::Words(vec![from.clone()])), Some(Form::Words(vec![to.clone()])))
            }
        };
        Change { from, to: Vec::from_iter(to), is_dockers: !matches!(self, Self::Variable { .. }) }
    }
}

/// Changes the command at the end of `path`, which is also given the index of its arguments. With
/// `ends_there`, each script on the way loses the steps after it, such as a `| tee`.
fn change_run(
    script: &mut Script,
    path: &[Place],
    ends_there: bool,
    change: &mut dyn FnMut(&mut Run, usize),
) {
    let Some((place, further)) = path.split_first() else { return };
    if ends_there {
        script.0.truncate(place.step + 1);
    }
    let Some(Action::Run(run)) = script.0.get_mut(place.step).map(|it| &mut it.action) else {
        return;
    };
    match (further, run.words.get_mut(place.word)) {
        ([], _) => change(run, place.word.min(run.words.len())),
        (_, Some(word)) => change_inner(word, |inner| {
            change_run(inner, further, ends_there, change);
            // The `wait` that kept the script, and so its container, alive is gone.
            if let Some(Action::Run(last)) = inner.0.last_mut().map(|it| &mut it.action) {
                last.is_in_background &= !ends_there;
            }
        }),
        (_, None) => {}
    }
}

fn change_inner(word: &mut Word, change: impl FnOnce(&mut Script)) {
    if let Ok(mut inner) = Shell::Posix.read(&word.text) {
        change(&mut inner);
        *word = word.rewritten(&Shell::Posix.script(&inner), &[]);
    }
}

/// Sets a variable wherever the script does, or takes it out.
fn set_variable(script: &mut Script, path: &[Place], name: &str, value: Option<&Word>) {
    let prefixes = ["", "-e", "--env="].map(|flag| format!("{flag}{name}="));
    let prefix_of = |word: &Word| prefixes.iter().find(|prefix| word.text.starts_with(*prefix));
    for (index, step) in script.0.iter_mut().enumerate() {
        let (variables, words) = match &mut step.action {
            Action::Export(variables) => (variables, &mut Vec::new()),
            Action::Run(run) => (&mut run.variables, &mut run.words),
            _ => continue,
        };
        variables.retain_mut(|(known, old)| {
            known != name || value.map(|new| *old = new.clone()).is_some()
        });
        if let ([place, further @ ..], Some(word)) =
            (path, words.iter_mut().rfind(|it| it.text.contains(' ')))
            && place.step == index
            && !further.is_empty()
        {
            change_inner(word, |inner| set_variable(inner, further, name, value));
        }
        for word in std::mem::take(words) {
            match (prefix_of(&word).filter(|_| !word.text.contains(' ')), value) {
                (None, _) => words.push(word),
                (Some(prefix), Some(value)) => words.push(value.after(prefix)),
                (Some(_), None) => {
                    _ = words.pop_if(|flag| flag.text == "-e" || flag.text == "--env")
                }
            }
        }
    }
}
