//! A container's words as its program gets them: no shell reads them, unless they start one.

use super::container::{Container, on_host};
use super::layout::{Field, FlagChange, Shape};
use super::{Place, Reading, SCRIPT_ENDINGS, has_ending};
use crate::caveat::Caveat;
use crate::error::Result;
use crate::format::yaml::Node;
use crate::shell::secrets::{self, is_secret_name};
use crate::shell::{Shell, is_script_flag, is_shell, program_name};
use crate::text::{Pattern, pattern};

/// What reads the file.
#[derive(Clone, Copy, PartialEq, strum::Display)]
pub(super) enum Platform {
    Compose,
    Kubernetes,
}

impl Container {
    /// Notes something that `who` stops at, and the change that mends it.
    pub(super) fn refuse(&mut self, who: impl ToString, why: &str, change: FlagChange) {
        let written = change.written.clone().or(change.in_short[0].clone()).unwrap_or_default();
        let caveat = Caveat::RefusedFlag { engine: who.to_string(), written, why: why.into() };
        self.service.warnings.extend(change.place().map(|place| (place, caveat)));
        self.service.mends.push(change);
    }

    /// `name` is that of the flag or variable whose value the node is.
    pub(super) fn require_text(
        &mut self,
        place: &Place,
        (key, name): (&str, &str),
        node: &Node,
        platform: Platform,
    ) {
        // Compose follows YAML 1.2, to which `on` and `no` are text.
        let is_switch =
            |text| platform == Platform::Kubernetes || ["true", "false"].contains(&text);
        let written = match node.text() {
            Some(text) if !(node.is_number() || node.as_bool().is_some() && is_switch(text)) => {
                return;
            }
            Some(text) if !is_secret_name(name) => text,
            _ => "…",
        };
        let change =
            FlagChange::at(place, key, [Some(written.into()), Some(format!("\"{written}\""))]);
        self.refuse(platform, &format!("`{key}` takes only text, so it needs quotes"), change);
    }
}

impl Reading<'_> {
    /// The words of a list as they were meant. `texts` are its items with the file's variables in them.
    pub(super) fn list_words(
        &mut self,
        (key, list): (&'static str, &Node),
        texts: Vec<String>,
        container: &mut Container,
        platform: Platform,
    ) -> Result<Vec<String>> {
        static FLAG_AND_VALUE: Pattern = pattern!(r"^(--?[A-Za-z][\w.-]*) +(\S+)$");
        container.service.layout.words.push(Field::of_list(key, self.file, list, &texts));
        let mut words = Vec::<String>::new();
        for (item, text) in list.one_or_more().iter().zip(texts) {
            let place = self.file.place(item.line);
            let flag = words
                .iter()
                .rev()
                .take(4)
                .find(|it| it.starts_with('-'))
                .cloned()
                .unwrap_or_default();
            container.require_text(&place, (key, &flag), item, platform);
            let own: Vec<_> = match FLAG_AND_VALUE.captures(&text) {
                Some(parts) => {
                    let safe = secrets::redact(&format!("program {text}"), Shell::Posix).ok();
                    let is_safe = safe.is_some_and(|it| it.variables.is_empty());
                    let (flag, value) = (&parts[1], if is_safe { &parts[2] } else { "…" });
                    let between = if list.is_flow() { "\", \"" } else { "\n- " };
                    let parted = if list.is_flow() {
                        format!("{flag}{between}{value}")
                    } else {
                        format!("{flag}{between}\"{value}\"")
                    };
                    let mut change = FlagChange::at(
                        &place,
                        key,
                        [Some(format!("{flag} {value}")), Some(parted)],
                    );
                    change.in_short[1] = Some("two items".into());
                    container.refuse("the server", "a flag and its value are one item", change);
                    vec![parts[1].to_owned(), parts[2].to_owned()]
                }
                None => vec![text],
            };
            container.items.extend(own.iter().map(|_| (key, item.clone())));
            words.extend(own);
        }
        Ok(words)
    }

    /// If the container runs a script, in its words or in a file that is mounted, puts the script's
    /// lines in the layout, and the container's variables in the script.
    pub(super) fn follow_script(&mut self, container: &mut Container) -> Result<()> {
        let words: Vec<_> = container.words().cloned().collect();
        let flag = words.iter().position(|it| is_script_flag(it));
        let is_run = |at: &usize| words[..*at].iter().any(|it| is_shell(program_name(it)));
        let (shell, script) = if let Some(flag) = flag.filter(is_run) {
            let Some((script, rest)) = words[flag + 1..].split_first() else { return Ok(()) };
            // A command in one string has its lines in the layout already.
            if let Some((key, item)) = container.items.iter().rev().nth(rest.len())
                && container.service.layout.words.last().is_some_and(|it| it.shape != Shape::Shell)
            {
                let lines = self.lines_of(key, item)?;
                container.service.layout.words.push(lines);
            }
            (words[..=flag].to_vec(), whole_script(script, rest, container))
        } else if let Some(path) = words.iter().take(2).find(|it| has_ending(it, &SCRIPT_ENDINGS)) {
            let inline = container.service.files.iter().find(|(at, _)| at == path);
            let file = match (inline, on_host(&container.mounts, path)) {
                (Some((_, file)), _) => Some(file.clone()),
                (None, Some(path)) => self.referred(&path)?,
                (None, None) => None,
            };
            let Some(file) = file else {
                container.service.unread = Some(path.clone());
                return Ok(());
            };
            container.service.layout.words = vec![Field::of_lines("", &file, [1, usize::MAX])];
            (vec!["sh".into(), "-c".into()], file.text)
        } else {
            note_literal_variables(container);
            return Ok(());
        };
        let script = self.substitutions.in_script(&script, &container.variables)?;
        container.arguments = shell.into_iter().chain([script]).collect();
        container.entrypoint.iter_mut().for_each(Vec::clear);
        Ok(())
    }

    pub(super) fn lines_of(&mut self, key: &'static str, node: &Node) -> Result<Field> {
        let field = Field::of_lines(key, self.file, [node.line, node.last_line]);
        self.substitutions
            .spend(field.lines.iter().map(|it| it.1.len()).sum::<usize>() + node.line / 8)?;
        Ok(field)
    }
}

