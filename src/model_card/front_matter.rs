//! The YAML at the top of a card, read one top-level key at a time.

use std::ops::Range;

use super::Flaw;
use crate::format::yaml::{self, Node, Yaml};
use crate::text::with_unix_lines;

/// A card's lines. Indices start at 0, and the line numbers of messages at 1.
pub(super) struct Card {
    pub lines: Vec<String>,
    /// The lines between the two `---`. It is empty if the card has no front matter.
    pub front_matter: Range<usize>,
    /// The indentation of the top-level keys.
    indent: usize,
}

impl Card {
    pub(super) fn new(text: &str) -> Self {
        let lines: Vec<_> = with_unix_lines(text).lines().map(str::to_owned).collect();
        let front_matter = match lines.iter().position(|line| !line.trim().is_empty()) {
            Some(first) if lines[first].trim() == "---" => {
                let closes = |line: &String| {
                    matches!(line.trim(), "---" | "...") && indent(line) <= indent(&lines[first])
                };
                let length = lines[first + 1..].iter().take_while(|line| !closes(line)).count();
                first + 1..first + 1 + length
            }
            _ => 0..0,
        };
        let content = lines[front_matter.clone()].iter().filter(|line| !is_blank_or_comment(line));
        let indent = content.map(|line| indent(line)).min().unwrap_or(0);
        Self { lines, front_matter, indent }
    }

    /// The name of the top-level key that starts on this line, if one does.
    pub(super) fn key_at(&self, index: usize) -> Option<String> {
        let line = &self.lines[index];
        let starts_a_key = self.front_matter.contains(&index)
            && indent(line) == self.indent
            && line[self.indent..]
                .starts_with(|c: char| !c.is_whitespace() && !"-#[]{}".contains(c));
        if starts_a_key { line.split(':').next().map(normal) } else { None }
    }

    /// The lines of one top-level key.
    pub(super) fn section(&self, key: &str) -> Result<Option<Range<usize>>, Flaw> {
        let mut starts =
            self.front_matter.clone().filter(|&index| self.key_at(index).as_deref() == Some(key));
        let Some(start) = starts.next() else { return Ok(None) };
        if let Some(second) = starts.next() {
            return Err(Flaw::at(second + 1, format!("the front matter has `{key}` twice")));
        }
        let next_key = (start + 1..self.front_matter.end).find(|&at| self.key_at(at).is_some());
        Ok(Some(start..next_key.unwrap_or(self.front_matter.end)))
    }

    /// The value of a section. Only its own lines are parsed, so that nothing else in the front
    /// matter (an anchor, a tag, a mistake) can get in the way.
    pub(super) fn value(&self, section: Range<usize>) -> Result<Node, Flaw> {
        let (first_line, lines) = (section.start + 1, &self.lines[section.clone()]);
        // Blank lines stand for those before it, so that line numbers are the card's.
        let Yaml { documents, repeated_key } =
            yaml::parse(&("\n".repeat(section.start) + &lines.join("\n")))
                .map_err(|flaw| Flaw { line: flaw.line.min(section.end), ..flaw })?;
        match (documents.first().map(Node::pairs), repeated_key) {
            (_, Some(flaw)) => Err(flaw),
            (Some([(_, value)]), None) => Ok(value.clone()),
            _ => Err(Flaw::at(
                first_line,
                "not valid YAML: a key needs a colon and a space after it",
            )),
        }
    }
}

/// A key without its quotes, in lower case, and with dashes for underscores.
pub(super) fn normal(key: &str) -> String {
    key.trim().trim_matches(['"', '\'']).to_lowercase().replace('_', "-")
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub(super) fn is_blank_or_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}
