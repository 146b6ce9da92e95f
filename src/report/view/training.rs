//! The answer of `train`: the verdict, the settings to paste, and the methods side by side.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CardCount, bars, marked, small_print, title};
use crate::caveat::Caveats;
use crate::report::document::{Block, Cell, Column, Document, Item, Table};
use crate::report::json::SCHEMA;
use crate::report::words::training::headline;
use crate::report::words::{self, parameters};
use crate::report::{Unit, View};
use crate::training::{TrainEstimate, TrainFit, TrainSetup, Trainer, Training};
use crate::units::Bytes;

/// The memory of fine-tuning.
#[derive(Serialize, JsonSchema)]
pub(crate) struct TrainReport<'a> {
    schema: u32,
    /// The verdict, in sentences.
    headline: Vec<String>,
    #[serde(flatten)]
    report: &'a Training,
}

impl View for Training {
    const ROWS: &str = "estimates";

    fn json(&self) -> impl Serialize {
        TrainReport { schema: SCHEMA, headline: headline(self, Unit::default()), report: self }
    }

    fn caveats(&self) -> &Caveats {
        &self.warnings
    }

    fn document(&self, unit: Unit) -> Document {
        let mut document = vec![Block::Headline(headline(self, unit))];
        match self.setups.as_slice() {
            [setup] => document.extend(breakdown(setup, unit).into_iter().chain(settings_to_paste(setup))),
            _ => document.push(Block::Text(
                "For the settings to paste, name your GPU (--gpu rtx3060), or let --gpu auto find it.".into(),
            )),
        }
        if let Some(last) = self.estimates.last() {
            let table = side_by_side(&self.estimates, unit);
            let counts: Vec<_> =
                self.estimates.iter().flat_map(|it| &it.fits).map(card_count).collect();
            let legend =
                CardCount::legend(&counts, self.estimates.iter().any(|it| it.basis.is_guess()));
            document.extend([Block::Heading(conditions(last)), Block::Table(table)]);
            document.push(Block::Note(
                "The parts are never all allocated at once, so the peak is less than their sum."
                    .into(),
            ));
            document.extend(legend);
        }
        match (self.estimates.as_slice(), self.setups.as_slice()) {
            ([_], [_, _, ..]) => {
                document.extend(self.setups.iter().flat_map(|it| breakdown(it, unit)))
            }
            ([estimate], _) => document.extend(savings(&estimate.fits[0], unit)),
            (estimates, [_]) => document.extend(changes_by_method(estimates)),
            _ => {}
        }
        document.push(title(&self.model));
        document.push(small_print(&self.warnings, self.setups.iter().map(|it| &it.machine), unit));
        document
    }
}

fn settings_to_paste(setup: &TrainSetup) -> Document {
    if setup.code.is_empty() {
        return Vec::new();
    }
    let library = match setup.trainer {
        Trainer::Transformers => "transformers' Trainer (--trainer also takes trl and unsloth)",
        other => other.in_words(),
    };
    vec![
        Block::Heading(format!("Settings for {library}")),
        Block::Code("python", setup.code.clone()),
    ]
}

/// The settings that all columns of the table share.
fn conditions(estimate: &TrainEstimate) -> String {
    let settings = &estimate.settings;
    let mut facts = vec![
        format!("With no changes: batch size {} on each GPU", estimate.batch),
        settings.optimizer.to_string(),
        format!("{} attention", settings.attention),
        if settings.checkpointing { "checkpointing" } else { "no checkpointing" }.into(),
    ];
    if settings.fused_loss {
        facts.push("fused loss".into());
    }
    if let (Some(rank), Some(targets)) = (settings.lora_rank, &settings.lora_targets) {
        facts.push(format!("LoRA rank {rank} on {targets}"));
    }
    facts.join(" · ")
}

/// For one rig, a line for each column that does not fit but could.
fn changes_by_method(estimates: &[TrainEstimate]) -> Document {
    let mut items = Vec::new();
    for TrainEstimate { settings, fits, .. } in estimates {
        if fits[0].changes_suffice == Some(true) {
            let flags: Vec<_> = fits[0].changes.iter().map(|change| change.flag.as_str()).collect();
            items.push(Item::new(
                format!("{} at {}", settings.method, settings.context),
                flags.join(" "),
            ));
        }
    }
    if items.is_empty() {
        return Vec::new();
    }
    vec![Block::Heading("The cheapest changes that make each fit".into()), Block::Items(items)]
}

