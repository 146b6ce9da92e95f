//! The block between a card's markers. It works on bytes, so that no other byte can change.

use std::ops::Range;

use super::Flaw;
use super::fence::Fences;
use super::marker::Marker;

const START: &str = "<!-- vram-fit:start";
const END: &str = "<!-- vram-fit:end -->";
const CLOSE: &str = "-->";

#[derive(Debug)]
pub(crate) struct CardBlock {
    /// The line of the start marker.
    pub line: usize,
    /// From the start marker to the end of the end marker.
    span: Range<usize>,
    /// The JSON in the start marker.
    pub marker: String,
    pub body: String,
}

/// Markers count only at the start of a line, and not inside a code fence.
pub(crate) fn find(card: &[u8]) -> Result<Option<CardBlock>, Flaw> {
    let (mut found, mut open, mut fences) = (None, None::<CardBlock>, Fences::default());
    let (mut end_of_line, mut fenced_marker) = (0, None);
    let last_byte = if newline(card) == "\r" { b'\r' } else { b'\n' };
    for (index, raw) in card.split_inclusive(|&byte| byte == last_byte).enumerate() {
        let line = index + 1;
        end_of_line += raw.len();
        let content = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw).trim_ascii_start();
        let start = end_of_line - content.len();
        let text = String::from_utf8_lossy(content.trim_ascii_end());

        if open.is_none() && fences.is_code(&text) {
            if !fences.is_open() {
                fenced_marker = None;
            } else if text.starts_with(START) {
                fenced_marker = Some(line);
            }
        } else if let Some(rest) = text.strip_prefix(START) {
            let marker = rest.strip_suffix(CLOSE).filter(|marker| !marker.contains(CLOSE));
            let marker = marker.ok_or_else(|| misplaced(line))?.to_owned();
            if open.is_some() || found.is_some() {
                return Err(Flaw::at(line, "a second vram-fit:start marker; a card has one block"));
            }
            open = Some(CardBlock { line, span: start..start, marker, body: String::new() });
        } else if text.starts_with(END) {
            let block = open.take().ok_or_else(|| {
                Flaw::at(line, "a vram-fit:end marker with no start marker before it")
            })?;
            found = Some(CardBlock { span: block.span.start..start + END.len(), ..block });
        } else if let Some(block) = &mut open {
            block.body += &format!("{text}\n");
        } else if resembles_a_start_marker(&text) {
            return Err(misplaced(line));
        }
    }
    match (open, fenced_marker) {
        (Some(block), _) => {
            Err(Flaw::at(block.line, "a vram-fit:start marker with no end marker after it"))
        }
        (None, Some(line)) => Err(Flaw::at(line, "the table is in a code fence that never closes")),
        (None, None) => Ok(found),
    }
}

/// Whether a line holds a marker that was quoted or respaced, whose table would go unchecked.
fn resembles_a_start_marker(line: &str) -> bool {
    let outside_code_spans: String = line.split('`').step_by(2).collect();
    outside_code_spans.replace(' ', "").to_lowercase().contains("vram-fit:start{")
}

fn misplaced(line: usize) -> Flaw {
    Flaw::at(line, format!("the start marker must stand alone on one line, as `{START} … {CLOSE}`"))
}

/// The card's own line ending, going by its first.
fn newline(card: &[u8]) -> &'static str {
    match card.iter().position(|&byte| byte == b'\n') {
        Some(at) if card[..at].ends_with(b"\r") => "\r\n",
        None if card.contains(&b'\r') => "\r",
        _ => "\n",
    }
}

/// The block for these tables.
pub(crate) fn compose(marker: &Marker, tables: &str) -> String {
    format!("{START} {} {CLOSE}\n\n{tables}\n{END}", marker.to_json())
}

/// The card with `block` in its old block's place, or else at its end.
pub(crate) fn splice(card: &[u8], block: &str) -> Result<Vec<u8>, Flaw> {
    if card.contains(&0) {
        return Err(Flaw::at(1, "this is not UTF-8 text; save it as UTF-8"));
    }
    let newline = newline(card);
    let block = block.replace('\n', newline);
    if let Some(old) = find(card)? {
        return Ok([&card[..old.span.start], block.as_bytes(), &card[old.span.end..]].concat());
    }
    let gap = if card.is_empty() || card.ends_with(newline.repeat(2).as_bytes()) {
        String::new()
    } else if card.ends_with(newline.as_bytes()) {
        newline.to_owned()
    } else {
        newline.repeat(2)
    };
    let appended = [card, gap.as_bytes(), block.as_bytes(), newline.as_bytes()].concat();
    // Inside a fence that was left open, the block would be appended again at every run.
    match find(&appended) {
        Ok(Some(_)) => Ok(appended),
        _ => Err(Flaw::at(1, "the card ends inside a code fence; close it first")),
    }
}
