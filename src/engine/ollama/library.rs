//! The tags under which Ollama's library has models that are named by their Hub ids.

use crate::model::{Model, Source};
use crate::quant::Quant;
use crate::units::Bytes;

pub(super) struct LibraryTag {
    /// What `ollama run` takes.
    pub name: String,
    pub quant: Quant,
    /// As the library lists it, which is to two digits.
    pub size: Bytes,
    /// It keeps the MTP layer, which the other tags may lack.
    has_mtp: bool,
}

/// The model's tags, from the most bits to the fewest.
pub(super) fn tags(model: &Model) -> Vec<LibraryTag> {
    all_tags(model).into_iter().filter(|tag| !tag.has_mtp).collect()
}

/// The tag for a model that `drafts` with its MTP layer, or does not.
pub(super) fn tag(model: &Model, quant: &Quant, drafts: bool) -> Option<LibraryTag> {
    all_tags(model).into_iter().find(|tag| tag.quant == *quant && tag.has_mtp == drafts)
}

fn all_tags(model: &Model) -> Vec<LibraryTag> {
    let origin = &model.origin;
    let is_as_published = matches!(origin.source, Source::Hub | Source::Preset)
        && origin.revision.is_none()
        && origin.subfolder.is_none();
    if !is_as_published {
        return Vec::new();
    }
    let is_about_it =
        |line: &&str| line.split(' ').next().is_some_and(|id| id.eq_ignore_ascii_case(&origin.id));
    lines().find(is_about_it).and_then(tags_in).unwrap_or_default()
}

/// Whether the library is known to have a model of this name, under some tag.
pub(crate) fn is_in_library(name: &str) -> bool {
    lines().any(|line| line.split([' ', ':']).nth(1) == Some(name))
}

fn lines() -> impl Iterator<Item = &'static str> {
    include_str!("library.txt").lines().filter(|line| !line.starts_with('#'))
}

fn tags_in(line: &str) -> Option<Vec<LibraryTag>> {
    let mut words = line.split(' ').skip(1);
    let start = words.next()?;
    let tags = words.map(|word| {
        let (ending, gigabytes) = word.split_once('=')?;
        let with_mtp = ending.strip_prefix("mtp-");
        let quant = match with_mtp.unwrap_or(ending) {
            "" => Quant::NATIVE,
            recipe => Quant::Recipe(recipe.parse().ok()?),
        };
        let size = Bytes::rounded(gigabytes.parse::<f64>().ok()? * 1e9);
        Some(LibraryTag {
            name: format!("{start}{ending}"),
            quant,
            size,
            has_mtp: with_mtp.is_some(),
        })
    });
    tags.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_gives_tags() {
        for line in lines() {
            assert!(tags_in(line).is_some_and(|tags| !tags.is_empty()), "{line}");
        }
    }
}
