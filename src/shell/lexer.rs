//! Splits pasted text into statements and words, as its shell would. Where the shell would stumble
//! over what copying does to text, it notes the typo and reads what was meant.

use std::ops::Range;

use regex_lite::Regex;

use super::{Pattern, Shell, Word, pattern};
use crate::caveat::{Caveat, Typo};
use crate::error::{Error, Result, usage};
use crate::limits;

/// Looking no further ahead than this keeps the time linear, whatever the text.
const LOOKAHEAD_BYTES: usize = 512;
const HYPHENS: [char; 4] = ['\u{2010}', '\u{2011}', '\u{2012}', '\u{2212}'];
/// Word processors and blogs make one of these of two hyphens.
const LONG_DASHES: [char; 3] = ['–', '—', '―'];
const INVISIBLE: [char; 5] = ['\u{ad}', '\u{200b}', '\u{200e}', '\u{2060}', '\u{feff}'];

/// What a terminal or a notebook shows in front of a command.
static PROMPT: Pattern = pattern!(
    r"^[ \t]*(\([\w.-]+\) +)?(PS( [^>\n]*)?>|[A-Za-z]:\\[^>\n]*>|\[[^\]\n]*@[^\]\n]*\][$#]",
    r"|[\w.-]+@[\w.-]+(:[^$#\n]*| \S+ )[$#%] |[\w.~/:-]*[$%] |[>❯➜]+ |!)",
);
/// A line that a shell would skip, or a Markdown fence that was copied with the command.
static REMARK: Pattern = pattern!(r"(?i)^(@?rem\s|::|```|~~~)");
/// The mark with which sh, PowerShell or cmd continues a command on the next line.
static CONTINUATION: Pattern = pattern!(r"^[\\`^]([ \t\u{a0}]*\r*\n|[ \t]*\r|\s*$)");
static PLACEHOLDER: Pattern = pattern!(r"^<\w([^<>|\n]*[^<>|\s])?>");
static REDIRECTION: Pattern = pattern!(r"^[\d*&]?(>>?|<+)&?");
static DOLLAR_VARIABLE: Pattern = pattern!(r"^\$(\{[^}\n]*\}|(?i:env:)?\w+|[@*])");
static PERCENT_VARIABLE: Pattern = pattern!(r"^%(\w+%|\*|~\w+)");
/// PowerShell makes arguments of the list in `@name`.
static SPLAT: Pattern = pattern!(r"^@\w+");
/// The programs whose here-document is no script.
static TAKES_TEXT: Pattern = pattern!(r"^(cat|tee|python[\d.]*|kubectl|curl)$");
/// The parts of PowerShell's blocks, whose statements are read as if they stood alone.
static BLOCK_MARK: Pattern = pattern!(r"^(if \(\$\?\)|[{}](\s|$))");

#[derive(Default)]
pub(super) struct Statement {
    /// Each with its place in the text.
    pub words: Vec<(Word, Range<usize>)>,
    /// The file that its output goes to, and whether it is added to the file's end.
    pub output: Option<(Word, bool)>,
    /// The lines of its here-document.
    pub input: Option<Vec<String>>,
    pub is_in_background: bool,
    is_piped: bool,
    /// Which of the outermost `( … )` it is in, from 1, or 0.
    pub subshell: usize,
    pub typos: Vec<Caveat>,
}

pub(super) struct Lexed {
    pub statements: Vec<Statement>,
    /// The places of comments, and of what follows a redirection.
    pub asides: Vec<Range<usize>>,
}

