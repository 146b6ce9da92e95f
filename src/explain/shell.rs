//! Splits pasted text into commands and words, as sh, PowerShell or cmd would. Nothing is run or
//! expanded: `$PORT` and `$(date)` stay as they are written.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::caveat::Caveat;
use crate::error::{Error, Result, usage};

const LOOKAHEAD_BYTES: usize = 256;

/// What a terminal or a notebook shows in front of a command.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    let prompts = [
        r"PS( [^>\n]*)?>",
        r"[A-Za-z]:\\[^>\n]*>",
        r"\[[^\]\n]*@[^\]\n]*\][$#]",
        r"[\w.-]+@[\w.-]+(:[^$#\n]*| \S+ )[$#%] ",
        r"[\w.~/:-]*[$%] ",
        r"[>❯➜]+ ",
        r"!",
    ];
    pattern(&format!(r"^[ \t]*(\([\w.-]+\) +)?({})", prompts.join("|")))
});
/// Signs of PowerShell or cmd, in which a backslash separates folders and escapes nothing.
static WINDOWS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?im) [`^][ \t]*$|\$env:|\.exe\b|(^|[\s"'=])([a-z]:|\.\.?)\\\w|^set "?\w+="#)
});
/// A line that a shell would skip, or a Markdown fence that was copied with the command.
static REMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(@?rem\s|::|```|~~~)"));
/// The mark with which sh, PowerShell or cmd continues a command on the next line.
static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\\`^][ \t\u{a0}]*(\n|$)"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^<\w([^<>|\n]*[^<>|\s])?>"));
static REDIRECTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\d*&]?(>>?|<+)&?"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants")
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Word {
    /// What the program would get.
    pub text: String,
    /// The word as it was typed, with its quotes.
    pub written: String,
}

/// The words of one command, without its redirections.
pub(super) type Statement = Vec<Word>;

impl Word {
    /// A word that a shell has already split off, with the quotes that it would need to be typed.
    pub(super) fn quoting(text: &str) -> Self {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:,=@%+".contains(c);
        let written = match text.split_once('=') {
            _ if !text.is_empty() && text.chars().all(is_plain) => text.to_owned(),
            // A shell does not take a quoted name as a variable's.
            Some((name, value)) if name.chars().all(is_plain) => format!("{name}={}", quote(value)),
            _ => quote(text),
        };
        Self { text: text.to_owned(), written }
    }
}

pub(super) fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The commands in words that a shell has already split.
pub(super) fn from_words(words: &[String]) -> Vec<Statement> {
    let separates = |word: &String| ["&&", "||", ";", "|", "&", "$"].contains(&word.as_str());
    let statement = |words: &[String]| {
        let words = words.iter().filter(|word| word.trim() != "\\");
        words.map(|word| Word::quoting(word)).collect::<Statement>()
    };
    words.split(separates).map(statement).filter(|words| !words.is_empty()).collect()
}

/// The commands in a text, and a warning for each line that a shell would not join to its command.
pub(super) fn split(text: &str) -> Result<(Vec<Statement>, Vec<Caveat>)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{feff}', '\u{200b}'], "");
    // Word processors and blogs curl quotes.
    let text = text.replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    let text = text.trim();
    let code_span = text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    let text = code_span.filter(|inner| !inner.contains('`')).unwrap_or(text);
    let mut lexer = Lexer { rest: text, is_windows: WINDOWS.is_match(text), open_subshells: 0 };

    let (mut statements, mut warnings) = (Vec::<Statement>::new(), Vec::new());
    while !lexer.rest.is_empty() {
        let words = lexer.statement()?;
        match (words.first(), statements.last_mut()) {
            (None, _) => {}
            (Some(first), Some(previous)) if first.text.starts_with('-') && first.text != "-" => {
                if warnings.is_empty() {
                    let before = first.text.split('=').next().unwrap_or_default().into();
                    warnings.push(Caveat::BrokenLine { before });
                }
                previous.extend(words);
            }
            _ => statements.push(words),
        }
    }
    Ok((statements, warnings))
}

