//! A list of context lengths, in which a comma may also group a number's digits.

use std::str::FromStr;

use crate::caveat::Caveat;
use crate::units::Tokens;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Context {
    Tokens(Tokens),
    /// The model's limit.
    Max,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ContextList {
    pub contexts: Vec<Context>,
    /// They say how each comma that could mean either thing was read.
    pub warnings: Vec<Caveat>,
}

impl FromStr for Context {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("max") {
            Ok(Self::Max)
        } else {
            text.parse().map(Self::Tokens)
        }
    }
}

/// Commas group digits where that gives a multiple of 1,000 or 1,024, so `32,768` is one context
/// and `256,512` two. A comma before a space always separates.
impl FromStr for ContextList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut list = Self::default();
        let items: Vec<_> = text.split(',').collect();
        let mut rest = &items[..];
        while let [first, later @ ..] = rest {
            let groups = digit_groups(rest);
            let number =
                (2..=groups).rev().find_map(|count| Some((count, grouped(&rest[..count])?)));
            if let Some((count, tokens)) = number {
                list.warn(&rest[..count], true);
                list.contexts.push(Context::Tokens(tokens));
                rest = &rest[count..];
                continue;
            }
            let is_power_of_two = |item: &str| item.trim().parse().is_ok_and(u64::is_power_of_two);
            if groups > 1 && !(is_power_of_two(first) && is_power_of_two(later[0])) {
                list.warn(&rest[..2], false);
            }
            list.contexts.push(first.parse()?);
            rest = later;
        }
        Ok(list)
    }
}

impl ContextList {
    fn warn(&mut self, groups: &[&str], is_one_number: bool) {
        let typed = groups.join(",").trim().to_owned();
        self.warnings.push(Caveat::DigitGrouping { typed, is_one_number });
    }
}

/// How many of the first items look like the groups of one number.
fn digit_groups(items: &[&str]) -> usize {
    /// No context has more groups, since the longest has ten digits.
    const MOST: usize = 4;
    let is_digits = |item: &str| item.bytes().all(|byte| byte.is_ascii_digit());
    let first = items[0].trim_start();
    if !(1..=3).contains(&first.len()) || !is_digits(first) {
        return 0;
    }
    let is_group = |item: &&&str| item.trim_end().len() == 3 && is_digits(item.trim_end());
    1 + items[1..].iter().take(MOST - 1).take_while(is_group).count()
}

/// The number that the groups spell, if it is the likelier reading.
fn grouped(groups: &[&str]) -> Option<Tokens> {
    let tokens: Tokens = groups.concat().parse().ok()?;
    let is_round = tokens.get().is_multiple_of(1000) || tokens.get().is_multiple_of(1024);
    // Nobody starts an item of a list with a zero.
    (is_round || groups[groups.len() - 1].starts_with('0')).then_some(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_group_digits_only_where_that_gives_a_round_number() {
        for (typed, meant, warnings) in [
            ("32,768", &[32_768][..], 1),
            ("128,000", &[128_000], 1),
            ("1,048,576", &[1_048_576], 1),
            ("131,071", &[131_071], 1),
            ("32,768,131,072", &[32_768, 131_072], 2),
            ("4k, 8,192", &[4096, 8192], 1),
            ("256,512", &[256, 512], 0),
            ("128,256", &[128, 256], 0),
            ("32, 768", &[32, 768], 0),
            ("4096,512", &[4096, 512], 0),
            ("32,767", &[32, 767], 1),
        ] {
            let list: ContextList = typed.parse().unwrap();
            let meant: Vec<_> = meant.iter().map(|&it| Context::Tokens(Tokens::new(it))).collect();
            assert_eq!((list.contexts, list.warnings.len()), (meant, warnings), "{typed}");
        }
    }
}