pub(super) fn lex(text: &str, shell: Shell) -> Result<Lexed> {
    let trimmed = text.trim_start_matches('\u{feff}').trim();
    let code_span = trimmed.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    let rest = code_span.filter(|inner| !inner.contains('`')).unwrap_or(trimmed);
    let at = rest.as_ptr().addr() - text.as_ptr().addr();
    let (typos, asides) = Default::default();
    let mut lexer = Lexer {
        rest,
        at,
        shell,
        open_groups: 0,
        subshells: 0,
        follows_ampersand: false,
        typos,
        asides,
    };

    let (mut statements, mut words) = (Vec::<Statement>::new(), 0);
    while !lexer.rest.is_empty() {
        let statement = lexer.statement()?;
        words += statement.words.len();
        if words > limits::PASTED_WORDS {
            return Err(usage!(
                "the text has more than the limit of {} words",
                limits::PASTED_WORDS
            ));
        }
        // The mark after a pipeline or a group is for all of it.
        let ends_a_group =
            shell == Shell::Posix && statement.words.iter().all(|(it, _)| it.text == "}");
        if statement.is_in_background {
            let mut earlier = statements.iter_mut().rev().peekable();
            earlier.next_if(|_| ends_a_group).into_iter().for_each(|it| it.is_in_background = true);
            earlier.take_while(|it| it.is_piped).for_each(|it| it.is_in_background = true);
        }
        match (statement.words.first(), statements.last_mut()) {
            (None, _) => {}
            (Some((first, _)), Some(before))
                if first.text.starts_with('-') && first.text != "-" =>
            {
                let flag = first.text.split('=').next().unwrap_or_default().into();
                if !before.typos.iter().any(|it| matches!(it, Caveat::BrokenLine { .. })) {
                    before.typos.push(Caveat::BrokenLine { before: flag });
                }
                before.words.extend(statement.words);
                before.typos.extend(statement.typos);
                (before.is_in_background, before.is_piped) =
                    (statement.is_in_background, statement.is_piped);
            }
            _ => statements.push(statement),
        }
    }
    Ok(Lexed { statements, asides: lexer.asides })
}

struct Lexer<'a> {
    rest: &'a str,
    /// Where `rest` starts in the text.
    at: usize,
    shell: Shell,
    open_groups: usize,
    subshells: usize,
    /// The last statement ended at `&`, which is PowerShell's way to call a program in quotes.
    follows_ampersand: bool,
    /// Those of the statement that is being read.
    typos: Vec<Typo>,
    asides: Vec<Range<usize>>,
}

