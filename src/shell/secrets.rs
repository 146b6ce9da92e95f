//! Takes tokens, keys and passwords out of a pasted text, and puts a variable in the place of each.
//!
//! A secret is known by the name of its flag, variable or key, or else by how it looks.

use std::ops::Range;

use super::{MOST_SHELLS, Pattern, Shell, Word, lexer, pattern};
use crate::error::Result;

/// The last word of a secret's name.
const SECRET_NOUNS: [&str; 10] = [
    "token", "key", "keys", "apikey", "secret", "password", "passwd", "pass", "credentials", "pat",
];
/// Before such a noun, these name a part of a tokenizer or a model, or a switch.
const HARMLESS_KINDS: [&str; 16] = [
    "bos", "eos", "eot", "pad", "sep", "unk", "mask", "stop", "per", "image", "start", "end",
    "first", "adapter", "allow", "cors",
];

/// A name and its sign, in a variable, a flag, a list, an address's query, a header or JSON.
static NAMED: Pattern =
    pattern!(r#"(?:^-e)?([\w.-]+)(?:=|["']? *: *["']?(?:(?i:Bearer|Basic) +)?| +)"#);
/// Where a value ends that is not the whole rest of its word.
static VALUE_END: Pattern = pattern!(r#"[,&;]\w+=|[\s"']"#);
/// The tokens of the services that model servers meet, and then a password in an address.
static BY_LOOK: Pattern = pattern!(
    r"\b(hf_[A-Za-z0-9]{20,})|\b((?:sk|nvapi|glpat|xox[a-z])-[\w-]{16,}|(?:gh[a-z]|github_pat)_\w{20,}",
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]+)|://[^/\s:@]*:([^/\s]+)@",
);
static WITH_DEFAULT: Pattern = pattern!(r"^\$\{(\w+):?[-=](.+)\}$");

pub(crate) struct Redacted {
    /// As it was pasted, but for the words that held a secret.
    pub text: String,
    /// The variables that stand for the secrets.
    pub variables: Vec<String>,
}

pub(crate) fn redact(text: &str, shell: Shell) -> Result<Redacted> {
    let mut redactor = Redactor::default();
    let text = redactor.script(text, shell, 0)?;
    Ok(Redacted { text, variables: redactor.secrets.into_iter().map(|(name, _)| name).collect() })
}

#[derive(Default)]
struct Redactor {
    /// Each variable, and the secret that it stands for.
    secrets: Vec<(String, String)>,
}

impl Redactor {
    fn script(&mut self, text: &str, shell: Shell, depth: usize) -> Result<String> {
        let lexed = lexer::lex(text, shell)?;
        let mut changes: Vec<(Range<usize>, String)> = Vec::new();
        for statement in &lexed.statements {
            // The name that stands before the value in a word of its own.
            let (mut owner, mut before) = (None, "");
            for (word, place) in &statement.words {
                if word.text.starts_with('-') {
                    owner = None;
                }
                let is_script =
                    before.starts_with('-') && before.ends_with('c') && depth < MOST_SHELLS;
                let script = is_script.then(|| self.script(&word.text, Shell::Posix, depth + 1));
                let safe = match script {
                    _ if word.text == "=" => continue,
                    Some(Ok(script)) if owner.is_none() => word.rewritten(&script),
                    _ => self.word(word, owner),
                };
                if safe.text != word.text {
                    changes.push((place.clone(), written(&safe, shell)));
                }
                // vLLM takes any number of keys.
                let goes_on = owner.is_some_and(|name: &str| variable_for(name) == "API_KEY");
                owner =
                    owner.filter(|_| goes_on && !word.text.contains('/')).or(owner_in(&word.text));
                before = &word.text;
            }
        }
        for place in lexed.asides {
            changes.push((place.clone(), self.word(&Word::new(&text[place]), None).text));
        }
        changes.sort_by_key(|(place, _)| place.start);
        let (mut safe, mut at) = (String::new(), 0);
        for (place, replacement) in changes {
            safe.extend([&text[at..place.start], &replacement]);
            at = place.end;
        }
        Ok(safe + &text[at..])
    }

    /// `owner` is the secret's name if the whole word is its value.
    fn word(&mut self, word: &Word, owner: Option<&str>) -> Word {
        let mut found = match owner {
            Some(name) => vec![(0..word.text.len(), variable_for(name))],
            None => by_name(&word.text),
        };
        found.retain(|(range, _)| is_spelled_out(&word.part(range.clone())));
        found.extend(by_look(&word.text));
        for range in &word.expansions {
            let Some(parts) = WITH_DEFAULT.captures(&word.text[range.clone()]) else { continue };
            let holds_one = found.iter().any(|(it, _)| range.contains(&it.start));
            if holds_one || is_secret_name(&parts[1]) {
                found.insert(0, (range.clone(), parts[1].to_owned()));
            }
        }
        found.sort_by_key(|(range, _)| range.start);

        let (mut safe, mut at) = (Word::default(), 0);
        for (mut range, name) in found {
            // Half of a substitution would be no command.
            if let Some(around) = word.expansions.iter().find(|it| it.contains(&range.start)) {
                range = around.start..around.end.max(range.end);
            }
            if range.start >= at {
                safe.append(&word.part(at..range.start));
                safe.push_expansion(&format!(
                    "${}",
                    self.variable(name, &word.text[range.clone()])
                ));
            }
            at = at.max(range.end);
        }
        safe.append(&word.part(at..word.text.len()));
        safe
    }

