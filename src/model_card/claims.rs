//! The `vram-fit:` list and the `base_model` of a card's front matter.

use std::ops::Range;

use super::Flaw;
use super::fence::Fences;
use super::front_matter::{Card, indent, is_blank_or_comment, normal};
use crate::format::yaml::Node;
use crate::options::Options;

const KEY: &str = "vram-fit";
/// The keys that show a mapping to be a claim.
const TELLING_KEYS: [&str; 6] = ["gpu", "quant", "context", "max-vram", "expect", "command"];
/// Markdown shows a line with this much indentation as code.
const CODE_INDENT: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    pub line: usize,
    pub options: Options,
}

/// Each claim of the card, and a flaw for whatever looks meant as a claim and cannot be read as one.
pub(crate) fn read(text: &str) -> Vec<Result<Claim, Flaw>> {
    let card = Card::new(text);
    let section = match card.section(KEY) {
        Ok(section) => section,
        Err(flaw) => return vec![Err(flaw)],
    };
    let mut claims = match section.clone().map(|section| card.value(section)) {
        None => Vec::new(),
        Some(Err(flaw)) => vec![Err(flaw)],
        Some(Ok(nothing)) if nothing.is_null() || nothing.text() == Some("") => Vec::new(),
        Some(Ok(claims)) => claims.one_or_more().iter().map(claim).collect(),
    };
    claims.extend(first_stray(&card, section).map(Err));
    claims
}

pub(crate) fn base_model(text: &str) -> Option<String> {
    let card = Card::new(text);
    let value = card.value(card.section("base-model").ok()??).ok()?;
    Some(value.one_or_more().first().filter(|it| !it.is_null())?.text()?.to_owned())
}

fn claim(node: &Node) -> Result<Claim, Flaw> {
    if !node.is_mapping() || node.entries().count() < node.pairs().len() {
        return Err(Flaw::at(
            node.line,
            "a claim is written as { gpu: rtx4090, quant: Q4_K_M, context: 8192 }",
        ));
    }
    let line = node.pairs().first().map_or(node.line, |(key, _)| key.line);
    let mut options = Options::default();
    for (key, value) in node.entries() {
        let name = normal(key);
        let flaw = |cause| Err(Flaw::at(line, cause));
        if options.text(&name).is_some() {
            return flaw(format!("the claim has `{name}` twice"));
        }
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            return flaw(format!(
                "`{name}` is cut off by the comma before it; write a number without commas, and a list in [ ]"
            ));
        }
        if name == "command" && value.text().is_none() {
            return flaw("`command` takes one command, in quotes".into());
        }
        let texts: Option<Vec<_>> =
            value.one_or_more().iter().map(|item| Some(item.text()?.trim())).collect();
        match texts {
            // The space keeps two numbers from being read as one with grouped digits.
            Some(texts) => options.set(&name, texts.join(", ")),
            None => return flaw(format!("`{name}` takes a value or a list of values")),
        }
    }
    Ok(Claim { line, options })
}

/// The first line outside the claims' own section that looks meant as a claim, or as their key.
fn first_stray(card: &Card, section: Option<Range<usize>>) -> Option<Flaw> {
    let (mut fences, mut is_indented_code) = (Fences::default(), false);
    for (index, line) in card.lines.iter().enumerate() {
        let flaw = |cause: String| Some(Flaw::at(index + 1, cause));
        if section.as_ref().is_some_and(|section| section.contains(&index)) {
            continue;
        }
        if !card.front_matter.contains(&index) {
            let follows_a_gap = index > 0 && card.lines[index - 1].trim().is_empty();
            is_indented_code = indent(line) >= CODE_INDENT && (is_indented_code || follows_a_gap);
            let is_example = fences.is_code(line) || is_indented_code;
            if !is_example && (claims_key_in(line).is_some() || is_written_as_a_claim(line)) {
                return flaw("claims count only in the front matter, between two `---` lines at the very top of the card; put an example in a code fence".into());
            }
        } else if is_blank_or_comment(line) {
            continue;
        } else if let Some(key) = claims_key_in(line) {
            return flaw(format!(
                "`{key}` is not read here; the claims' key is `{KEY}:`, on a line of its own at the top level"
            ));
        } else if is_written_as_a_claim(line) {
            return flaw(format!("this looks like a claim, and is not under `{KEY}:`"));
        } else if section.as_ref().is_some_and(|section| section.end == index)
            && let Some(key) = card.key_at(index)
            && TELLING_KEYS.contains(&key.as_str())
        {
            return flaw(format!("`{key}` is not part of a claim unless it is indented like one"));
        }
    }
    None
}

/// A key that is the claims' or nearly so, followed by nothing but the start of a list or mapping.
fn claims_key_in(line: &str) -> Option<&str> {
    let pieces = line.split(['{', ',']);
    let mut keys = pieces.filter_map(|piece| piece.split_once([':', '=', '\u{ff1a}']));
    let (key, _) = keys.find(|(key, value)| {
        let letters = key.to_lowercase().replace(['"', '\'', '-', '_', ' ', '\t', '.'], "");
        let is_near = strsim::osa_distance(&letters, "vramfit") <= 1
            || ["vramfitclaims", "vramfitchecks"].iter().any(|it| it.starts_with(&letters))
                && letters.len() > "vramfit".len();
        is_near && (value.trim().is_empty() || value.trim_start().starts_with(['[', '#', '&', '-']))
    })?;
    // In running text, the name may end a sentence that leads to an example.
    let is_a_key_alone = line.trim_start().starts_with(key.trim()) || line.contains('{');
    if is_a_key_alone && !line.contains('`') { Some(key.trim()) } else { None }
}

/// Whether the line is a mapping in braces with two of the keys that claims have.
fn is_written_as_a_claim(line: &str) -> bool {
    let Some(mapping) = line.trim_start_matches([' ', '\t', '-', '*', '[']).strip_prefix('{')
    else {
        return false;
    };
    let keys =
        mapping.split(',').filter_map(|pair| pair.split_once(':')).map(|(key, _)| normal(key));
    keys.filter(|key| TELLING_KEYS.contains(&key.as_str())).count() >= 2
}