/// The batch size, and its sharding if that is not the one that the verdict is for.
fn largest_batch(fit: &TrainFit) -> Cell {
    match fit.max_batch_sharding {
        _ if fit.max_batch == 0 => "-".into(),
        Some(sharding) if fit.sharding != Some(sharding) => {
            format!("{} ({sharding})", fit.max_batch).into()
        }
        _ => fit.max_batch.to_string().into(),
    }
}

/// A column for each estimate.
fn side_by_side(estimates: &[TrainEstimate], unit: Unit) -> Table {
    let row = |label: &str, cell: &dyn Fn(&TrainEstimate) -> Cell| {
        [label.into()].into_iter().chain(estimates.iter().map(cell)).collect()
    };
    let sizes =
        |label, size: fn(&TrainEstimate) -> Bytes| row(label, &|it| unit.figure(size(it)).into());
    let guessed = |label, size: fn(&TrainEstimate) -> Bytes| {
        row(label, &|it| marked(unit.figure(size(it)), it.basis.is_guess()).into())
    };
    let mut rows = vec![
        row("precision", &|it| it.settings.precision.to_string().into()),
        row("context", &|it| it.settings.context.to_string().into()),
        row("trainable", &|it| parameters(it.trainable_parameters).into()),
        sizes("weights", |it| it.weights_bytes),
        sizes("gradients", |it| it.gradients_bytes),
        sizes("optimizer", |it| it.optimizer_bytes),
        guessed("activations", |it| it.activations_bytes),
        sizes("logits", |it| it.logits_bytes),
        guessed("peak", |it| it.peak_bytes),
        sizes("runtime", |it| it.overhead_bytes),
        guessed("total on one GPU", |it| it.total_bytes),
    ];
    for (at, rig) in estimates[0].fits.iter().enumerate() {
        rows.push(row(&rig.gpu, &|it| card_count(&it.fits[at]).cell()));
        rows.push(row("  largest batch", &|it| largest_batch(&it.fits[at])));
    }
    let methods =
        estimates.iter().map(|estimate| Column::figures(estimate.settings.method.to_string()));
    Table::new([Column::words(unit.symbol())].into_iter().chain(methods).collect(), rows, 1)
}

fn card_count(fit: &TrainFit) -> CardCount {
    CardCount(fit.verdict, fit.cards_needed.filter(|&needed| needed > fit.count))
}

/// Where the memory goes in the run that is advised, or in the smallest one if none fits.
fn breakdown(setup: &TrainSetup, unit: Unit) -> Document {
    let (settings, fit) = (&setup.estimate.settings, &setup.estimate.fits[0]);
    let peak = fit.at_peak;
    let sharding = fit.sharding.map(|sharding| format!(" with {sharding}")).unwrap_or_default();
    let (verdict, why) =
        (words::verdict_on(fit.verdict, &fit.gpu), words::margin(&fit.reason, unit));
    vec![
        Block::Heading(format!(
            "{} at {} {verdict}{sharding}: {why}",
            settings.method, settings.context
        )),
        bars(&fit.devices, unit, |device| {
            vec![
                ("weights", peak.weights_bytes),
                ("gradients", peak.gradients_bytes),
                ("optimizer", peak.optimizer_bytes),
                ("activations", peak.activations_bytes),
                ("logits", peak.logits_bytes),
                ("runtime", device.overhead_bytes),
            ]
        }),
        Block::Note(format!("The peak falls at {}.", peak.moment)),
    ]
}

fn savings(fit: &TrainFit, unit: Unit) -> Document {
    let changes = fit
        .changes
        .iter()
        .map(|it| Item::new(&it.flag, format!("saves {}", unit.size(it.saves_bytes))));
    match fit.changes_suffice {
        Some(true) => vec![
            Block::Heading("The cheapest changes that make it fit".into()),
            Block::Items(changes.collect()),
        ],
        Some(false) => vec![Block::Text(
            "None of the usual savings makes it fit; it takes more GPU memory or a shorter context.".into(),
        )],
        None => Vec::new(),
    }
}
