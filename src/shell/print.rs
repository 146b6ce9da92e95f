//! Writes a script on one line, for any of the shells.

use super::{Action, Pattern, Run, Script, Shell, Step, Variable, Word, pattern};
use crate::text;

/// PowerShell 5.1 hands a program its arguments without escaping their quotation marks, and later
/// releases escape them. This makes all of them behave as 5.1 does, within one block.
pub(super) const LEGACY_PASSING: &str = "$PSNativeCommandArgumentPassing";

/// The keywords of sh that a command follows.
const OPENERS: [&str; 3] = ["do", "then", "else"];

static VARIABLE: Pattern = pattern!(r"(?i)^(?:\$\{?(?:env:)?|%)(\w+)[}%]?$");

impl Shell {
    pub(crate) fn script(self, script: &Script) -> String {
        let (mut line, mut open_blocks) = (String::new(), 0);
        let is_in_background =
            |it: &Step| matches!(&it.action, Action::Run(run) if run.is_in_background);
        for (index, step) in script.0.iter().enumerate() {
            line += &self.action(&step.action);
            if index + 1 == script.0.len() {
                break;
            }
            line += match (self, &step.action) {
                (Self::Posix, Action::Run(run)) if run.is_in_background => " ",
                (Self::Posix, Action::Run(run)) if matches!(&run.words[..], [only] if OPENERS.contains(&&*only.text)) => {
                    " "
                }
                (Self::Posix, _) if starts_with_a_keyword(&script.0[index + 1]) => "; ",
                // `a && b &` would put both in the background, where `a` sets nothing for the rest.
                (Self::Posix, _) if script.0[index..].iter().any(is_in_background) => "; ",
                (Self::Posix | Self::Cmd, _) => " && ",
                // Windows PowerShell has no `&&`.
                (Self::PowerShell, Action::Run(run)) if !run.is_in_background => {
                    open_blocks += 1;
                    "; if ($?) { "
                }
                (Self::PowerShell, _) => "; ",
            };
        }
        text::printable(&(line + &" }".repeat(open_blocks)))
    }

    pub(crate) fn command(self, run: &Run) -> String {
        text::printable(&self.run(run))
    }

    pub(crate) fn words(self, words: &[Word]) -> String {
        let words: Vec<_> = words.iter().map(|word| self.word(word)).collect();
        text::printable(&words.join(" "))
    }

    fn action(self, action: &Action) -> String {
        match (action, self) {
            (Action::Run(run), _) => self.run(run),
            (Action::Export(variables), Self::Posix) => format!("export {}", self.set(variables)),
            (Action::Export(variables), _) => self.set(variables),
            (Action::Sleep { seconds }, Self::Posix) => format!("sleep {seconds}"),
            (Action::Sleep { seconds }, Self::PowerShell) => format!("Start-Sleep {seconds}"),
            (Action::Sleep { seconds }, Self::Cmd) => format!("timeout /t {seconds}"),
            (Action::Write { path, lines }, _) => self.write(&self.word(path), lines),
            (Action::Join { pieces, path }, Self::Posix) => {
                let pieces: Vec<_> = pieces.iter().map(Word::new).collect();
                format!("cat {} > {}", self.words(&pieces), self.word(&Word::new(path)))
            }
            // PowerShell's own `cat` reads text, and `copy` takes `/` for the start of a switch.
            (Action::Join { pieces, path }, _) => {
                let file = |path: &String| self.word(&Word::new(path.replace('/', "\\")));
                let pieces: Vec<_> = pieces.iter().map(file).collect();
                let cmd = if self == Self::Cmd { "" } else { "cmd /c " };
                format!("{cmd}copy /b {} {}", pieces.join(" + "), file(path))
            }
        }
    }

    fn run(self, Run { variables, words, is_in_background }: &Run) -> String {
        let command = match (self, is_in_background, &words[..]) {
            (_, _, []) => return self.set(variables),
            (Self::Posix, true, _) => format!("{} &", self.words(words)),
            (Self::Cmd, true, _) => format!("start \"\" {}", self.words(words)),
            (Self::Posix | Self::Cmd, false, _) => self.words(words),
            (Self::PowerShell, true, [program, arguments @ ..]) => {
                let arguments: Vec<_> = arguments.iter().map(for_windows_programs).collect();
                let list = (!arguments.is_empty()).then(|| joined(&arguments));
                let words: Vec<_> = [program.clone()].into_iter().chain(list).collect();
                format!("Start-Process {}", self.words(&words))
            }
            (Self::PowerShell, false, _) => powershell_call(words),
        };
        match self {
            _ if variables.is_empty() => command,
            Self::Posix => format!("{} {command}", self.set(variables)),
            Self::PowerShell => format!("{}; {command}", self.set(variables)),
            Self::Cmd => format!("{} && {command}", self.set(variables)),
        }
    }

