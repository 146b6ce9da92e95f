//! Where the chart's lines and labels go: memory against context, both on logarithmic axes.

use crate::advice::TableCell;
use crate::planner::Finding;
use crate::report::Unit;
use crate::text;
use crate::units::Tokens;

/// The plot's edges inside a `viewBox` of 600 by 400.
const LEFT: f64 = 66.0;
const RIGHT: f64 = 490.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 350.0;
const LABEL_HEIGHT: f64 = 17.0;
/// Keeps the highest and lowest figures off the edges.
const MARGIN: f64 = 1.15;

pub(super) struct Chart {
    pub unit: &'static str,
    pub lines: Vec<Line>,
    pub capacities: Vec<Mark>,
    pub context_ticks: Vec<Mark>,
    pub memory_ticks: Vec<Mark>,
}

pub(super) struct Line {
    pub is_chosen: bool,
    pub points: Vec<Point>,
    pub label: Mark,
}

pub(super) struct Point {
    pub x: f64,
    pub y: f64,
    pub title: String,
}

/// A label at a place along one axis.
pub(super) struct Mark {
    pub at: f64,
    pub text: String,
}

/// Maps values between two ends to pixels between two others.
struct Axis {
    values: (f64, f64),
    pixels: (f64, f64),
}

impl Axis {
    fn spanning(values: impl Iterator<Item = f64> + Clone, pixels: (f64, f64)) -> Self {
        let low = values.clone().fold(f64::MAX, f64::min).max(f64::MIN_POSITIVE);
        Self { values: (low / MARGIN, values.fold(low, f64::max) * MARGIN), pixels }
    }

    fn place(&self, value: f64) -> f64 {
        let share =
            (value.max(self.values.0) / self.values.0).ln() / (self.values.1 / self.values.0).ln();
        (self.pixels.0 + share * (self.pixels.1 - self.pixels.0)).round()
    }

    /// Ones, twos and fives, thinned until their labels stand clear of each other.
    fn round_values(&self) -> Vec<f64> {
        let all = (-2..20).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
        let inside: Vec<_> =
            all.filter(|value| (self.values.0..=self.values.1).contains(value)).collect();
        inside.iter().copied().step_by(inside.len() / 10 + 1).collect()
    }
}

impl Chart {
    pub(super) fn of(rows: &[&[TableCell]], unit: Unit, chosen: usize) -> Option<Self> {
        let first_row = rows.first()?;
        let rigs = &first_row.first()?.0;
        let totals = rows.iter().copied().flatten().map(|cell| unit.of(cell.first().total()));
        let free = |it: &Finding| unit.of(it.setup.machine.free());
        let memory = Axis::spanning(totals.chain(rigs.iter().map(free)), (BOTTOM, TOP));
        let contexts = first_row.iter().map(|cell| cell.first().setup.context);
        let context = Axis::spanning(contexts.clone().map(|it| it.get() as f64), (LEFT, RIGHT));
        let x = |tokens: Tokens| context.place(tokens.get() as f64);

        let line = |(index, row): (usize, &&[TableCell])| {
            let points = row.iter().map(TableCell::first).map(|it @ Finding { setup, .. }| Point {
                x: x(setup.context),
                y: memory.place(unit.of(it.total())),
                title: format!("{} at {}: {}", setup.quant, setup.context, unit.size(it.total())),
            });
            let mut points: Vec<_> = points.collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            let label = Mark {
                at: points.last().map_or(TOP, |point| point.y),
                text: row[0].first().setup.quant.to_string(),
            };
            Line { is_chosen: index == chosen, points, label }
        };
        let mut lines: Vec<_> = rows.iter().enumerate().map(line).collect();
        spread_out(lines.iter_mut().map(|line| &mut line.label).collect());

        let tick = |value: f64| {
            if value < 1.0 { format!("{value:.2}") } else { text::grouped(value.round() as u64) }
        };
        let mark = |value, text| Mark { at: memory.place(value), text };
        Some(Self {
            unit: unit.symbol(),
            lines,
            capacities: rigs.iter().map(|it| mark(free(it), it.setup.machine.rig.name())).collect(),
            context_ticks: contexts.map(|it| Mark { at: x(it), text: it.to_string() }).collect(),
            memory_ticks: memory.round_values().into_iter().map(|it| mark(it, tick(it))).collect(),
        })
    }
}

/// Moves labels apart, keeping their order and keeping them inside the plot.
fn spread_out(mut labels: Vec<&mut Mark>) {
    labels.sort_by(|a, b| a.at.total_cmp(&b.at));
    let step = LABEL_HEIGHT.min((BOTTOM - TOP) / labels.len() as f64);
    let (mut free_from, count) = (TOP, labels.len());
    for (index, label) in labels.into_iter().enumerate() {
        label.at = label.at.max(free_from).min(BOTTOM - step * (count - 1 - index) as f64).round();
        free_from = label.at + step;
    }
}
