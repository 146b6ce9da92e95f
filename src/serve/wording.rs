//! The library's words for the values in an answer, so that the page rounds and names nothing itself.
//!
//! Each object of the JSON gains `shown`, with the text of those of its fields that have one.

use serde_json::{Map, Value};

use crate::report::{Unit, words};
use crate::training::{Method, Trainer};
use crate::units::{Bytes, Tokens};
use crate::{Engine, text};

type Wording = fn(&Value) -> Option<String>;

/// How a field of this name is shown, wherever it stands.
pub(super) fn wording_of(field: &str) -> Option<Wording> {
    fn tokens(value: &Value) -> Option<Tokens> {
        value.as_u64().map(Tokens::new)
    }
    Some(match field {
        // `ollama ps` counts in powers of ten.
        "ps_size_bytes" => |it| Some(Unit::Gb.size(Bytes::new(it.as_u64()?))),
        _ if field.ends_with("bytes") => |it| Some(Unit::Gib.size(Bytes::new(it.as_u64()?))),
        _ if field.ends_with("parameters") => |it| it.as_u64().map(words::parameters),
        "longest_context" => |it| words::context_limit(tokens(it)?),
        "context" | "max_context" | "average_context" | "prompt_tokens" | "reply_tokens" => {
            |it| Some(tokens(it)?.to_string())
        }
        "tokens_per_second" | "tokens_per_second_each" => |it| it.as_f64().map(words::rate),
        "score" => |it| it.as_f64().map(words::score),
        "prompt_seconds" => |it| it.as_f64().map(words::duration),
        "cost_per_million_tokens" | "usd_per_hour" => |it| it.as_f64().map(words::money),
        "downloads" => {
            |it| it.as_u64().filter(|&count| count > 0).map(|it| text::counted(it, "download"))
        }
        "engine" => |it| Some(it.as_str()?.parse::<Engine>().ok()?.to_string()),
        "method" => |it| Some(words::capitalized(it.as_str()?.parse::<Method>().ok()?.in_words())),
        "trainer" => |it| Some(it.as_str()?.parse::<Trainer>().ok()?.in_words().into()),
        "reason" | "message" | "hint" | "difference" => |it| it.as_str().map(sentence),
        _ => return None,
    })
}

/// A full stop would become a part of an address.
fn sentence(phrase: &str) -> String {
    let ends_in_an_address = phrase.rsplit(' ').next().is_some_and(|it| it.contains("://"));
    if ends_in_an_address || phrase.ends_with(['.', '?', '!']) {
        words::capitalized(phrase)
    } else {
        words::sentence(phrase)
    }
}

pub(super) fn add_words(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_words),
        Value::Object(fields) => {
            let mut shown: Option<Map<_, _>> = None;
            // The keys of `options` are the names of options, and go back to the library as they are.
            for (name, value) in fields.iter_mut().filter(|it| it.0 != "options" || it.1.is_array())
            {
                add_words(value);
                if let Some(wording) = wording_of(name) {
                    shown.get_or_insert_default().insert(name.clone(), wording(value).into());
                }
            }
            fields.extend(shown.map(|it| ("shown".to_owned(), it.into())));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn values_get_their_words_and_options_are_left_as_they_are() {
        let options = json!({ "context": "8192", "engine": "vllm" });
        let mut answer = json!([{ "engine": "vllm", "total_bytes": 3u64 << 29, "context": 8192, "longest_context": 0, "options": options }]);
        super::add_words(&mut answer);
        let shown = json!({ "engine": "vLLM", "total_bytes": "1.50 GiB", "context": "8K", "longest_context": null });
        assert_eq!((&answer[0]["shown"], &answer[0]["options"]), (&shown, &options));
    }
}
