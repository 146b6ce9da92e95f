//! Takes tokens, keys and passwords out of a pasted text, and puts a variable in the place of each.
//!
//! A secret is known by the name of its flag, variable or key, or else by how it looks.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{MOST_SHELLS, Pattern, Shell, Word, is_script_flag, lexer, pattern};
use crate::error::Result;

/// The last word of a secret's name.
const SECRET_NOUNS: [&str; 13] = [
    "token", "key", "keys", "apikey", "secret", "password", "passwd", "pass", "pwd", "credentials",
    "pat", "auth", "authorization",
];
/// These make a variable a secret wherever they stand in its name, unless one of `ABOUT` is there too.
const TELLING_NOUNS: [&str; 4] = ["token", "secret", "password", "apikey"];
const ABOUT: [&str; 10] =
    ["path", "file", "dir", "url", "id", "per", "max", "num", "limit", "size"];
/// The engines' own flags for secrets, which they also take cut short, and we misspelt.
const SECRET_FLAGS: [(&str, usize); 3] = [("api-key", 3), ("admin-api-key", 3), ("hf-token", 4)];
/// Before such a noun, these name a part of a tokenizer or a model, or a switch.
const HARMLESS_KINDS: [&str; 16] = [
    "bos", "eos", "eot", "pad", "sep", "unk", "mask", "stop", "per", "image", "start", "end",
    "first", "adapter", "allow", "cors",
];

/// A name and its sign, in a variable, a flag, a list, an address's query, a header or JSON.
static NAMED: Pattern = pattern!(
    r#"(?:^-e)?([\w.-]+)(?:=(?:(?i:Bearer|Basic)(?: +|%20))?|["']? *: *["']?(?:(?i:Bearer|Basic) +)?| +)"#
);
/// Where a value ends that is not the whole rest of its word.
static VALUE_END: Pattern = pattern!(r#"[,&;]\w+=|[\s"']"#);
/// The tokens of the services that model servers meet, and then a password in an address.
static BY_LOOK: Pattern = pattern!(
    r"\b(hf_[A-Za-z0-9]{20,})|\b((?:sk|nvapi|glpat|xox[a-z])-[\w-]*[A-Za-z0-9]{14}[\w-]*|(?:gh[a-z]|github_pat)_\w{20,}",
    r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]+)|://[^/\s:@]*:([^/\s]+)@",
);
static REFERENCE: Pattern = pattern!(r"(?i)^(?:\$\{?(?:env:)?(\w+)\}?|%(\w+)%|true|false|[01])$");
static WITH_DEFAULT: Pattern = pattern!(r"^\$\{(\w+):?[-=](.+)\}$");

pub(crate) struct Redacted {
    /// As it was pasted, but for the words that held a secret.
    pub text: String,
    /// The variables that stand for the secrets.
    pub variables: Vec<String>,
}

pub(crate) fn redact(text: &str, shell: Shell) -> Result<Redacted> {
    let mut redactor = Redactor::default();
    // The first pass only finds the variables that are given as a secret, and so hold one.
    redactor.script(text, shell, 0)?;
    redactor.secrets.clear();
    let text = redactor.script(text, shell, 0)?;
    Ok(Redacted { text, variables: redactor.secrets.into_iter().map(|(name, _)| name).collect() })
}

#[derive(Default)]
struct Redactor {
    /// Each variable, and the secret that it stands for.
    secrets: Vec<(String, String)>,
    /// The variables that stand where a secret does.
    holders: BTreeSet<String>,
}

impl Redactor {
    fn script(&mut self, text: &str, shell: Shell, depth: usize) -> Result<String> {
        let lexed = lexer::lex(text, shell)?;
        let mut changes: Vec<(Range<usize>, String)> = Vec::new();
        for statement in &lexed.statements {
            // The name that stands before the value in a word of its own.
            let (mut owner, mut before) = (None, "");
            for (word, place) in &statement.words {
                let is_odd = word.text.len() > 5
                    && word.text.contains(|c: char| c.is_uppercase() || c.is_numeric());
                let is_its_value = owner == Some(before) && is_odd && !word.text.starts_with("--");
                if word.text.starts_with('-') && !is_its_value {
                    owner = None;
                }
                let is_script = is_script_flag(before) && depth < MOST_SHELLS;
                let script = is_script.then(|| self.script(&word.text, Shell::Posix, depth + 1));
                let safe = match script {
                    _ if word.text == "=" => continue,
                    // The outer shell puts each secret in, since the inner one may be a container's.
                    Some(Ok(script)) if owner.is_none() && script != word.text => {
                        let names = self
                            .secrets
                            .iter()
                            .flat_map(|(name, _)| [format!("${name}"), format!("${{{name}}}")]);
                        word.rewritten(&script, &names.collect::<Vec<_>>())
                    }
                    Some(Ok(_)) if owner.is_none() => word.clone(),
                    _ => self.word(word, owner),
                };
                if safe.text != word.text {
                    changes.push((place.clone(), written(&safe, shell)));
                }
                // vLLM takes any number of keys.
                let goes_on = owner.is_some_and(|name: &str| variable_for(name) == "API_KEY");
                owner = owner.filter(|_| goes_on && !word.text.contains('/')).or(owner_in(
                    &word.text,
                    before.is_empty(),
                    &self.holders,
                ));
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
            None => by_name(&word.text, &self.holders),
        };
        let held =
            found.iter().filter_map(|(range, _)| REFERENCE.captures(&word.text[range.clone()]));
        self.holders
            .extend(held.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned())));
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
    let is_powershell_variable = shell == Shell::PowerShell && prefix.starts_with('$');
    if is_name && shell == Shell::Posix || is_powershell_variable {
        return format!("{prefix}{}", shell.word(&word.from(prefix.len())));
    }
    shell.word(word)
}

