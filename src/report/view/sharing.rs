//! GPUs that several servers share: a bar for each, divided by server, and the plan of `--together`.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ASSUMED_LEGEND, labelled_bars, marked, or_dash, quality_cell, small_print, ways};
use crate::advice::together::{Member, Together};
use crate::engine::Engine;
use crate::placement::{Machine, Verdict};
use crate::planner::sharing::Tenant;
use crate::report::document::{Block, Column, Document, Item, Table};
use crate::report::{Unit, words};
use crate::units::{Bytes, Tokens};

/// One GPU, and what each server takes of it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct SharedGpu {
    /// The GPU's name.
    gpu: String,
    capacity_bytes: Bytes,
    /// What other programs hold.
    reserved_bytes: Bytes,
    /// Those that use it, in the order in which they start.
    servers: Vec<ServerShare>,
    /// What they take together.
    total_bytes: Bytes,
}

#[derive(Serialize, JsonSchema)]
struct ServerShare {
    name: String,
    /// With its whole KV pool. For a server that does not start, this is what it asks for.
    bytes: Bytes,
}

/// The models on one rig at once.
#[derive(Serialize, JsonSchema)]
pub(crate) struct TogetherReport {
    /// `fits`, `tight` or `no`. Nothing is offloaded.
    verdict: Verdict,
    /// One for each model, in order, to start one after another. There are none under `no`.
    commands: Vec<String>,
    /// One for each model. Under `no`, it is the smallest set-up that was tried.
    servers: Vec<PlannedServer>,
    /// Each GPU of the rig. There are none under `no`.
    gpus: Vec<SharedGpu>,
}

#[derive(Serialize, JsonSchema)]
struct PlannedServer {
    /// The model's id.
    model: String,
    engine: Engine,
    quant: String,
    context: Tokens,
    kv_type: String,
    /// The value of its engine's flag for a share of the memory; `null` if it needs none.
    share: Option<f64>,
    /// What it takes of all of its GPUs.
    total_bytes: Bytes,
    /// Sentences that go with its command.
    notes: Vec<String>,
}

pub(super) fn shared_gpus<'t>(
    machine: &Machine,
    tenants: impl Iterator<Item = (&'t str, &'t Tenant)>,
) -> Vec<SharedGpu> {
    let each = machine.budgets.iter().filter(|it| !it.gpu.is_cpu());
    let mut gpus: Vec<_> = each
        .map(|it| SharedGpu {
            gpu: it.gpu.name.clone(),
            capacity_bytes: it.gpu.capacity,
            reserved_bytes: it.reserved,
            servers: Vec::new(),
            total_bytes: Bytes::ZERO,
        })
        .collect();
    for (name, tenant) in tenants {
        for (number, bytes) in tenant.takes() {
            if let Some(gpu) = gpus.get_mut(number) {
                gpu.servers.push(ServerShare { name: name.into(), bytes });
                gpu.total_bytes += bytes;
            }
        }
    }
    gpus
}

pub(super) fn bars(gpus: &[SharedGpu], unit: Unit) -> Block {
    let parts = |it: &SharedGpu| {
        let reserved =
            (it.reserved_bytes > Bytes::ZERO).then(|| ("reserved".to_owned(), it.reserved_bytes));
        it.servers.iter().map(|it| (it.name.clone(), it.bytes)).chain(reserved).collect()
    };
    // Commands and deployment files count GPUs from 0.
    labelled_bars(
        gpus.iter().map(|it| (it.gpu.as_str(), it.capacity_bytes, parts(it))),
        ("GPU", 0),
        unit,
    )
}

fn total(member: &Member) -> Bytes {
    // An engine that would offload or refuse has not placed all that the model needs.
    if member.finding.verdict().is_held() {
        member.tenant.takes().map(|(_, it)| it).sum()
    } else {
        member.finding.total()
    }
}

impl Together {
    fn gpus(&self) -> Vec<SharedGpu> {
        let names: Vec<_> = self.members.iter().map(|it| words::model(&it.model)).collect();
        let tenants = names.iter().zip(&self.members).map(|(name, it)| (name.as_str(), &it.tenant));
        if self.verdict == Verdict::No { Vec::new() } else { shared_gpus(&self.machine, tenants) }
    }

