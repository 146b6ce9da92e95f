//! A model's name in Ollama: `[host/][namespace/]model[:tag]` (`types/model/name.go`).

use std::fmt;

use crate::error::{Result, usage};

/// The registry's names. The old store files models under the first, and the new one under the second.
pub(super) const LIBRARY_HOSTS: [&str; 4] =
    ["registry.ollama.ai", "ollama.com", "www.ollama.com", "ollama.ai"];
const DEFAULT_NAMESPACE: &str = "library";
const DEFAULT_TAG: &str = "latest";
const LONGEST_PART: usize = 80;

/// No part of it starts with a dot or holds a slash, so each is safe in a path and in an address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name {
    /// `None` for Ollama's own registry.
    pub(super) host: Option<String>,
    pub(super) namespace: String,
    pub(super) model: String,
    pub(super) tag: String,
}

impl Name {
    /// Reads a name, or the address of a model's page.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let path = text.split_once("://").map_or(text, |(_, path)| path);
        let path = path.split(['?', '#']).next().unwrap_or(path).trim_matches('/');
        // Ollama takes this ending to mean that the model is not its cloud one.
        let path = path.strip_suffix(":local").unwrap_or(path);
        let mut parts: Vec<_> = path.split('/').collect();
        if is_library_host(parts[0]) && parts.len() > 1 {
            // What follows the model is a page about it, such as `/tags`.
            parts = parts.into_iter().skip(1).take(2).collect();
        }
        let (host, namespace, last) = match parts[..] {
            [last] => (None, DEFAULT_NAMESPACE, last),
            [namespace, last] => (None, namespace, last),
            [host, namespace, last] => (Some(host), namespace, last),
            _ => (None, "", ""),
        };
        let (model, tag) = last.split_once(':').unwrap_or((last, DEFAULT_TAG));
        Self::of_parts(host, namespace, model, tag).ok_or_else(|| {
            // A pasted address may carry a password.
            let shown =
                if text.contains("://") { path.rsplit('@').next().unwrap_or(path) } else { path };
            usage!("`{shown}` is not a valid Ollama name").with_hint(
                "write NAME[:TAG] or USER/NAME[:TAG], in letters, digits, `_`, `-` and `.`",
            )
        })
    }

    pub(super) fn of_parts(
        host: Option<&str>,
        namespace: &str,
        model: &str,
        tag: &str,
    ) -> Option<Self> {
        let host = host.filter(|host| !is_library_host(host));
        let is_valid_host = host.is_none_or(|host| host.split(':').all(is_valid_part));
        if !is_valid_host || ![namespace, model, tag].into_iter().all(is_valid_part) {
            return None;
        }
        let [namespace, model, tag] = [namespace, model, tag].map(str::to_owned);
        Some(Self { host: host.map(str::to_owned), namespace, model, tag })
    }

    /// The other registry that it comes from, such as `hf.co`.
    pub(crate) fn other_host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    /// Whether its tag asks for a model that runs on Ollama's servers (`internal/modelref`).
    pub(crate) fn is_cloud(&self) -> bool {
        let tag = self.tag.to_ascii_lowercase();
        ["-cloud", ":cloud"].iter().any(|ending| format!(":{tag}").ends_with(ending))
    }

    /// The page that lists the model's tags.
    pub(crate) fn tags_page(&self) -> String {
        format!("https://ollama.com/{}/{}/tags", self.namespace, self.model)
    }
}

/// The short form, as `ollama list` shows it.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, namespace, model, tag } = self;
        match host {
            Some(host) => write!(f, "{host}/{namespace}/{model}:{tag}"),
            None if namespace.eq_ignore_ascii_case(DEFAULT_NAMESPACE) => write!(f, "{model}:{tag}"),
            None => write!(f, "{namespace}/{model}:{tag}"),
        }
    }
}

fn is_library_host(host: &str) -> bool {
    LIBRARY_HOSTS.iter().any(|known| known.eq_ignore_ascii_case(host))
}

fn is_valid_part(part: &str) -> bool {
    (1..=LONGEST_PART).contains(&part.len())
        && !part.starts_with(['-', '.'])
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_pages_give_the_short_form() {
        for (text, short) in [
            ("llama3.1", "llama3.1:latest"),
            ("registry.ollama.ai/library/qwen3:30b", "qwen3:30b"),
            ("https://ollama.com/library/gemma3/tags", "gemma3:latest"),
            ("https://www.ollama.com/someone/tuned:16k?x=1", "someone/tuned:16k"),
            ("ollama.com/phi4:14b", "phi4:14b"),
            ("hf.co/owner/repo:Q4_K_M", "hf.co/owner/repo:Q4_K_M"),
            ("qwen3:8b:local", "qwen3:8b"),
        ] {
            assert_eq!(Name::parse(text).unwrap().to_string(), short);
        }
    }

    #[test]
    fn no_name_climbs_out_of_its_folder() {
        for text in
            ["", "..", "../x", "a/../b", "a:..", "a:b/../c", "a\\b", "a/b/c/d", "-x:1", "a:"]
        {
            assert!(Name::parse(text).is_err(), "{text}");
        }
    }
}
