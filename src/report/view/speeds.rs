//! The columns of speed in a table whose rows are set-ups, and their legend.

use super::{marked, or_dash};
use crate::advice::unused_options::why_no_figure;
use crate::placement::Verdict;
use crate::planner::Finding;
use crate::report::document::{Cell, Column};
use crate::report::words;
use crate::units::Tokens;

/// Those that any of the rows has a figure for.
pub(super) struct SpeedColumns<'a> {
    rows: Vec<&'a Finding>,
    /// The context gets a column if the rows do not share one, unless the table has it already.
    has_context: bool,
    has_wait: bool,
    has_load: bool,
    has_cost: bool,
    /// One that has no figure for what each user gets.
    lacking: Option<&'a Finding>,
}

impl<'a> SpeedColumns<'a> {
    pub(super) fn of(rows: impl Iterator<Item = &'a Finding>) -> Self {
        let all: Vec<_> = rows.filter(|it| it.generates_text).collect();
        let lacking = all.iter().copied().find(|it| it.speed_each().is_none());
        let rows: Vec<_> = all.into_iter().filter(|it| it.outcome.speed.is_some()).collect();
        let has_load = rows.iter().any(|it| it.load().is_some());
        Self {
            has_context: rows.iter().any(|it| it.setup.context != rows[0].setup.context),
            // Under load, the wait on an idle server would be taken for the wait that users see.
            has_wait: !has_load && rows.iter().any(|it| it.outcome.prompt_speed().is_some()),
            has_load,
            lacking,
            has_cost: rows.iter().any(|it| it.cost_per_million_tokens().is_some()),
            rows,
        }
    }

    pub(super) fn with_context(self) -> Self {
        Self { has_context: true, ..self }
    }

    fn shown<T>(&self, [context, speed, wait, each, all, cost]: [T; 6]) -> Vec<T> {
        let all = [
            (self.has_context, context),
            (!self.has_load && !self.rows.is_empty(), speed),
            (self.has_wait, wait),
            (self.has_load, each),
            (self.has_load, all),
            (self.has_cost, cost),
        ];
        all.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    pub(super) fn columns(&self) -> Vec<Column> {
        self.shown(["context", "tokens/s", "wait", "each", "total", "cost"].map(Column::figures))
    }

    pub(super) fn cells(&self, it: &Finding) -> Vec<Cell> {
        let cells = [
            it.has_context().then(|| it.setup.context.to_string()),
            words::speed(&it.outcome),
            words::wait(&it.outcome),
            it.load().map(|load| words::rate(load.each())),
            it.load().map(|load| words::rate(load.per_second)),
            it.cost_per_million_tokens().map(words::money),
        ];
        self.shown(cells.map(or_dash))
    }

    /// It does not repeat what a headline has said to be untested of `told`.
    pub(super) fn legend(&self, told: Option<&Finding>) -> Vec<String> {
        let lacking = self.lacking.map(|it| {
            let figure = if it.outcome.speed.is_some() { "load" } else { "speed" };
            format!("No {figure} is given where {}.", why_no_figure(it))
        });
        let Some(first) = self.rows.first() else { return Vec::from_iter(lacking) };
        let mut legend = Vec::new();
        if self.has_load {
            let loads = || self.rows.iter().filter_map(|it| it.load());
            let common =
                loads().next().filter(|first| loads().all(|it| it.exchange == first.exchange));
            let requests = common.map_or("requests that fill the context".into(), words::requests);
            legend.push(format!("each, total: tokens/s under load, with {requests}."));
            legend.extend(self.has_cost.then(|| "cost: of a million generated tokens.".into()));
        } else {
            let context =
                if self.has_context { "that".into() } else { first.setup.context.to_string() };
            let alone = if first.setup.users > 1 { " for one user alone," } else { "" };
            legend.push(format!("tokens/s:{alone} with {context} context full."));
            legend.extend(
                waits_for(self.rows.iter().copied())
                    .map(|it| format!("wait: for {it}, with none of it cached.")),
            );
        }
        legend.extend(lacking);
        let said = words::untested(told.into_iter());
        legend.extend(
            words::untested(self.rows.iter().copied()).filter(|it| Some(it) != said.as_ref()),
        );
        legend
    }
}

/// The prompt that these findings' waits are for, if any has one.
fn waits_for<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<String> {
    let mut lengths = findings.filter_map(|it| Some(it.outcome.prompt_speed()?.exchange.prompt));
    let first = lengths.next()?;
    let is_common = lengths.all(|it| it == first);
    Some(if is_common {
        words::a_prompt(first)
    } else {
        "a prompt that nearly fills the context".into()
    })
}

/// The cells of a table that has a column for each rig, and a set-up in each cell.
pub(super) struct SetupCells<'a> {
    all: Vec<&'a Finding>,
    /// The one that most of them have, which no cell repeats.
    context: Option<Tokens>,
}

impl<'a> SetupCells<'a> {
    pub(super) fn of(all: impl Iterator<Item = &'a Finding>) -> Self {
        let all: Vec<_> = all.collect();
        let contexts = || all.iter().filter(|it| it.has_context()).map(|it| it.setup.context);
        let context =
            contexts().max_by_key(|&own| (contexts().filter(|&it| it == own).count(), own));
        Self { all, context }
    }

    /// `Q4_K_M 8K` and `offload 35/s, 12 s`. Where all of the set-ups run, `fits` goes without saying.
    pub(super) fn cell(&self, it: &Finding, mark: &str, says_fits: bool) -> Cell {
        let context =
            Some(it.setup.context).filter(|&own| it.has_context() && Some(own) != self.context);
        let text = format!(
            "{}{mark}{}",
            it.setup.quant,
            context.map(|it| format!(" {it}")).unwrap_or_default()
        );
        let figures = match it.load() {
            Some(load) => {
                let cost = it
                    .cost_per_million_tokens()
                    .map(|cost| format!(", cost {}", words::money(cost)));
                format!("{} each{}", words::rate(load.each()), cost.unwrap_or_default())
            }
            None => match (words::speed(&it.outcome), words::wait(&it.outcome)) {
                (Some(speed), Some(wait)) => format!("{speed}/s, {wait}"),
                (speed, _) => speed.unwrap_or_default(),
            },
        };
        let verdict = it.verdict();
        let is_implied = verdict == Verdict::Fits && !says_fits && !figures.is_empty();
        let words =
            if is_implied { figures } else { format!("{verdict} {figures}").trim_end().into() };
        Cell { text: marked(text, it.basis().is_guess()), ..Cell::of_verdict(verdict, words) }
    }

    pub(super) fn legend(&self) -> Vec<String> {
        let all = || self.all.iter().copied();
        let figures = match waits_for(all()) {
            _ if all().any(|it| it.cost_per_million_tokens().is_some()) => {
                "each user's tokens a second under load, and the cost of a million".into()
            }
            _ if all().any(|it| it.load().is_some()) => {
                "each user's tokens a second under load".into()
            }
            Some(prompt) => {
                format!("tokens a second with the context full, and the wait for {prompt}")
            }
            None => "tokens a second with the context full".into(),
        };
        let sentences = [
            self.context.map(|it| format!("The context is {it} unless a cell says otherwise.")),
            all()
                .any(|it| it.outcome.speed.is_some())
                .then(|| format!("The figures are {figures}.")),
            words::untested(all()),
        ];
        sentences.into_iter().flatten().collect()
    }
}