    pub(crate) fn report(&self) -> TogetherReport {
        let server = |it: &Member| PlannedServer {
            model: it.model.id.clone(),
            engine: it.finding.setup.engine,
            quant: it.finding.setup.quant.to_string(),
            context: it.finding.setup.context,
            kv_type: it.finding.profile.cache_name.clone(),
            share: it.share,
            total_bytes: total(it),
            notes: words::notes(&it.finding.outcome.notes),
        };
        TogetherReport {
            verdict: self.verdict,
            commands: self.members.iter().filter_map(|it| it.command.clone()).collect(),
            servers: self.members.iter().map(server).collect(),
            gpus: self.gpus(),
        }
    }

    pub(crate) fn headline(&self, unit: Unit) -> Vec<String> {
        let (rig, count) = (words::rig(&self.machine.rig), self.members.len());
        let all = if count == 2 { "Both models".into() } else { format!("All {count} models") };
        let mut sentences = vec![match self.verdict {
            Verdict::Fits => format!("{all} fit {rig} together."),
            Verdict::Tight => format!("{all} fit {rig} together, with little memory to spare."),
            _ => format!("The {count} models do not fit {rig} together."),
        }];
        if self.verdict != Verdict::No {
            sentences.extend(self.members.iter().filter_map(|it| {
                let loss = Some(words::loss(&it.finding)).filter(|it| !it.is_empty())?;
                Some(format!("{} runs{loss}.", words::model(&it.model)))
            }));
        } else if let Some(it) = self.members.iter().find(|it| !it.finding.verdict().is_held()) {
            let (model, work, why) = (
                words::model(&it.model),
                words::work(&it.finding),
                words::reasons(&it.finding.outcome, unit),
            );
            sentences.push(format!("The GPUs do not hold {model}, {work}, even alone: {why}."));
        } else {
            let (need, free) =
                (unit.size(self.members.iter().map(total).sum()), unit.size(self.machine.free()));
            sentences.push(format!(
                "They need at least {need} before their engines' margins, and it has {free}."
            ));
        }
        sentences
    }

    pub(super) fn document(&self, unit: Unit) -> Document {
        let is_guess = |it: &Member| it.finding.basis().is_guess();
        let row = |it: &Member| {
            let setup = &it.finding.setup;
            vec![
                words::model(&it.model).into(),
                setup.engine.to_string().into(),
                setup.quant.to_string().into(),
                quality_cell(it.finding.quality),
                setup.context.to_string().into(),
                marked(unit.figure(total(it)), is_guess(it)).into(),
                or_dash(it.share.map(|it| format!("{it:.2}"))),
            ]
        };
        let named = ["model", "engine", "quant", "quality"].map(Column::words);
        let columns = named
            .into_iter()
            .chain(["context", unit.symbol(), "share"].map(Column::figures))
            .collect();
        let mut legend =
            Vec::from_iter(self.members.iter().any(is_guess).then_some(ASSUMED_LEGEND));
        legend.extend(
            self.members
                .iter()
                .any(|it| it.share.is_some())
                .then_some("A size with a share has the whole KV pool in it."),
        );
        let mut document = vec![
            Block::Headline(self.headline(unit)),
            Block::Table(Table::new(columns, self.members.iter().map(row).collect(), 1)),
            Block::Note(legend.join(" ")),
        ];
        if self.verdict != Verdict::No {
            document.extend([
                bars(&self.gpus(), unit),
                Block::Heading(format!("To start them, {IN_ORDER}")),
            ]);
        }
        for Member { model, finding, command, .. } in
            self.members.iter().filter(|it| it.command.is_some())
        {
            let item = Item::new(words::model(model), words::sentence(&words::work(finding)));
            document.push(Block::Items(vec![Item { command: command.clone(), ..item }]));
            document.extend(ways::notes(&finding.outcome.notes, unit));
        }
        document.push(small_print(&self.caveats, [&*self.machine].into_iter(), unit));
        document
    }
}

/// An engine sizes its pool by the memory that is free, which a neighbour that is loading changes.
pub(super) const IN_ORDER: &str = "each once the one before it is ready";
