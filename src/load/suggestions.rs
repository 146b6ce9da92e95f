//! Names that are not quite a Hub id: the one model that is meant, "did you mean", and the
//! suggestions for a name that is still being typed.

use std::time::Duration;

use super::{Loader, preset};
use crate::engine::is_in_ollamas_library;
use crate::error::{Error, ErrorKind, Lack};
use crate::format::names::words;
use crate::source::http::{IN_BROWSER, within};
use crate::source::{Http, SearchHit};

const MOST_SUGGESTIONS: usize = 3;
const SEARCH_RESULTS: usize = 20;
/// Below this share of characters in common, a name is another model and not a slip.
const LEAST_LIKENESS: f64 = 0.72;
/// An id that has every word that was typed, such as `Qwen/Qwen3-8B` for `qwen3`.
const LIKENESS_OF_ALL_WORDS: f64 = 0.75;

/// The longest that an error waits for the Hub's search.
const LONGEST_WAIT: Duration = Duration::from_millis(450);

/// The longest that someone who is typing waits for it.
const LONGEST_WAIT_FOR_COMPLETIONS: Duration = Duration::from_millis(1500);

impl Loader {
    /// At most `limit` ids that have the words typed so far: the Hub's, or if it soon has
    /// none, those of the presets. A model of exactly that name comes first.
    #[doc(hidden)]
    pub async fn completions_with(
        &self,
        http: &dyn Http,
        typed: &str,
        limit: usize,
    ) -> Vec<SearchHit> {
        // `llama3.1` finds `Llama-3.1-8B`.
        let has_words = |id: &&str| {
            let id = String::from_iter(words(id));
            words(typed).all(|word| id.contains(&word))
        };
        let presets = || {
            let ids = preset::ids().into_iter().filter(has_words);
            ids.map(|id| SearchHit { id: id.into(), downloads: 0 }).collect()
        };
        let found = self.hits(http, typed.trim(), limit, LONGEST_WAIT_FOR_COMPLETIONS).await;
        let mut hits: Vec<_> = found.filter(|hits| !hits.is_empty()).unwrap_or_else(presets);
        hits.sort_by_key(|hit| !is_named(&hit.id, typed));
        hits.truncate(limit);
        hits
    }

    async fn hits(
        &self,
        http: &dyn Http,
        words: &str,
        limit: usize,
        wait: Duration,
    ) -> Option<Vec<SearchHit>> {
        let hub =
            self.hub_through(self.client(http).without_retries()).ok().filter(|_| !self.offline)?;
        within(http, wait, hub.search(words, limit)).await?.ok()
    }

    /// Adds the nearest ids to the error's hint, from the presets and the Hub's search.
    pub(super) async fn with_suggestions(
        &self,
        http: &dyn Http,
        typed: &str,
        error: Error,
    ) -> Error {
        if !could_be_a_name(typed) {
            return error;
        }
        let mut ids: Vec<String> = preset::ids().into_iter().map(Into::into).collect();
        let hits = self.hits(http, name_of(typed), SEARCH_RESULTS, LONGEST_WAIT).await;
        ids.extend(hits.into_iter().flatten().map(|hit| hit.id));
        let in_ollama =
            (!IN_BROWSER && is_in_ollamas_library(typed)).then(|| format!("{typed}:latest"));
        let nearest = nearest(typed, ids);
        if nearest.is_empty() && in_ollama.is_none() {
            return error;
        }
        let ollama =
            in_ollama.iter().map(|name| format!("for Ollama's model, write {name}. On the Hub, "));
        let ollama = String::from_iter(ollama);
        let question = match (&nearest[..], error.hint()) {
            ([], hint) => hint.unwrap_or_default().to_owned(),
            (_, Some(hint)) => format!("did you mean {}? If not, {hint}", nearest.join(" or ")),
            (_, None) => format!("did you mean {}?", nearest.join(" or ")),
        };
        // The page has a button for each name.
        let on_a_page = error.clone().on_a_page().hint().unwrap_or_default().to_owned();
        let names = in_ollama.into_iter().chain(nearest).collect();
        error
            .with_hint(ollama + &question)
            .with_page_hint(on_a_page)
            .for_lack_of(Lack::Spelling { typed: typed.into(), names })
    }
}

/// The one model that a name with no owner stands for, after the Hub did not take it as an id.
///
/// A preset is its publisher's own model, so other people's copies of that name do not count.
pub(super) fn only_match(typed: &str, error: &Error) -> Option<String> {
    // Ollama's `deepseek-r1` is an 8B model, and the Hub's a 671B one.
    if typed.contains('/')
        || !could_be_a_name(typed)
        || is_in_ollamas_library(typed)
        || error.kind() == ErrorKind::Broken
    {
        return None;
    }
    let mut named: Vec<_> = preset::ids().into_iter().filter(|id| is_named(id, typed)).collect();
    // One plain word, such as `mistral`, is a family, whoever has named a repository after it.
    let is_a_family =
        typed.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.');
    if let ([], Some(Lack::Spelling { names: ids, .. })) = (&named[..], error.lack())
        && !is_a_family
    {
        named = ids
            .iter()
            .map(String::as_str)
            .filter(|id| id.contains('/') && is_named(id, typed))
            .collect();
    }
    if let [id] = named[..] { Some(id.to_owned()) } else { None }
}

/// Whether the id has this name, apart from case and the separators that do not part two digits:
/// `gemma-3-1b` is not `gemma-31b`.
fn is_named(id: &str, typed: &str) -> bool {
    let plain = |name: &str| {
        let name = name_of(name).to_lowercase();
        name.split([' ', '-', '_']).fold(String::new(), |plain, word| {
            let is_digit = |c: char| c.is_ascii_digit();
            let gap =
                if plain.ends_with(is_digit) && word.starts_with(is_digit) { "-" } else { "" };
            plain + gap + word
        })
    };
    plain(id) == plain(typed)
}

/// False for a mistyped path or an address, which must not be sent to the Hub's search.
fn could_be_a_name(text: &str) -> bool {
    text.len() <= 200
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " ._-/".contains(c))
        && text.matches('/').count() <= 1
        && ![".json", ".safetensors", ".gguf", ".md", "/"].iter().any(|end| text.ends_with(end))
}

fn name_of(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

/// The ids most like `typed`. Among equals, the order of `ids` holds.
fn nearest(typed: &str, ids: Vec<String>) -> Vec<String> {
    let key = |text: &str| words(text).collect::<String>();
    let (typed_name, typed_id) = (key(name_of(typed)), key(typed));
    let mut ranked = Vec::new();
    for id in ids {
        let is_known =
            ranked.iter().any(|(_, _, known): &(_, _, String)| known.eq_ignore_ascii_case(&id));
        if is_known || id.eq_ignore_ascii_case(typed) {
            continue;
        }
        let mut likeness = strsim::normalized_damerau_levenshtein(&typed_name, &key(name_of(&id)));
        if words(name_of(typed)).all(|word| id.to_lowercase().contains(&word)) {
            likeness = likeness.max(LIKENESS_OF_ALL_WORDS);
        }
        let owner_likeness = if typed.contains('/') {
            strsim::normalized_damerau_levenshtein(&typed_id, &key(&id))
        } else {
            0.0
        };
        if likeness >= LEAST_LIKENESS {
            ranked.push((likeness, owner_likeness, id));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
    // Once the name itself is found, other names would only distract.
    if ranked.first().is_some_and(|best| best.0 >= 1.0) {
        ranked.retain(|other| other.0 >= 1.0);
    }
    ranked.into_iter().take(MOST_SUGGESTIONS).map(|(_, _, id)| id).collect()
}
