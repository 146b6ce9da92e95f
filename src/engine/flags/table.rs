//! The table in each engine's `flags.txt`.
//!
//! Its first line lists the releases that it knows, the current one last. Each further line is a
//! flag, in five columns. `scripts/engines/update` writes the first four from the engine's parser:
//!
//! 1. The spellings. `!` marks one that turns a switch off, and `$` an environment variable.
//! 2. The value, as `value.rs` reads it. It is empty for a switch.
//! 3. The programs that have it, unless all do.
//! 4. The first and the last release that have it, unless all do; `gone` if none does.
//! 5. Its [`Role`], which is our own judgement. After a `;` may follow `needs FLAG`, `open with
//!    FLAG` (which adds to its choices), or for a removed flag `=> WORDS`: what took its place, with
//!    `{}` for its value, `{FLAG}` for another's, and `!FLAG` for one that goes with it. Of
//!    several with `or` between, the first counts whose `!FLAG` is in the command.

use std::ops::Range;

use super::value::Value;
use crate::engine::Engine;

/// How an engine's parser splits its words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::engine) enum Syntax {
    /// Python's: `--flag=value`, and any beginning of a flag that only one flag has.
    Argparse,
    /// vLLM's adds underscores for dashes, `--flag.key value` for JSON, and `-O3`.
    FlexibleArgparse,
    /// Whole names only, no `=`, and the next word is the value, whatever it is.
    LlamaCpp,
    /// Go's: whole names, and `--flag=value`.
    Cobra,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub(in crate::engine) engine: Engine,
    pub(in crate::engine) syntax: Syntax,
    pub(in crate::engine) releases: Vec<&'static str>,
    pub(in crate::engine) flags: Vec<Flag>,
}

/// What a flag means for the figures.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Role {
    /// It names the weights.
    Model,
    /// It sets up speculative decoding, which a correction leaves as it is.
    Draft,
    /// The engine's `parse` module reads it.
    Read,
    /// It bears on memory in a way that is not modelled. What is sized instead may follow a colon.
    Unmodelled,
    Harmless,
    /// The program prints something, and starts no model.
    Exits,
}

#[derive(Debug)]
pub(in crate::engine) struct Flag {
    pub names: Vec<&'static str>,
    pub negations: Vec<&'static str>,
    pub variables: Vec<&'static str>,
    pub value: Value,
    pub programs: Vec<&'static str>,
    /// Indices into the table's releases.
    pub releases: Range<usize>,
    pub role: Role,
    pub sized_instead: Option<&'static str>,
    pub needs: Option<&'static str>,
    pub opened_by: Option<&'static str>,
    pub replacement: &'static str,
}

impl Table {
    pub(in crate::engine) fn new(engine: Engine, syntax: Syntax, text: &'static str) -> Self {
        let mut lines = text.lines();
        let releases: Vec<_> = lines.next().unwrap_or_default().split(' ').skip(1).collect();
        let flag =
            |line| Flag::of_line(line, &releases).unwrap_or_else(|| panic!("judge `{line}`"));
        Self { engine, syntax, flags: lines.map(flag).collect(), releases }
    }

    pub(in crate::engine) fn bears_on_memory(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.is_called(name) && flag.role != Role::Harmless)
    }

    pub(super) fn current_release(&self) -> usize {
        self.releases.len() - 1
    }

    /// The index of a release such as `0.19.1`, if its flags are known.
    pub(super) fn release(&self, version: &str) -> Option<usize> {
        let version = version.trim().trim_start_matches(['v', 'b']);
        let is_meant = |release: &&str| {
            version.strip_prefix(release).is_some_and(|rest| !rest.starts_with(char::is_numeric))
        };
        self.releases.iter().position(is_meant)
    }
}

impl Flag {
    fn of_line(line: &'static str, releases: &[&str]) -> Option<Self> {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let [spellings, value, programs, span, judgement] = cells[..] else { return None };
        let marked = |mark| spellings.split(' ').filter_map(|it| it.strip_prefix(mark)).collect();
        let index = |release| releases.iter().position(|known| *known == release);
        let (role, more) = judgement.split_once("; ").unwrap_or((judgement, ""));
        let (role, sized_instead) =
            role.split_once(": ").map_or((role, None), |it| (it.0, Some(it.1)));
        Some(Self {
            names: spellings.split(' ').filter(|it| it.starts_with('-')).collect(),
            negations: marked('!'),
            variables: marked('$'),
            value: Value::of_cell(value)?,
            programs: programs.split_whitespace().collect(),
            releases: match span.split_once(' ') {
                Some((first, last)) => index(first)?..index(last)? + 1,
                None if span.is_empty() => 0..releases.len(),
                None => 0..0,
            },
            role: role.parse().ok()?,
            sized_instead,
            needs: more.strip_prefix("needs "),
            opened_by: more.strip_prefix("open with "),
            replacement: more.strip_prefix("=> ").unwrap_or_default(),
        })
    }

    /// Each of its names, with false beside those that turn it off.
    pub(super) fn spellings(&self) -> impl Iterator<Item = (&'static str, bool)> {
        let off = self.negations.iter().map(|&name| (name, false));
        self.names.iter().map(|&name| (name, true)).chain(off)
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        self.names.contains(&name) || self.variables.contains(&name)
    }
}
