//! Text helpers: decoding, making text safe to print, suggesting names, and wording numbers.

pub(crate) type Pattern = std::sync::LazyLock<regex_lite::Regex>;

/// A regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {
        std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(concat!($($part),+)).expect("the pattern is a constant")
        })
    };
}
pub(crate) use pattern;

/// A file's text without its byte-order mark, which may announce the UTF-16 of PowerShell's `>`.
pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The text with `\n` between its lines. A pasted one may still have its byte-order mark.
pub(crate) fn with_unix_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// False for what could steer a terminal or reorder a line.
pub(crate) fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with nothing that is not printable.
pub(crate) fn printable(text: &str) -> String {
    let replace = |c| match c {
        '\n' | '\r' | '\t' => ' ',
        _ if is_printable(c) => c,
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.chars().map(replace).collect()
}

/// The few names most like a mistyped one, joined for a message. Each has a key to compare by.
pub(crate) fn nearest<'a>(
    typed: &str,
    keyed: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let typed = typed.to_lowercase();
    let likeness = |key: &str| strsim::jaro_winkler(&typed, &key.to_lowercase());
    let mut ranked: Vec<_> = keyed.into_iter().map(|(key, name)| (likeness(key), name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.dedup_by_key(|(_, name)| *name);
    ranked.iter().take(4).map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}

/// Text from a repository, which a workflow's log may show. GitHub's runner obeys `##[…]`
/// anywhere in a line.
pub(crate) fn inert(text: &str) -> String {
    printable(text).replace("##[", "## [")
}

/// The first few names, and the number of the rest.
pub(crate) fn some_of(names: &[impl AsRef<str>]) -> String {
    let named: Vec<_> = names.iter().take(4).map(AsRef::as_ref).collect();
    match names.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// `0,1,2`, as the engines take a list.
pub(crate) fn with_commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// `1 card`, `2 cards`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `128,256`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

pub(crate) fn contains_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_gives_the_encoding_and_is_dropped() {
        for bytes in [&b"{}"[..], b"\xef\xbb\xbf{}", b"\xff\xfe{\0}\0", b"\xfe\xff\0{\0}"] {
            assert_eq!(decode(bytes), "{}");
        }
    }
}