impl<'a> Lexer<'a> {
    /// Reads up to the next newline or operator, and that too.
    fn statement(&mut self) -> Result<Statement> {
        let (mut statement, mut is_called) = (Statement::default(), false);
        let mut delimiter = None;
        self.take_match(&PROMPT);
        while let Some(next) = self.skip_spaces() {
            let (start, is_first) = (self.at, statement.words.is_empty());
            if next == '#' || is_first && REMARK.is_match(self.ahead()) {
                self.take(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
                self.asides.push(start..self.at);
            } else if self.shell == Shell::PowerShell && self.take_match(&BLOCK_MARK).is_some() {
                break;
            } else if !PLACEHOLDER.is_match(self.ahead())
                && let Some(mark) = self.take_match(&REDIRECTION)
            {
                self.skip_spaces();
                let target = self.word()?;
                self.asides.push(start..self.at);
                if mark == ">" || mark == ">>" {
                    statement.output = Some((target, mark == ">>"));
                } else if mark == "<<" {
                    delimiter = Some(target.text);
                }
            } else if next == '(' && is_first {
                self.take(1);
                self.subshells += usize::from(self.open_groups == 0);
                self.open_groups += 1;
            } else if self.ends_a_statement(next) {
                let is_doubled = self.rest.starts_with("&&") || self.rest.starts_with("||");
                statement.is_piped = next == '|' && !is_doubled;
                self.take(1 + usize::from(is_doubled));
                self.open_groups -= usize::from(next == ')');
                is_called = next == '&' && !is_doubled;
                statement.is_in_background = is_called && self.shell != Shell::Cmd;
                break;
            } else {
                let is_a_string =
                    is_first && self.shell == Shell::PowerShell && "'\"".contains(next);
                if is_a_string && !self.follows_ampersand {
                    self.typos.push(Typo::OtherShell("a program in quotes with no & in front"));
                }
                statement.subshell = if self.open_groups > 0 { self.subshells } else { 0 };
                statement.words.push((self.word()?, start..self.at));
            }
        }
        // What a shell is given so is commands, and is read on as such.
        let takes_text =
            statement.words.first().is_some_and(|(it, _)| TAKES_TEXT.is_match(&it.text));
        statement.input = delimiter.filter(|_| takes_text).map(|it| self.here_document(&it));
        self.follows_ampersand = is_called;
        statement.typos = self.typos.drain(..).map(Caveat::Mistyped).collect();
        Ok(statement)
    }

    fn here_document(&mut self, delimiter: &str) -> Vec<String> {
        let (start, mut lines) = (self.at, Vec::new());
        while !self.rest.is_empty() {
            let line = self.take(self.rest.find('\n').map_or(self.rest.len(), |at| at + 1));
            if line.trim() == delimiter.trim_start_matches('-') {
                break;
            }
            lines.push(line.trim_end().to_owned());
        }
        self.asides.push(start..self.at);
        lines
    }

    fn ends_a_statement(&self, next: char) -> bool {
        "\r\n&|".contains(next)
            || next == ';' && self.shell != Shell::Cmd
            || next == ')' && self.open_groups > 0
    }

    /// Skips spaces and the ends of continued lines, and gives the character after them.
    fn skip_spaces(&mut self) -> Option<char> {
        loop {
            let next = self.rest.chars().next()?;
            if INVISIBLE.contains(&next) || next.is_whitespace() && !"\r\n".contains(next) {
                let is_space = self.shell == Shell::PowerShell && next.is_whitespace();
                if !next.is_ascii() && !is_space {
                    self.typos.push(Typo::OddSpace);
                }
                self.take(next.len_utf8());
            } else if let Some(mark) = self.take_match(&CONTINUATION) {
                if next != self.escape() && !self.rest.is_empty() {
                    self.typos.push(Typo::OtherShell("another shell's mark for a continued line"));
                } else if mark[1..].starts_with([' ', '\t', '\u{a0}']) && !self.rest.is_empty() {
                    self.typos.push(Typo::SpaceAfterMark(next));
                }
                // A shell shows `> ` in front of each further line.
                let after_prompt = self.rest.trim_start_matches('>');
                if after_prompt.trim_start_matches(' ').starts_with('-') {
                    self.take(self.rest.len() - after_prompt.len());
                }
            } else if self.rest.starts_with("\\ ") {
                // The line break after it was lost in copying.
                self.typos.push(Typo::SpaceAfterMark(next));
                self.take(1);
            } else {
                return Some(next);
            }
        }
    }

    fn word(&mut self) -> Result<Word> {
        let (mut word, start, typos) = (Word::default(), self.rest, self.typos.len());
        if self.shell == Shell::Cmd {
            self.cmd_word(&mut word)?;
        } else {
            while self.unquoted_part(&mut word)? {}
        }
        let written = &start[..start.len() - self.rest.len()];
        let is_clean = self.typos.len() == typos && !written.contains(['\n', '\r']);
        word.written = is_clean.then(|| (self.shell, written.to_owned()));
        Ok(word)
    }

    /// Reads a character, an escape or a quotation. It gives false at the word's end.
    fn unquoted_part(&mut self, word: &mut Word) -> Result<bool> {
        let Some(next) = self.rest.chars().next() else { return Ok(false) };
        if self.placeholder(word) || self.expansion(word) {
        } else if next.is_whitespace() || self.ends_a_statement(next) || "<>".contains(next) {
            return Ok(false);
        } else if next == self.escape() && CONTINUATION.is_match(self.ahead()) {
            self.take_match(&CONTINUATION);
        } else if next == self.escape() || self.rest.starts_with("\\\"") {
            self.take(1);
            word.text += self.take_char();
        } else if "\"“”".contains(next) {
            self.double_quoted(word)?;
        } else if "'‘’".contains(next) {
            self.single_quoted(word)?;
        } else if let Some(length) = self.group_length(0) {
            // `NAME=(…)` is an array, and `name()` a function.
            let is_in_a_word = !word.text.is_empty()
                && !word.text.ends_with(['=', '@'])
                && !word.text.starts_with(['$', '['])
                && length > 2;
            let group = self.take(length);
            self.typos.extend(
                (is_in_a_word || self.shell == Shell::Posix && word.text.is_empty())
                    .then(|| Typo::Unquoted(group.into())),
            );
            word.text += group;
        } else {
            self.letter(word);
        }
        Ok(true)
    }

    fn letter(&mut self, word: &mut Word) {
        let letter = self.take_char();
        let is_in_flag = word.text.starts_with('-');
        if letter.starts_with(LONG_DASHES) && word.text.is_empty() {
            word.text += if self.rest.starts_with('-') { "-" } else { "--" };
        } else if letter.starts_with(HYPHENS) || letter.starts_with(LONG_DASHES) && is_in_flag {
            word.text += if word.text == "--" { "" } else { "-" };
        } else if letter.starts_with(INVISIBLE) {
            return self.typos.push(Typo::OddSpace);
        } else {
            return word.text.push_str(letter);
        }
        self.typos.push(Typo::OddDash);
    }

    fn escape(&self) -> char {
        match self.shell {
            Shell::Posix => '\\',
            Shell::PowerShell => '`',
            Shell::Cmd => '^',
        }
    }

    /// Takes an opening quote, and gives the marks that can close it. Only PowerShell takes a
    /// curled quote for a straight one.
    fn open_quote(&mut self, all: &'static str) -> &'static str {
        let is_curled = !self.take_char().is_ascii();
        if is_curled && self.shell != Shell::PowerShell {
            self.typos.push(Typo::CurledQuote);
        }
        if is_curled || self.shell == Shell::PowerShell { all } else { &all[..1] }
    }

    /// Takes a closing quote if one is next. PowerShell reads two in a row as the mark itself.
    fn close_quote(&mut self, marks: &str, word: &mut Word) -> bool {
        let is_mark = |text: &str| text.starts_with(|c| marks.contains(c));
        while is_mark(self.rest) {
            self.take_char();
            if self.shell != Shell::PowerShell || !is_mark(self.rest) {
                return true;
            }
            word.text += self.take_char();
        }
        false
    }

    fn single_quoted(&mut self, word: &mut Word) -> Result<()> {
        const MARKS: &str = "'‘’";
        let line = self.ahead().split('\n').next().unwrap_or_default();
        let is_in_prose = word.text.ends_with(char::is_alphabetic)
            && line.matches(|c| MARKS.contains(c)).count() == 1;
        if is_in_prose {
            word.text += self.take_char();
            return Ok(());
        }
        let marks = self.open_quote(MARKS);
        while !self.close_quote(marks, word) {
            if self.rest.is_empty() {
                return Err(unclosed('\''));
            } else if !(self.shell == Shell::PowerShell && self.backslashes(word, false)) {
                word.text += self.take_char();
            }
        }
        Ok(())
    }

    fn double_quoted(&mut self, word: &mut Word) -> Result<()> {
        let marks = self.open_quote("\"“”");
        while !self.close_quote(marks, word) {
            let mut ahead = self.rest.chars();
            match (ahead.next().ok_or_else(|| unclosed('"'))?, ahead.next()) {
                (next, Some('\n' | '\r')) if next == self.escape() => {
                    self.take_match(&CONTINUATION);
                }
                ('\\', Some('`')) if self.rest.starts_with("\\`\"") && self.escape() == '`' => {
                    self.take(1);
                }
                (next, Some(after @ ('"' | '\\' | '$' | '`' | '“' | '”' | '„')))
                    if next == self.escape() && (after.is_ascii() || next == '`')
                        || (next, after) == ('\\', '"') && !ends_the_word(&self.rest[2..]) =>
                {
                    self.take(1);
                    word.text += self.take_char();
                }
                _ if self.expansion(word) => {}
                _ => word.text += self.take_char(),
            }
        }
        Ok(())
    }

    /// Reads backslashes as a Windows program does: before a quotation mark they are halved, and
    /// an odd one makes the mark a letter. It gives false if there are none. Outside of its own
    /// quotes, cmd has taken the carets out by then.
    fn backslashes(&mut self, word: &mut Word, carets_go: bool) -> bool {
        let count = self.rest.len() - self.rest.trim_start_matches('\\').len();
        self.take(count);
        let is_before_quote =
            self.rest.starts_with('"') || carets_go && self.rest.starts_with("^\"");
        word.text += &"\\".repeat(if is_before_quote { count / 2 } else { count });
        count > 0
    }

    /// cmd finds its operators outside of any quotation marks, while the program splits its
    /// arguments outside of those that have no backslash.
    fn cmd_word(&mut self, word: &mut Word) -> Result<()> {
        let (mut for_cmd, mut for_program, mut is_escaped) = (false, false, false);
        while let Some(next) = self.rest.chars().next() {
            let (before, follows_backslash) = (self.at, std::mem::take(&mut is_escaped));
            if !for_program && self.placeholder(word) || self.expansion(word) {
            } else if "\r\n".contains(next)
                || !for_program && next.is_whitespace()
                || !for_cmd && (self.ends_a_statement(next) || "<>".contains(next))
            {
                break;
            } else if next == '^' && !for_cmd {
                if self.take_match(&CONTINUATION).is_none() {
                    self.take(1);
                    match self.take_char() {
                        "\"" if !follows_backslash => for_program = !for_program,
                        letter => word.text += letter,
                    }
                }
            } else if self.backslashes(word, !for_cmd) {
                is_escaped = (self.at - before) % 2 == 1;
            } else if next == '"'
                || "“”".contains(next) && !(for_program && word.text.contains('"'))
            {
                self.open_quote("\"");
                for_cmd = !for_cmd;
                if follows_backslash && next == '"' {
                    word.text.push('"');
                } else if for_program && self.rest.starts_with('"') {
                    word.text += self.take(1);
                    for_cmd = !for_cmd;
                } else {
                    for_program = !for_program;
                }
            } else if for_program {
                word.text += self.take_char();
            } else {
                self.letter(word);
            }
        }
        if for_program && for_cmd { Err(unclosed('"')) } else { Ok(()) }
    }

    /// A shell would take `<model>` for two redirections.
    fn placeholder(&mut self, word: &mut Word) -> bool {
        let Some(found) = self.take_match(&PLACEHOLDER) else { return false };
        word.push_expansion(found);
        self.typos.push(Typo::Placeholder(found.into()));
        true
    }

    fn expansion(&mut self, word: &mut Word) -> bool {
        let found = match (self.shell, self.rest.chars().next()) {
            (Shell::Cmd, Some('%')) => self.take_match(&PERCENT_VARIABLE),
            (Shell::Posix | Shell::PowerShell, Some('$')) => match self.group_length(1) {
                Some(length) => Some(self.take(length)),
                None => self.take_match(&DOLLAR_VARIABLE),
            },
            (Shell::PowerShell, Some('@')) if word.text.is_empty() => self.take_match(&SPLAT),
            (Shell::Posix, Some('`')) => {
                let line = self.ahead()[1..].split('\n').next().unwrap_or_default();
                line.find('`').map(|length| self.take(length + 2))
            }
            _ => None,
        };
        found.map(|found| word.push_expansion(found)).is_some()
    }

    /// The length up to the end of a `(…)` that opens at `start` and closes on the same line.
    fn group_length(&self, start: usize) -> Option<usize> {
        let line = self.ahead().bytes().take_while(|&byte| byte != b'\n');
        let mut depth = 0;
        for (index, byte) in line.enumerate().skip(start) {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            if depth <= 0 {
                return (index > start).then_some(index + 1);
            }
        }
        None
    }

    fn ahead(&self) -> &'a str {
        &self.rest[..self.rest.floor_char_boundary(LOOKAHEAD_BYTES)]
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        (self.rest, self.at) = (rest, self.at + length);
        taken
    }

    fn take_char(&mut self) -> &'a str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    fn take_match(&mut self, pattern: &Regex) -> Option<&'a str> {
        Some(self.take(pattern.find(self.ahead())?.end()))
    }
}

fn unclosed(mark: char) -> Error {
    usage!("the command opens a quotation with {mark} and never closes it")
        .with_hint("paste all of its lines")
}

/// PowerShell's `"C:\folder\"` ends at that quote, though people also write `\"` inside JSON there.
fn ends_the_word(after: &str) -> bool {
    after.chars().next().is_none_or(|next| next.is_whitespace() || next == ';')
}
