//! Where a server's words, variables and GPUs stand in its files, and how each place writes them.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::SourceFile;
use crate::engine::flags::Form;
use crate::format::yaml::Node;
use crate::hardware::Vendor;
use crate::shell::{Shell, Word};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Place {
    /// `None` in a text that was pasted.
    pub file: Option<String>,
    pub line: usize,
}

/// One difference between a command and its correction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub(crate) struct FlagChange {
    /// The flag or variable with its value, in its file's own form; `null` if it is not there yet.
    pub written: Option<String>,
    /// What the correction has in its place; `null` if it is left out.
    pub corrected: Option<String>,
    /// The file to change, unless the text was pasted.
    pub file: Option<String>,
    /// Its line, or for an addition the line that it follows; `null` in a single pasted command.
    pub line: Option<usize>,
    /// The key that it stands under, such as `command` or `environment`.
    pub field: Option<String>,
    /// The server that it is for, if there are several.
    pub server: Option<String>,
    /// The other services that use that line and must keep it, so that the change is for a copy of it.
    pub shared_with: Vec<String>,
    /// `written` and `corrected` as a sentence has them: on one line, and as flags.
    #[serde(skip)]
    pub in_short: [Option<String>; 2],
}

/// How a place writes what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Shape {
    #[default]
    Shell,
    /// A word on each line, after a dash.
    Items,
    Brackets,
    /// `name: value`, for a flag or a variable.
    Mapping,
    /// `- NAME=value`.
    Assignments,
    /// Kubernetes' `- name:` and `value:`.
    NameAndValue,
}

/// A key of a file, with the text on each of its lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Field {
    pub(super) key: &'static str,
    pub(super) shape: Shape,
    pub(super) lines: Vec<(Place, String)>,
}

/// How a container is given its GPUs.
#[derive(Clone, Debug)]
pub(super) struct Grant {
    pub place: Place,
    /// Such as `count: 1`; `None` if nothing says how many.
    pub written: Option<String>,
    pub form: GrantForm,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum GrantForm {
    /// The key `gpus` of a service.
    Gpus,
    /// An entry among a service's reserved devices.
    Device,
    /// The limit of each of the pods that make one server.
    Resource { pods: usize },
}

/// The default one is that of a single pasted command, which has no lines to speak of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// Where the server's command starts.
    pub place: Option<Place>,
    /// Additions go in the last.
    pub(super) words: Vec<Field>,
    pub(super) variables: Vec<Field>,
    pub(super) grant: Option<Grant>,
}

impl Place {
    /// An error whose message names this place.
    pub(crate) fn mark(&self, error: crate::Error) -> crate::Error {
        error.at(self.file.as_deref(), self.line)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}:{}", self.line),
            None => write!(f, "line {}", self.line),
        }
    }
}

impl FlagChange {
    pub(super) fn at(place: &Place, field: &str, texts: [Option<String>; 2]) -> Self {
        let ([written, corrected], Place { file, line }) = (texts.clone(), place.clone());
        let field = Some(field.to_owned()).filter(|it| !it.is_empty());
        Self {
            written,
            corrected,
            file,
            line: Some(line),
            field,
            server: None,
            shared_with: Vec::new(),
            in_short: texts,
        }
    }

    /// A change that is more than one text in the place of another.
    pub(super) fn in_words(place: &Place, field: &str, from: &str, to: &str) -> Self {
        Self {
            in_short: [Some(from.into()), Some(to.into())],
            ..Self::at(place, field, [None, None])
        }
    }

    pub(crate) fn place(&self) -> Option<Place> {
        Some(Place { file: self.file.clone(), line: self.line? })
    }
}

impl Field {
    /// A script, or a command in one string.
    pub(super) fn of_lines(key: &'static str, file: &SourceFile, lines: [usize; 2]) -> Self {
        let numbered = (1..).zip(file.text.lines()).take(lines[1]).skip(lines[0] - 1);
        let lines = numbered.map(|(line, text)| (file.place(line), text.to_owned())).collect();
        Self { key, shape: Shape::Shell, lines }
    }

    /// A list, of which `words` are the items once their variables are replaced.
    pub(super) fn of_list(
        key: &'static str,
        file: &SourceFile,
        list: &Node,
        words: &[String],
    ) -> Self {
        let places = list.one_or_more().iter().map(|item| file.place(item.line));
        let shape = if list.is_flow() { Shape::Brackets } else { Shape::Items };
        Self { key, shape, lines: places.zip(words.iter().cloned()).collect() }
    }
}

impl Layout {
    pub(crate) fn of_script(file: &SourceFile) -> Self {
        let script = Field::of_lines("", file, [1, usize::MAX]);
        Self { place: Some(file.place(1)), words: vec![script], ..Self::default() }
    }

