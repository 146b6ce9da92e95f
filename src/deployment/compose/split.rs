//! A command that is one string, as words.

#[derive(Debug, Default, PartialEq)]
pub(super) struct Split {
    pub words: Vec<String>,
    /// A backslash at the end of a line, which is left out.
    pub has_stray_backslash: bool,
}

/// Splits a command that is one string, as Compose does. That is not as a shell would: `#` starts
/// no comment, a backslash continues no line, and the first operator ends the command.
pub(super) fn split(text: &str) -> Result<Split, &'static str> {
    let (mut split, mut word, mut quote) = (Split::default(), None::<String>, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', None | Some('"')) => match letters.next() {
                Some(next) if next.is_whitespace() && word.is_none() => {
                    split.has_stray_backslash = true
                }
                Some(next) => word.get_or_insert_default().push(next),
                None => return Err("it ends in a backslash"),
            },
            ('"' | '\'', None) => (quote, word) = (Some(letter), Some(word.unwrap_or_default())),
            (_, Some(open)) if letter == open => quote = None,
            (' ' | '\t' | '\n', None) => split.words.extend(word.take()),
            (';' | '&' | '|' | '<' | '>', None) => break,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    split.words.extend(word);
    if quote.is_some() { Err("a quotation is never closed") } else { Ok(split) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words are those that `docker compose config` prints.
    #[test]
    fn a_command_is_split_as_compose_does() {
        let text = r#"--b '{"x": 1}' # c --d "e\"f\g" 'h\i' "" k && rest"#;
        let right = ["--b", r#"{"x": 1}"#, "#", "c", "--d", "e\"fg", r"h\i", "", "k"];
        assert_eq!(split(text).unwrap().words, right);
        assert!(split("--a 1 \\\n--b 2").unwrap().has_stray_backslash);
    }
}