struct Lexer<'a> {
    rest: &'a str,
    is_windows: bool,
    open_subshells: usize,
}

impl<'a> Lexer<'a> {
    /// Reads up to the next newline or operator, and that too.
    fn statement(&mut self) -> Result<Statement> {
        let mut words = Statement::new();
        self.take_match(&PROMPT);
        while let Some(next) = self.skip_spaces() {
            if next == '#' || words.is_empty() && REMARK.is_match(self.ahead()) {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if !PLACEHOLDER.is_match(self.ahead()) && self.take_match(&REDIRECTION).is_some()
            {
                self.skip_spaces();
                self.word()?;
            } else if next == '(' && words.is_empty() {
                self.take(1);
                self.open_subshells += 1;
            } else if self.ends_a_statement(next) {
                self.take(1);
                self.open_subshells -= usize::from(next == ')');
                break;
            } else {
                words.push(self.word()?);
            }
        }
        Ok(words)
    }

    fn ends_a_statement(&self, next: char) -> bool {
        "\n;&|".contains(next) || next == ')' && self.open_subshells > 0
    }

    /// Skips spaces and the ends of continued lines, and gives the character after them.
    fn skip_spaces(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            if self.take_match(&CONTINUATION).is_some() {
                // A shell shows `> ` in front of each further line.
                let after_prompt = self.rest.trim_start_matches('>');
                if after_prompt.trim_start_matches(' ').starts_with('-') {
                    self.rest = after_prompt;
                }
            } else if self.rest.starts_with("\\ ") {
                // The line break after it was lost in copying.
                self.take(1);
            } else {
                return self.rest.chars().next();
            }
        }
    }

    fn word(&mut self) -> Result<Word> {
        let mut word = Word::default();
        // Word processors and blogs make one long dash of two hyphens.
        if let Some(flag) = self.rest.strip_prefix(['—', '–']) {
            self.rest = flag;
            word.push("--");
        }
        while let Some(next) = self.rest.chars().next() {
            if let Some(placeholder) = self.take_match(&PLACEHOLDER) {
                word.push(placeholder);
            } else if next.is_whitespace() || self.ends_a_statement(next) || "<>".contains(next) {
                break;
            } else if next == self.escape() && CONTINUATION.is_match(self.ahead()) {
                self.take_match(&CONTINUATION);
            } else if self.is_escape(next) {
                self.escaped(&mut word);
            } else if next == '"' {
                self.double_quoted(&mut word)?;
            } else if next == '\'' {
                self.single_quoted(&mut word)?;
            } else {
                word.push(self.take(self.group_length().unwrap_or(next.len_utf8())));
            }
        }
        Ok(word)
    }

    fn escape(&self) -> char {
        if self.is_windows { '`' } else { '\\' }
    }

    /// Windows programs take `\"` for a quotation mark, whatever the shell.
    fn is_escape(&self, next: char) -> bool {
        next == self.escape() || self.rest.starts_with("\\\"")
    }

    fn escaped(&mut self, word: &mut Word) {
        word.written += self.take(1);
        word.push(self.take(self.rest.chars().next().map_or(0, char::len_utf8)));
    }

    fn single_quoted(&mut self, word: &mut Word) -> Result<()> {
        match self.rest[1..].find('\'') {
            Some(length) => {
                word.text += &self.rest[1..=length];
                word.written += self.take(length + 2);
            }
            // It is an apostrophe, in a line of prose that was copied with the command.
            None if word.written.ends_with(char::is_alphabetic) => word.push(self.take(1)),
            None => return Err(unclosed('\'')),
        }
        Ok(())
    }