    /// That of the command on these lines of its script, which count from 0.
    pub(crate) fn of_command(&self, lines: [usize; 2], is_only_one: bool) -> Self {
        let mut own = self.clone();
        let Some(script) = own.words.pop_if(|it| it.shape == Shape::Shell) else { return own };
        // A variable for one of several commands goes in front of it.
        own.variables.retain(|_| is_only_one);
        let mut command = script.clone();
        // YAML folds some scripts, whose lines are then not the file's.
        if lines != [0, 0] || !is_only_one || script.key.is_empty() {
            command.lines = command.lines.into_iter().take(lines[1] + 1).skip(lines[0]).collect();
        }
        let first = command.lines.first().map(|(place, _)| place.clone());
        own.place = first.or(own.place);
        own.words.extend([script, command]);
        own
    }

    /// The same, with a `--config` file that takes any further flags.
    pub(crate) fn with_config(mut self, config: Field) -> Self {
        self.words.push(config);
        self
    }

    /// Whether a change is more than an edit of a command line.
    pub(crate) fn is_in_yaml(&self) -> bool {
        self.grant.is_some() || self.words.iter().any(|it| it.shape != Shape::Shell)
    }

    pub(crate) fn is_a_container(&self) -> bool {
        self.grant.is_some()
    }

    /// Whether any of its words, variables or GPUs stand there.
    pub(crate) fn has(&self, place: &Place) -> bool {
        let mut lines = self.words.iter().chain(&self.variables).flat_map(|it| &it.lines);
        lines.any(|(own, text)| own == place && !text.is_empty())
            || self.grant.as_ref().is_some_and(|it| it.written.is_some() && it.place == *place)
    }

    /// The change that joins the line with this flag to the one before it.
    pub(crate) fn continuation(&self, flag: &str) -> Option<FlagChange> {
        let (field, place) = self.search(flag)?;
        let before = Place { line: place.line.saturating_sub(1).max(1), ..place.clone() };
        let mut change = FlagChange::at(
            &before,
            field.key,
            [None, Some("a \\ to each line that goes on".into())],
        );
        change.corrected = Some("\\".into());
        Some(change)
    }

    pub(crate) fn place_of_grant(&self) -> Option<Place> {
        Some(self.grant.as_ref()?.place.clone())
    }

    /// The change that lets a container's own words run in the place of its image's entry point.
    pub(crate) fn without_entry_point(&self) -> Option<FlagChange> {
        let is_pod = matches!(self.grant.as_ref()?.form, GrantForm::Resource { .. });
        let added = if is_pod { "command: [env]" } else { "entrypoint: []" };
        Some(FlagChange::at(self.place.as_ref()?, "", [None, Some(added.into())]))
    }

    /// The line of a flag or a variable, given with any of its values.
    pub(crate) fn find(&self, written: &str) -> Option<Place> {
        Some(self.search(written)?.1.clone())
    }

    fn search(&self, written: &str) -> Option<(&Field, &Place)> {
        let mut words = written.split([' ', '=']);
        let (name, value) = (words.next()?, words.next().unwrap_or_default());
        let lines = self.variables.iter().chain(&self.words).flat_map(|field| {
            let with_next = |at: usize| field.lines[at..].iter().take(2);
            let found = field.lines.iter().enumerate().filter(|(_, it)| has_word(&it.1, name));
            found.map(move |(at, (place, text))| {
                let has_value = with_next(at).any(|it| has_word(&it.1, value));
                (field, place, (!text.trim_start().starts_with('#'), has_value))
            })
        });
        lines.max_by_key(|(.., likeness)| *likeness).map(|(field, place, _)| (field, place))
    }

    /// The change of `from` to `to`, where `from` stands or where `to` belongs.
    pub(crate) fn change(&self, from: Option<&Form>, to: &[Form], shell: Shell) -> FlagChange {
        let in_shape = |shape| {
            let all = |forms: &[Form]| {
                let each = forms.iter().map(|it| written(it, from, shape, shell));
                let each: Vec<_> = each.filter(|it| !it.is_empty()).collect();
                let between = match shape {
                    Shape::Shell => " ",
                    Shape::Brackets => ", ",
                    _ => "\n",
                };
                Some(each.join(between)).filter(|it| !it.is_empty())
            };
            [from.map(std::slice::from_ref).and_then(all), all(to)]
        };
        let in_short = in_shape(Shape::Shell);
        let is_variable = matches!(from.or(to.first()), Some(Form::Variable(..)));
        let last = || {
            let mut fields = self.variables.last().filter(|_| is_variable).into_iter().chain(
                // A config file has no place for a variable, nor for a flag that was typed beside it.
                self.words
                    .iter()
                    .rev()
                    .filter(|it| from.is_none() && !is_variable || it.shape != Shape::Mapping),
            );
            let is_in_front = |field: &Field| {
                is_variable && self.variables.is_empty() && field.shape == Shape::Shell
            };
            fields.find_map(|field| {
                Some((
                    field,
                    &if is_in_front(field) { field.lines.first() } else { field.lines.last() }?.0,
                ))
            })
        };
        match from.and_then(|it| self.search(&it.text())).or_else(last) {
            Some((field, place)) => {
                FlagChange { in_short, ..FlagChange::at(place, field.key, in_shape(field.shape)) }
            }
            None => {
                let [written, corrected] = in_short.clone();
                FlagChange { written, corrected, in_short, ..FlagChange::default() }
            }
        }
    }