    fn set(self, variables: &[Variable]) -> String {
        let each = variables.iter().map(|(name, value)| match self {
            Self::Posix => format!("{name}={}", self.word(value)),
            Self::PowerShell => format!("$env:{name} = {}", powershell_string(value)),
            // Without the quotes, the space before `&&` would be part of the value.
            Self::Cmd => format!("set \"{name}={}\"", self.parts(value, str::to_owned)),
        });
        let between = match self {
            Self::Posix => " ",
            Self::PowerShell => "; ",
            Self::Cmd => " && ",
        };
        each.collect::<Vec<_>>().join(between)
    }

    fn write(self, path: &str, lines: &[String]) -> String {
        let words: Vec<_> = lines.iter().map(Word::new).collect();
        match self {
            Self::Posix => format!("printf '%s\\n' {} > {path}", self.words(&words)),
            Self::PowerShell => {
                let lines: Vec<_> = words.iter().map(powershell_string).collect();
                format!("Set-Content -Encoding utf8 {path} {}", lines.join(", "))
            }
            Self::Cmd => {
                let echo = |(index, line): (usize, &String)| {
                    let mark = if index == 0 { ">" } else { ">>" };
                    format!("{mark}{path} echo {}", escaped(line, '^', "&|<>^()\"%"))
                };
                lines.iter().enumerate().map(echo).collect::<Vec<_>>().join(" && ")
            }
        }
    }

    pub(super) fn word(self, word: &Word) -> String {
        let text = &word.text;
        match (&word.written, self) {
            (Some((shell, written)), _) if *shell == self => written.clone(),
            (Some((Self::Posix, written)), _) if written.starts_with("~/") => {
                let mut at_home = Word::default();
                at_home.push_expansion("$HOME");
                at_home.append(&word.part(1..text.len()));
                self.word(&at_home)
            }
            _ if !word.has_expansion() && self.is_plain(text) => text.clone(),
            (_, Self::Posix) if word.has_expansion() => {
                format!("\"{}\"", self.parts(word, |part| escaped(part, '\\', "\\\"$`")))
            }
            (_, Self::Posix) => shlex::try_quote(&text::printable(text)).unwrap_or_default().into(),
            (_, Self::PowerShell) => powershell_string(word),
            (_, Self::Cmd) => cmd_word(&in_windows_quotes(word)),
        }
    }

    fn is_plain(self, text: &str) -> bool {
        let marks = match self {
            Self::Posix => "-_./:,=@+",
            // A comma makes a list there, and `-a.b` and `-a:b` are each two arguments.
            Self::PowerShell if text.starts_with('-') && !text.starts_with("--") => "-_",
            Self::PowerShell => "-_./:=+\\",
            Self::Cmd => "-_./:,=@+\\",
        };
        // A backslash alone would be read back as the mark of a continued line.
        !["", "\\"].contains(&text)
            && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    }

    /// A word's text for use between double quotes, with its variables in this shell's spelling.
    fn parts(self, word: &Word, literal: impl Fn(&str) -> String) -> String {
        let is_whole = word.parts().len() == 1;
        let spelled = |(part, is_expansion): (&str, bool)| {
            if !is_expansion {
                return literal(part);
            }
            let Some(found) = VARIABLE.captures(part) else { return part.to_owned() };
            let name = match (self, &found[1]) {
                (Self::PowerShell, name @ ("HOME" | "PWD")) => name.to_owned(),
                (Self::PowerShell, name) => format!("env:{name}"),
                (Self::Cmd, "HOME") => return "%USERPROFILE%".into(),
                (Self::Cmd, "PWD") => return "%CD%".into(),
                (Self::Cmd, name) => return format!("%{name}%"),
                (Self::Posix, name) => name.to_owned(),
            };
            if is_whole { format!("${name}") } else { format!("${{{name}}}") }
        };
        word.parts().into_iter().map(spelled).collect()
    }
}

