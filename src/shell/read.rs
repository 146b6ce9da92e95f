//! Makes a script of pasted text, from each shell's way to set a variable, wait or write a file.

use super::lexer::{self, Statement};
use super::print::LEGACY_PASSING;
use super::{Action, Pattern, Run, Script, Shell, Step, Word, pattern};
use crate::caveat::{Caveat, Typo};
use crate::error::Result;

const POWERSHELL_VARIABLE: &str = "$env:";

impl Shell {
    pub(crate) fn read(self, text: &str) -> Result<Script> {
        let mut steps = Vec::<Step>::new();
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        for statement in lexer::lex(text, self)?.statements {
            let Statement { words, output, input, is_in_background, mut typos, subshell, .. } =
                statement;
            let lines = [words[0].1.start, words[words.len() - 1].1.end]
                .map(|at| breaks.partition_point(|&it| it < at));
            let words: Vec<_> = words.into_iter().map(|(word, _)| word).collect();
            if words[0].text.starts_with(LEGACY_PASSING) {
                continue;
            }
            let appends = output.as_ref().is_some_and(|(_, appends)| *appends);
            let action = match (output.map(|(path, _)| path), input) {
                (Some(path), Some(lines)) if words[0].text == "cat" => {
                    Action::Write { path, lines }
                }
                (output, _) => self.action_of(words, output, is_in_background),
            };
            if self != Self::Posix
                && matches!(&action, Action::Run(run) if !run.variables.is_empty())
            {
                typos
                    .push(Caveat::Mistyped(Typo::OtherShell("a variable in front of its program")));
            }
            match (steps.last_mut().map(|step| &mut step.action), action) {
                (
                    Some(Action::Write { path, lines }),
                    Action::Write { path: same, lines: more },
                ) if appends && path.text == same.text => {
                    lines.extend(more);
                }
                (_, action) => steps.push(Step { action, typos, lines, subshell }),
            }
        }
        Ok(Script(steps))
    }

    fn action_of(self, words: Vec<Word>, output: Option<Word>, is_in_background: bool) -> Action {
        let (first, rest) = (words[0].text.to_ascii_lowercase(), &words[1..]);
        let background = |words| Run { words, is_in_background: true, ..Run::default() }.into();
        let operands = |mark: char| rest.iter().filter(move |word| !word.text.starts_with(mark));
        let known = match (first.as_str(), output) {
            ("export" | "set", _) => {
                Some(Action::Export(rest.iter().filter_map(Word::assignment).collect()))
            }
            _ if first.starts_with(POWERSHELL_VARIABLE) => {
                // PowerShell allows spaces around the sign.
                let mut whole = words[0].from(POWERSHELL_VARIABLE.len());
                rest.iter().for_each(|word| whole.append(word));
                whole.written = None;
                whole.assignment().map(|variable| Action::Export(vec![variable]))
            }
            ("sleep" | "start-sleep", _) => operands('-').next().and_then(sleep),
            ("timeout", _) if self == Self::Cmd => operands('/').next().and_then(sleep),
            ("start", _) if self == Self::Cmd => {
                // A first word in quotes is the window's title.
                let has_title = rest
                    .first()
                    .and_then(|it| it.written.as_ref())
                    .is_some_and(|it| it.1.starts_with('"'));
                let words =
                    rest.iter().skip(has_title.into()).skip_while(|it| it.text.starts_with('/'));
                Some(background(words.cloned().collect()))
            }
            ("start-process", _) => {
                let mut given = rest.iter().filter(|word| !is_parameter(word));
                given.next().map(|program| {
                    let list: Vec<_> = given.map(|it| it.text.trim_end_matches(',')).collect();
                    let split = lexer::lex(&list.join(" "), Self::Cmd).map(|it| it.statements);
                    let arguments = split.into_iter().flatten().flat_map(|it| it.words);
                    background(
                        [program.clone()].into_iter().chain(arguments.map(|it| it.0)).collect(),
                    )
                })
            }
            ("set-content", _) => {
                let mut given = operands('-').filter(|word| word.text != "utf8");
                given.next().map(|path| {
                    let lines = given.map(|line| line.text.trim_end_matches(',').to_owned());
                    Action::Write { path: path.clone(), lines: lines.collect() }
                })
            }
            ("echo" | "printf", Some(path)) => {
                let texts: Vec<_> = operands('-').map(|word| word.text.as_str()).collect();
                let text = match &texts[..] {
                    ["%s\\n", lines @ ..] => lines.join("\n"),
                    _ if self == Self::Posix => texts.join(" ").replace("\\n", "\n"),
                    _ => texts.join(" "),
                };
                Some(Action::Write { path, lines: text.lines().map(str::to_owned).collect() })
            }
            _ => None,
        };
        known.unwrap_or_else(|| {
            let variables: Vec<_> = words.iter().map_while(Word::assignment).collect();
            Run { words: words[variables.len()..].to_vec(), variables, is_in_background }.into()
        })
    }
}

fn sleep(seconds: &Word) -> Option<Action> {
    Some(Action::Sleep { seconds: seconds.text.parse().ok()? })
}

/// A parameter of a PowerShell command, such as `-ArgumentList`.
fn is_parameter(word: &Word) -> bool {
    let name = word.text.strip_prefix('-').unwrap_or_default();
    name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphabetic)
}

/// A POSIX command line for words that a shell has already split.
pub(crate) fn joined_words(words: &[String]) -> String {
    static VARIABLE: Pattern = pattern!(r"^\$\{?\w+\}?$");
    let written = words.iter().filter(|word| word.trim() != "\\").map(|text| {
        let is_operator = ["&&", "||", ";", "|", "&", "$"].contains(&text.as_str());
        // The lexer must see an odd dash, and a shell takes no quoted name for a variable's.
        let is_letter =
            |c: char| c == '-' || !c.is_ascii_punctuation() && c != ' ' && !c.is_control();
        let is_bare = !text.is_empty() && text.chars().all(is_letter) || VARIABLE.is_match(text);
        match Word::new(text).assignment() {
            _ if is_operator || is_bare => text.clone(),
            Some((name, value)) => format!("{name}={}", Shell::Posix.words(&[value])),
            None => Shell::Posix.words(&[Word::new(text)]),
        }
    });
    written.collect::<Vec<_>>().join(" ")
}