/// `sh -c` runs only the one word after it. The `rest` reach the script only through `$@`.
fn whole_script(script: &str, rest: &[String], container: &mut Container) -> String {
    static TAKES_THEM: Pattern = pattern!(r"\$\{?[@*\d]");
    let Some(place) = container
        .service
        .layout
        .place
        .clone()
        .filter(|_| rest.len() > 1 && !TAKES_THEM.is_match(script))
    else {
        return script.to_owned();
    };
    let why = "it runs only the one word after it, and leaves the others out";
    if script.trim().contains(char::is_whitespace) {
        container.warn(place, Caveat::Misread { written: "sh -c".into(), why: why.into() });
        return script.to_owned();
    }
    let change = FlagChange::in_words(&place, "", "the words after sh -c", "one item of a list");
    container.refuse("the container", why, change);
    rest.iter()
        .fold(script.to_owned(), |line, word| line + " " + &crate::shell::quoted_as_it_is(word))
}

/// With no shell, a `$NAME` of the container's own reaches the program as it is written.
fn note_literal_variables(container: &mut Container) {
    static VARIABLE: Pattern = pattern!(r"\$(\w+)|\$\{(\w+)\}");
    let is_pod = container.platform == Some(Platform::Kubernetes);
    for at in 0..container.arguments.len() {
        let word = container.arguments[at].clone();
        // In Compose, `${NAME}` is one that the host's shell may yet give.
        let Some(found) = VARIABLE.captures(&word).filter(|it| is_pod || it.get(1).is_some())
        else {
            continue;
        };
        let name = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
        let value = container
            .variables
            .get(name)
            .filter(|it| !it.contains('$') && !is_secret_name(name))
            .cloned();
        let layout = &container.service.layout;
        let Some((value, place)) = value
            .zip(layout.find(word.split('=').next().unwrap_or_default()).or(layout.place.clone()))
        else {
            continue;
        };
        let change = match is_pod {
            true => {
                FlagChange::at(&place, "", [Some(found[0].to_owned()), Some(format!("$({name})"))])
            }
            false => FlagChange::in_words(&place, "", &format!("$${name}"), "its value"),
        };
        container.refuse(
            "the server",
            "no shell reads the command, so the variable stays text",
            change,
        );
        container.arguments[at] = word.replacen(&found[0], &value, 1);
    }
}