    /// The change that grants what Docker's `--gpus` would with this value, or with none, its `--device`.
    pub(crate) fn regrant(&self, gpus: Option<&str>, vendor: Option<Vendor>) -> Option<FlagChange> {
        let Grant { place, written, form } = self.grant.as_ref()?;
        let entry = gpus.map(|gpus| match gpus.strip_prefix("device=") {
            Some(list) => format!("device_ids: {}", Json::from_iter(list.split(','))),
            None => format!("count: {gpus}"),
        });
        let (field, corrected) = match (form, entry) {
            (GrantForm::Resource { pods }, _) => {
                let usual = match vendor {
                    Some(Vendor::Amd) => "amd.com/gpu",
                    Some(Vendor::Intel) => "gpu.intel.com/xe",
                    _ => "nvidia.com/gpu",
                };
                let name = written.as_ref().and_then(|it| it.split(':').next()).unwrap_or(usual);
                (
                    "resources.limits",
                    format!("{name}: {}", gpus?.parse::<usize>().ok()?.div_ceil(*pods)),
                )
            }
            (_, None) if vendor == Some(Vendor::Amd) => {
                ("", "devices: [/dev/kfd, /dev/dri]".into())
            }
            (_, None) => ("", "devices: [/dev/dri]".into()),
            (GrantForm::Device, Some(entry)) => ("devices", entry),
            (GrantForm::Gpus, _) if gpus == Some("all") => ("", "gpus: all".into()),
            (GrantForm::Gpus, Some(entry)) => {
                ("", format!("gpus: [{{ driver: nvidia, {entry} }}]"))
            }
        };
        Some(FlagChange::at(place, field, [written.clone(), Some(corrected)]))
    }
}

fn has_word(line: &str, word: &str) -> bool {
    let is_inside = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    !word.is_empty()
        && line.match_indices(word).any(|(at, _)| {
            let before = &line[..at];
            (!before.ends_with(is_inside) || before.ends_with(":-"))
                && !line[at + word.len()..].starts_with(is_inside)
        })
}

/// `like` is what it replaces, whose `--flag=value` it keeps to.
fn written(form: &Form, like: Option<&Form>, shape: Shape, shell: Shell) -> String {
    let quoted = |text: &str| Json::from(text).to_string();
    let texts = |words: &[Word]| words.iter().map(|it| it.text.clone()).collect::<Vec<_>>();
    let mut words = match (form, shape) {
        (Form::Variable(name, value), Shape::Mapping) => {
            return format!("{name}: {}", quoted(&value.text));
        }
        (Form::Variable(..), Shape::Assignments) => return format!("- {}", form.text()),
        (Form::Variable(name, value), Shape::NameAndValue) => {
            return format!("- name: {name}\n  value: {}", quoted(&value.text));
        }
        (Form::Words(words), Shape::Items | Shape::Brackets | Shape::Mapping) => texts(words),
        _ => return form.written(shell),
    };
    if shape == Shape::Mapping {
        return entry(&words);
    }
    if let (Some(Form::Words(old)), [flag, value]) = (like, &words[..])
        && let [old] = &old[..]
        && old.text.split_once('=').is_some_and(|(name, old)| name == flag && old != value)
    {
        words = vec![words.join("=")];
    }
    let item = |word: &String| match shape {
        Shape::Items if word.starts_with("--") && is_plain(word) => format!("- {word}"),
        Shape::Items => format!("- {}", quoted(word)),
        _ => quoted(word),
    };
    words.iter().map(item).collect::<Vec<_>>().join(if shape == Shape::Items { "\n" } else { ", " })
}

fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c))
}

/// A flag as a config file has it.
fn entry(words: &[String]) -> String {
    let Some((flag, values)) = words.split_first() else { return String::new() };
    let name = flag.trim_start_matches('-');
    let scalar =
        |it: &String| if is_plain(it) { it.clone() } else { Json::from(it.as_str()).to_string() };
    match (values, name.strip_prefix("no-")) {
        ([], Some(name)) => format!("{name}: false"),
        ([], None) => format!("{name}: true"),
        ([value], _) => format!("{name}: {}", scalar(value)),
        _ => format!("{name}: [{}]", values.iter().map(scalar).collect::<Vec<_>>().join(", ")),
    }
}