    /// Two secrets of one name get two variables.
    fn variable(&mut self, name: String, secret: &str) -> String {
        let is_its_own =
            |(known, value): &&(String, String)| known.starts_with(&name) && value == secret;
        if let Some((known, _)) = self.secrets.iter().find(is_its_own) {
            return known.clone();
        }
        let alike = self.secrets.iter().filter(|(known, _)| known.starts_with(&name)).count();
        let name = if alike == 0 { name } else { format!("{name}_{}", alike + 1) };
        self.secrets.push((name.clone(), secret.to_owned()));
        name
    }
}

/// A shell takes no quoted name for a variable's, and cmd's `set` no quoted value.
fn written(word: &Word, shell: Shell) -> String {
    let prefix = word.text.find('=').map_or("", |sign| &word.text[..=sign]);
    let is_name = prefix.chars().all(|c| c.is_ascii_alphanumeric() || "-_=".contains(c));
    let is_powershell_variable = prefix.to_ascii_lowercase().starts_with("$env:");
    if is_name && shell == Shell::Posix || is_powershell_variable {
        return format!("{prefix}{}", shell.words(&[word.from(prefix.len())]));
    }
    shell.words(std::slice::from_ref(word))
}

/// The name in a word whose value follows in the next one: `--api-key`, or PowerShell's `$env:KEY`.
fn owner_in(text: &str) -> Option<&str> {
    let name = text.strip_suffix('=').unwrap_or(text);
    let name = match name.split_once(':') {
        Some((scope, name)) if scope.eq_ignore_ascii_case("$env") => name,
        _ if text.starts_with('-') => text,
        _ => return None,
    };
    Some(name).filter(|name| !name.contains('=') && is_secret_name(name))
}

fn by_name(text: &str) -> Vec<(Range<usize>, String)> {
    let found = NAMED.captures_iter(text).filter_map(|found| {
        let (whole, name) = (found.get(0)?, &found[1]);
        let sign = &text[found.get(1)?.end()..whole.end()];
        let has_value = match sign.chars().next() {
            Some(' ') => name.starts_with('-'),
            // `image/secret:latest` and `-v keys:/keys` have no secret.
            Some(':') => sign.len() > 1,
            // In JSON, only a string can be one.
            Some('"' | '\'') => sign.matches(['"', '\'']).count() > 1,
            _ => true,
        };
        let is_whole_word = sign == "=" && !text[..whole.start()].contains([' ', ',', '?', '='])
            || text[..whole.start()] == *"--env=";
        let end = VALUE_END.find_at(text, whole.end()).filter(|_| !is_whole_word);
        let value = whole.end()..end.map_or(text.len(), |end| end.start());
        (has_value && is_secret_name(name)).then(|| (value, variable_for(name)))
    });
    found.collect()
}

fn by_look(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    BY_LOOK.captures_iter(text).filter_map(|found| {
        let mut kinds = ["HF_TOKEN", "TOKEN", "PASSWORD"].into_iter().zip(found.iter().skip(1));
        let (name, secret) = kinds.find_map(|(name, secret)| Some((name, secret?)))?;
        (!secret.as_str().starts_with(['$', '%']) || secret.as_str().contains(":-"))
            .then(|| (secret.range(), name.to_owned()))
    })
}

/// Whether a value holds more than variables, a default among them included, or a switch's setting.
fn is_spelled_out(value: &Word) -> bool {
    static REFERENCE: Pattern = pattern!(r"(?i)^(\$\{?(env:)?\w+\}?|%\w+%|true|false|[01])$");
    value.parts().into_iter().any(|(part, is_expansion)| {
        if is_expansion {
            part.starts_with('<') || WITH_DEFAULT.is_match(part)
        } else {
            !REFERENCE.is_match(part)
        }
    })
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|it| !it.is_empty()).collect();
    let numbers = words.iter().rev().take_while(|it| it.parse::<u32>().is_ok()).count();
    match words[..words.len() - numbers] {
        [.., kind, "token" | "key" | "keys" | "credentials"] if HARMLESS_KINDS.contains(&kind) => {
            false
        }
        ["hft" | "authorization"] => true,
        [.., last] => SECRET_NOUNS.contains(&last) || last.ends_with("password"),
        [] => false,
    }
}

fn variable_for(name: &str) -> String {
    match name.trim_start_matches('-') {
        "hft" => "HF_TOKEN".into(),
        name => name.replace(['-', '.'], "_").to_ascii_uppercase(),
    }
}