/// The name in a word whose value follows in the next one: `--api-key`, or at the start of a
/// statement, PowerShell's `$key` and `$env:KEY`.
fn owner_in<'t>(text: &'t str, is_first: bool, holders: &BTreeSet<String>) -> Option<&'t str> {
    let name = text.strip_suffix(['=', ':']).unwrap_or(text);
    let name = match name.strip_prefix('$') {
        Some(variable) if is_first => variable.rsplit(':').next()?,
        _ if name.starts_with('-') => name,
        _ => return None,
    };
    Some(name)
        .filter(|name| !name.contains('=') && (is_secret_name(name) || holders.contains(*name)))
}

fn by_name(text: &str, holders: &BTreeSet<String>) -> Vec<(Range<usize>, String)> {
    let found = NAMED.captures_iter(text).filter_map(|found| {
        let (whole, name) = (found.get(0)?, &found[1]);
        let sign = &text[found.get(1)?.end()..whole.end()];
        let has_value = match sign.chars().next() {
            Some(' ') => name.starts_with('-'),
            // Only a header has one so: `image/secret:latest` and a prompt's `the key: …` do not.
            Some(':') => {
                sign.len() > 1
                    && (name.contains(['-', '_']) || name.eq_ignore_ascii_case("authorization"))
            }
            // In JSON, only a string can be one.
            Some('"' | '\'') => sign.matches(['"', '\'']).count() > 1,
            _ => true,
        };
        let is_whole_word = sign == "=" && !text[..whole.start()].contains([' ', ',', '?', '='])
            || text[..whole.start()] == *"--env=";
        let end = VALUE_END.find_at(text, whole.end()).filter(|_| !is_whole_word);
        let value = whole.end()..end.map_or(text.len(), |end| end.start());
        (has_value && (is_secret_name(name) || sign == "=" && holders.contains(name)))
            .then(|| (value, variable_for(name)))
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
    value.parts().into_iter().any(|(part, is_expansion)| {
        if is_expansion {
            part.starts_with('<') || WITH_DEFAULT.is_match(part)
        } else {
            !REFERENCE.is_match(part)
        }
    })
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    let (is_variable, lower) = (!name.contains(char::is_lowercase), name.to_ascii_lowercase());
    let words = lower.split(['-', '_', '.']).map(|it| it.trim_end_matches(char::is_numeric));
    let words: Vec<_> = words.filter(|it| !it.is_empty()).collect();
    let is_telling = |word: &&str| TELLING_NOUNS.iter().any(|noun| word.ends_with(noun));
    match words[..] {
        _ if flag_meant_by(name).is_some() => true,
        [] | ["pwd"] => false,
        [.., kind, "token" | "key" | "keys" | "credentials"] if HARMLESS_KINDS.contains(&kind) => {
            false
        }
        [.., last] if SECRET_NOUNS.contains(&last) || is_telling(&last) => true,
        _ => {
            is_variable
                && words.iter().any(is_telling)
                && !words.iter().any(|it| ABOUT.contains(it))
        }
    }
}

fn flag_meant_by(name: &str) -> Option<&'static str> {
    let typed = name.strip_prefix('-')?.trim_start_matches('-').replace('_', "-").to_lowercase();
    let is_meant = |&(flag, least): &(&str, usize)| {
        typed.len() >= least && flag.starts_with(&typed)
            || typed.len() < 20 && strsim::osa_distance(&typed, flag) <= flag.len() / 5
    };
    SECRET_FLAGS
        .into_iter()
        .find(is_meant)
        .map(|(flag, _)| flag)
        .or((typed == "hft").then_some("hf-token"))
}

fn variable_for(name: &str) -> String {
    let name = flag_meant_by(name).unwrap_or(name.trim_start_matches('-'));
    name.replace(['-', '.'], "_").to_ascii_uppercase()
}
