//! What a table of format 2 says of one quantization on one rig, and when that is out of date.

use std::fmt;

use crate::limits;
use crate::placement::Verdict;
use crate::planner::Finding;
use crate::report::Unit;
use crate::report::view::ASSUMED;
use crate::text::{Pattern, pattern};
use crate::units::Tokens;

/// A shorter context than this is of too little use to be shown, unless the table asks for one.
/// Stored tables are judged by it, so it must not follow the planner's policy.
const SHORTEST_SHOWN: Tokens = Tokens::new(4096);
/// A few MiB of weights are thousands of tokens on a GPU that is nearly full, so a context or an
/// offload may drift further than a size.
const TOLERANCE: f64 = 0.1;

/// Users store these words, so they are part of the format.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum RigCell {
    /// The longest context that fits with headroom.
    UpTo(Tokens),
    /// No context is too long, or the model has none.
    Fits,
    Tight,
    /// The rig does not hold it. More cards do, or this much RAM beside it, in the table's unit.
    Takes {
        cards: Option<usize>,
        ram: Option<String>,
    },
}

impl RigCell {
    /// `finding` is at the table's shortest context.
    pub(super) fn of(finding: &Finding, unit: Unit) -> Self {
        let (context, verdict) = (finding.setup.context, finding.verdict());
        // What an engine refuses at one context, it does not run at a longer one.
        let is_true =
            |it: &Tokens| verdict == Verdict::Fits || (SHORTEST_SHOWN..context).contains(it);
        match (finding.longest_context.filter(is_true), verdict) {
            (Some(longest), _) if longest.get() < limits::CONTEXT => {
                // It fits at the table's own context, whatever the rounding.
                let known = if verdict == Verdict::Fits { context } else { SHORTEST_SHOWN };
                Self::UpTo(longest.in_whole_k().max(known))
            }
            (_, Verdict::Fits) => Self::Fits,
            (_, Verdict::Tight) => Self::Tight,
            (_, Verdict::Offload | Verdict::No) => Self::Takes {
                cards: finding.more_cards_needed(),
                ram: (verdict == Verdict::Offload).then(|| unit.size(finding.outcome.ram())),
            },
        }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        static TAKES: Pattern = pattern!(r"^(?:(\d+) cards)?(?: or )?(?:([\d.,]+ \w+) RAM)?$");
        Some(match text.trim_start_matches(ASSUMED) {
            "" => return None,
            "fits" => Self::Fits,
            "tight" => Self::Tight,
            "no" => Self::Takes { cards: None, ram: None },
            text => match TAKES.captures(text) {
                Some(parts) => Self::Takes {
                    cards: parts.get(1).map(|it| it.as_str().parse()).transpose().ok()?,
                    ram: parts.get(2).map(|it| it.as_str().into()),
                },
                None => Self::UpTo(text.parse().ok()?),
            },
        })
    }

    /// Whether this stored cell still says what `fresh` does. A context that is a little longer
    /// than the fresh one is true only if the rig `holds` it, with or without headroom.
    pub(super) fn agrees_with(&self, fresh: &Self, holds: impl FnOnce(Tokens) -> bool) -> bool {
        let is_near = |stored: f64, fresh: f64, step: f64| {
            (stored - fresh).abs() <= step.max(TOLERANCE * fresh)
        };
        let size = |text: &str| text.replace(',', "").parse::<crate::units::Bytes>().ok();
        match (self, fresh) {
            (&Self::UpTo(stored), &Self::UpTo(fresh)) => {
                let rounding = if fresh < SHORTEST_SHOWN { 0.0 } else { 1024.0 };
                is_near(stored.get() as f64, fresh.get() as f64, rounding)
                    && (stored <= fresh || holds(stored))
            }
            (
                Self::Takes { cards, ram: Some(stored) },
                Self::Takes { cards: needed, ram: Some(fresh) },
            ) => {
                let sizes = size(stored).zip(size(fresh));
                cards == needed && sizes.is_some_and(|(a, b)| is_near(a.as_f64(), b.as_f64(), 0.0))
            }
            _ => self == fresh,
        }
    }
}

impl fmt::Display for RigCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UpTo(context) => context.fmt(f),
            Self::Fits => f.write_str("fits"),
            Self::Tight => f.write_str("tight"),
            Self::Takes { cards: None, ram: None } => f.write_str("no"),
            Self::Takes { cards: Some(cards), ram: None } => write!(f, "{cards} cards"),
            Self::Takes { cards: None, ram: Some(ram) } => write!(f, "{ram} RAM"),
            Self::Takes { cards: Some(cards), ram: Some(ram) } => {
                write!(f, "{cards} cards or {ram} RAM")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees(stored: &str, fresh: &str, holds: bool) -> bool {
        let [stored, fresh] = [stored, fresh].map(|it| RigCell::parse(it).unwrap());
        stored.agrees_with(&fresh, |_| holds)
    }

    #[test]
    fn a_cell_is_read_back_as_it_was_written() {
        for text in [
            "40K", "512", "1M", "fits", "tight", "no", "2 cards", "1,024 MiB RAM",
            "3 cards or 20.9 GiB RAM",
        ] {
            assert_eq!(RigCell::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_context_may_drift_but_one_that_does_not_run_is_never_true() {
        assert!(agrees("38K", "40K", false) && agrees("~42K", "40K", true));
        assert!(
            !agrees("42K", "40K", false)
                && !agrees("48K", "40K", true)
                && !agrees("32K", "40K", true)
        );
        assert!(agrees("2 cards or 20.0 GiB RAM", "2 cards or 20.9 GiB RAM", false));
        assert!(!agrees("2 cards or 20.9 GiB RAM", "3 cards or 20.9 GiB RAM", true));
        assert!(!agrees("8K", "tight", true) && !agrees("2 cards", "no", true));
    }
}