    fn double_quoted(&mut self, word: &mut Word) -> Result<()> {
        word.written += self.take(1);
        loop {
            let mut ahead = self.rest.chars();
            match (ahead.next().ok_or_else(|| unclosed('"'))?, ahead.next()) {
                ('"', Some('"')) if self.is_windows => self.escaped(word),
                ('"', _) => break,
                (next, Some('\n')) if next == self.escape() => drop(self.take(2)),
                (next, Some('"' | '\\' | '$' | '`')) if self.is_escape(next) => self.escaped(word),
                (next, _) => word.push(self.take(next.len_utf8())),
            }
        }
        word.written += self.take(1);
        Ok(())
    }

    /// The length of a `$(…)`, `(…)` or `` `…` `` that starts here and closes on the same line.
    fn group_length(&self) -> Option<usize> {
        let line = self.ahead().bytes().take_while(|&byte| byte != b'\n');
        if self.rest.starts_with('`') {
            return line.skip(1).position(|byte| byte == b'`').map(|length| length + 2);
        }
        if !self.rest.starts_with('(') {
            return None;
        }
        let mut depth = 0;
        for (index, byte) in line.enumerate() {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            if depth == 0 {
                return Some(index + 1);
            }
        }
        None
    }

    /// The start of what is left. Looking no further keeps the time linear, whatever the text.
    fn ahead(&self) -> &'a str {
        &self.rest[..self.rest.floor_char_boundary(LOOKAHEAD_BYTES)]
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_match(&mut self, pattern: &Regex) -> Option<&'a str> {
        Some(self.take(pattern.find(self.ahead())?.end()))
    }
}

impl Word {
    fn push(&mut self, literal: &str) {
        self.text += literal;
        self.written += literal;
    }
}

fn unclosed(mark: char) -> Error {
    usage!("the command opens a quotation with {mark} and never closes it")
        .with_hint("paste all of its lines")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words are joined by `·`, and commands by ` / `.
    fn read(text: &str) -> String {
        let join =
            |words: &Statement| words.iter().map(|it| &*it.text).collect::<Vec<_>>().join("·");
        split(text).unwrap().0.iter().map(join).collect::<Vec<_>>().join(" / ")
    }

    #[test]
    fn quotes_and_escapes_are_read_as_sh_reads_them() {
        for text in [
            r#"run -c '{"a": 1}' "two words" a\ b '' "\"q\" \d""#,
            r#"run -ot "blk\.[0-9]\.ffn=CPU" 'it'\''s' a#b"#,
        ] {
            assert_eq!(read(text), shlex::split(text).unwrap().join("·"));
        }
    }

    #[test]
    fn prompts_comments_and_continued_lines_leave_the_same_words() {
        for text in [
            "$ run -c 8",
            "(venv) me@box:~/src$ run -c 8",
            "[root@box src]# run -c 8",
            "me@mac src % run -c 8",
            "!run -c 8",
            "`run -c 8`",
            "```bash\n# Here's how\nrun \\\n  -c 8  # eight\n```",
            "run \\ \r\n> -c\u{a0}8",
            "run \\ -c 8 \\",
            "PS C:\\Users\\me> run `\r\n>> -c 8",
            "REM it's cmd\r\nC:\\llama>run ^\r\n -c 8",
            "run -c “8” > log 2>&1 < /dev/null",
            "(run -c 8 &>log)",
        ] {
            assert_eq!(read(text), "run·-c·8", "{text}");
        }
    }

    #[test]
    fn operators_end_a_command_and_substitutions_stay_text() {
        assert_eq!(
            read("cd x && a $(b; c) `d e` $F | tee g; h <id> &"),
            "cd·x / a·$(b; c)·`d e`·$F / tee·g / h·<id>"
        );
    }

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        assert_eq!(
            read(r#".\run.exe -m "C:\my models\a.gguf" -j "{\"a\":1}""#),
            r#".\run.exe·-m·C:\my models\a.gguf·-j·{"a":1}"#
        );
    }

    #[test]
    fn a_line_of_flags_joins_its_command_with_a_warning() {
        let (statements, warnings) = split("run -a \\ # why\n  -c 8").unwrap();
        assert_eq!(
            (statements.len(), statements[0].len(), <&str>::from(warnings[0].code())),
            (1, 4, "broken-line")
        );
    }
}