fn starts_with_a_keyword(step: &Step) -> bool {
    let is_keyword =
        |word: &Word| OPENERS.iter().chain(&["done", "elif", "fi"]).any(|it| *it == word.text);
    matches!(&step.action, Action::Run(run) if run.words.first().is_some_and(is_keyword))
}

/// A word for sh that keeps its line breaks, and in which `$NAME` is still a variable.
pub(crate) fn quoted_as_it_is(text: &str) -> String {
    if Shell::Posix.is_plain(text) {
        return text.to_owned();
    }
    let inside = escaped(text, '\\', "\\\"`");
    // A substitution in a script may have quotes of its own.
    format!(
        "\"{}\"",
        if text.contains(char::is_whitespace) { inside.replace("$(", "\\$(") } else { inside }
    )
}

fn escaped(text: &str, escape: char, special: &str) -> String {
    text.chars()
        .flat_map(|c| special.contains(c).then_some(escape).into_iter().chain([c]))
        .collect()
}

fn joined(words: &[Word]) -> Word {
    let mut all = Word::default();
    for word in words {
        all.text += if all.text.is_empty() { "" } else { " " };
        all.append(word);
    }
    all
}

/// PowerShell takes curled quotes for straight ones.
fn powershell_string(word: &Word) -> String {
    if word.has_expansion() {
        let inside = Shell::PowerShell.parts(word, |part| escaped(part, '`', "`\"“”„$"));
        return format!("\"{inside}\"");
    }
    let doubled =
        word.text.chars().flat_map(|c| vec![c; 1 + usize::from("'‘’‚‛".contains(c))]);
    format!("'{}'", doubled.collect::<String>())
}

fn powershell_call(words: &[Word]) -> String {
    let needs_escapes = |word: &Word| word.text.is_empty() || word.text.contains('"');
    let passed = words.iter().map(|word| match word {
        _ if word.text.is_empty() => Word::new("\"\""),
        _ if needs_escapes(word) => with_escaped_quotes(word),
        _ => word.clone(),
    });
    let mut call = Shell::PowerShell.words(&passed.collect::<Vec<_>>());
    if call.starts_with(['\'', '"']) {
        call.insert_str(0, "& ");
    }
    if words.iter().any(needs_escapes) {
        return format!("& {{ {LEGACY_PASSING} = 'Legacy'; {call} }}");
    }
    call
}

/// A Windows program splits its own command line. It reads `\"` as a quotation mark, and halves
/// the backslashes before one.
fn with_escaped_quotes(word: &Word) -> Word {
    static QUOTE: Pattern = pattern!(r#"(\\*)""#);
    let mut safe = Word::default();
    for (part, is_expansion) in word.parts() {
        if is_expansion {
            safe.push_expansion(part);
        } else {
            safe.text += &QUOTE.replace_all(part, r#"$1$1\""#);
        }
    }
    safe
}

fn in_windows_quotes(word: &Word) -> Word {
    let mut quoted = Word::new('"');
    quoted.append(&with_escaped_quotes(word));
    close_quotes(&mut quoted.text);
    quoted
}

fn close_quotes(text: &mut String) {
    let backslashes = text.len() - text.trim_end_matches('\\').len();
    *text += &format!("{}\"", "\\".repeat(backslashes));
}

fn for_windows_programs(word: &Word) -> Word {
    if Shell::Cmd.is_plain(&word.text) { word.clone() } else { in_windows_quotes(word) }
}

/// cmd knows nothing of `\"`, so what lies between two of those is outside its quotes, and needs
/// `^`. It expands `%NAME%` even inside them.
fn cmd_word(quoted: &Word) -> String {
    let (mut line, mut is_inside) = (String::new(), false);
    let mut quotes_left = quoted.text.matches('"').count();
    for (part, is_expansion) in quoted.parts() {
        if is_expansion {
            let mut alone = Word::default();
            alone.push_expansion(part);
            line += &Shell::Cmd.parts(&alone, str::to_owned);
            continue;
        }
        for c in part.chars() {
            quotes_left -= usize::from(c == '"');
            match c {
                '"' if !is_inside && quotes_left == 0 => line += "^\"",
                '"' => {
                    is_inside = !is_inside;
                    line.push(c);
                }
                // No variable has a name that ends in a caret, which cmd then takes out.
                '%' if is_inside => {
                    close_quotes(&mut line);
                    line += "^%\"";
                }
                _ if !is_inside && "&|<>^()%".contains(c) => line.extend(['^', c]),
                _ => line.push(c),
            }
        }
    }
    line
}
