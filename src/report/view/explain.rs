//! `explain`'s answer: whether the servers start, the nearest way in which they do, and where the
//! memory goes.

use schemars::JsonSchema;
use serde::Serialize;

use super::sharing::{self, IN_ORDER, SharedGpu};
use super::{fit, marked, small_print, title, ways};
use crate::advice::TableCell;
use crate::caveat::Caveats;
use crate::deployment::FlagChange;
use crate::explain::{Corrected, Explained, Explanation, Remedy, RigExplanation};
use crate::model::Summary;
use crate::placement::Verdict;
use crate::planner::sharing::Tenant;
use crate::planner::{Finding, Trial};
use crate::report::document::{Block, Document, Item};
use crate::report::json::{Estimate, Report};
use crate::report::words::explain::{change, failure, headline};
use crate::report::{Row, Unit, View, csv, words};
use crate::units::{Bytes, Tokens};

/// The report for a command or a deployment as it is written, and what to do if it does not start.
/// Its `model` and `estimates` are those of the first server.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ExplainReport {
    #[serde(flatten)]
    report: Report,
    /// Whether every server starts, with room for its context, on every rig.
    starts: bool,
    /// False if something that decides this could not be judged. A warning says what.
    certain: bool,
    /// The `command` of the nearest correction on the first rig where a server does not start.
    corrected_command: Option<String>,
    /// One for each rig, in order.
    rigs: Vec<OnRig>,
    /// In the order in which they start.
    servers: Vec<ServerReport>,
}

/// One server as it is written, beside those that start before it.
#[derive(Serialize, JsonSchema)]
struct ServerReport {
    /// Its service's, its workload's or its container's name, or else its model's.
    name: String,
    /// The file that its command is in, unless the text was pasted.
    file: Option<String>,
    /// Its command's line; `null` for a single pasted command.
    line: Option<usize>,
    /// Whether it starts on every rig.
    starts: bool,
    model: Summary,
    /// What the servers before it hold is in each GPU's `reserved_bytes`.
    estimates: Vec<Estimate>,
}

#[derive(Serialize, JsonSchema)]
struct OnRig {
    /// The canonical name of the GPUs that the only command can see, or else of the whole rig.
    gpu: String,
    starts: bool,
    /// Ways in which all start there if they do not as written, the nearest first.
    corrections: Vec<CorrectedCommand>,
    /// Each GPU of the whole rig, divided by server.
    gpus: Vec<SharedGpu>,
}

/// A way in which all of the servers start.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Correction")]
struct CorrectedCommand {
    /// All of their commands on one line. It has the flags of a `--config` written out, and a
    /// container of a file as a `docker run` with only what bears on the answer.
    command: String,
    /// How it differs from what was written. These are the flags to blame.
    changes: Vec<Change>,
    /// Whether the changes are to be made in YAML, and not by running `command`.
    in_yaml: bool,
    /// The worst among the servers.
    verdict: Verdict,
    /// The first server's.
    context: Tokens,
    /// What they put in RAM.
    host_bytes: Bytes,
    /// The first server's quantization, if that is another.
    quant: Option<String>,
    /// Sentences that go with the command.
    notes: Vec<String>,
}

/// One difference between a command and its correction.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FlagChange")]
struct Change {
    #[serde(flatten)]
    change: FlagChange,
    /// The change in words. It is all there is where `written` and `corrected` are both `null`.
    summary: String,
}

impl Explanation {
    fn server_report(
        &self,
        (index, Explained { name, place, model, .. }): (usize, &Explained),
    ) -> ServerReport {
        ServerReport {
            name: name.clone(),
            file: place.as_ref().and_then(|it| it.file.clone()),
            line: place.as_ref().map(|it| it.line),
            starts: self.rigs.iter().all(|rig| rig.findings[index].verdict() != Verdict::No),
            model: model.clone(),
            estimates: self.cells(index).iter().map(Estimate::of).collect(),
        }
    }

    fn gpus<'t>(
        &'t self,
        rig: &RigExplanation,
        tenants: impl IntoIterator<Item = &'t Tenant>,
    ) -> Vec<SharedGpu> {
        sharing::shared_gpus(
            &rig.machine,
            self.servers.iter().map(|it| it.name.as_str()).zip(tenants),
        )
    }

    fn one_server(&self, rig: &RigExplanation, finding: &Finding, unit: Unit) -> Document {
        let engine = finding.setup.engine.with_its_version(&finding.profile.version);
        let mut document = vec![
            Block::Heading(format!("As written, under {engine} on {}", rig.rig().name())),
            Block::Text(summary(finding, unit)),
        ];
        if rig.starts() || self.rigs.len() > 1 {
            document.extend(fit::memory_bars(finding, unit));
        } else {
            // The headline has the reason already.
            document.extend(fit::bars_of(finding, unit));
        }
        document
    }

    fn several_servers(&self, rig: &RigExplanation, unit: Unit) -> Document {
        let item = |(server, finding): (&Explained, &Finding)| {
            let engine = finding.setup.engine.with_its_version(&finding.profile.version);
            let (id, work, why) =
                (&server.model.id, words::work(finding), words::reasons(&finding.outcome, unit));
            let outcome = match finding.verdict() {
                Verdict::No if self.rigs.len() == 1 => failure(finding, ""),
                Verdict::No => format!("{}: {why}", failure(finding, "")),
                _ => format!("starts: {why}"),
            };
            let place = server.place.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            Item::new(&server.name, format!("{id}, {work}, under {engine}{place}. It {outcome}."))
        };
        vec![
            Block::Heading(format!(
                "As written, in the order in which they start on {}",
                rig.rig().name()
            )),
            Block::Items(self.servers.iter().zip(&rig.findings).map(item).collect()),
            sharing::bars(&self.gpus(rig, &rig.tenants), unit),
        ]
    }

    fn remedy_blocks(
        &self,
        rig: &RigExplanation,
        is_nearest: bool,
        remedy: &Remedy,
        unit: Unit,
    ) -> Document {
        let heading = match (is_nearest, self.is_in_yaml, remedy.servers.len()) {
            (false, ..) => "Or",
            (true, true, _) => "What to change",
            (true, false, 1) => "The nearest command that starts",
            (true, false, _) => "The nearest commands that start",
        };
        let mut document = vec![Block::Heading(match &remedy.servers[..] {
            [only] => format!("{heading} ({})", outcome(only, unit)),
            _ => heading.into(),
        })];
        let is_listed = self.is_in_yaml || remedy.changes().any(|it| it.line.is_some());
        for it in remedy.changes().filter(|_| is_listed) {
            let place = it.place().map_or("In the command".into(), |it| format!("At {it}"));
            let under = it.field.as_ref().map(|it| format!(", under {it}")).unwrap_or_default();
            let is_in_own_form = it.corrected.is_some() && it.corrected != it.in_short[1];
            document.push(Block::Text(format!(
                "{place}{under}: {}{}",
                change(it),
                if is_in_own_form { ", written as" } else { "" }
            )));
            let lines = it.corrected.iter().filter(|_| is_in_own_form).flat_map(|it| it.lines());
            document.extend(
                is_in_own_form
                    .then(|| Block::Code("yaml", lines.map(|line| format!("  {line}")).collect())),
            );
        }
        document.extend((!self.is_in_yaml).then(|| Block::Command(remedy.command.clone())));
        document.extend(remedy.servers.iter().flat_map(|it| ways::notes(&it.notes, unit)));
        if remedy.servers.len() > 1 {
            let tenants = remedy.servers.iter().map(|it| &it.tenant);
            document.extend([
                Block::Heading("They then take".into()),
                sharing::bars(&self.gpus(rig, tenants), unit),
            ]);
        }
        document.extend(order_note(remedy).map(Block::Text));
        document
    }
}

impl View for Explanation {
    const ROWS: &str = "estimates";

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn json(&self) -> impl Serialize {
        let corrected = |remedy: &Remedy| {
            let (first, notes) =
                (&remedy.servers[0], remedy.servers.iter().flat_map(|it| words::notes(&it.notes)));
            CorrectedCommand {
                command: remedy.command.clone(),
                changes: remedy
                    .changes()
                    .map(|it| Change { change: it.clone(), summary: change(it) })
                    .collect(),
                in_yaml: self.is_in_yaml,
                verdict: remedy.verdict(),
                context: first.tenant.trial.setup.context,
                host_bytes: remedy.servers.iter().map(|it| it.tenant.trial.outcome.ram()).sum(),
                quant: first.quant.as_ref().map(ToString::to_string),
                notes: notes.chain(order_note(remedy)).collect(),
            }
        };
        let on_rig = |rig: &RigExplanation| OnRig {
            gpu: rig.rig().name(),
            starts: rig.starts(),
            corrections: rig.remedies.iter().map(corrected).collect(),
            gpus: self.gpus(rig, &rig.tenants),
        };
        let headline = headline(self, Unit::default());
        ExplainReport {
            report: Report::of_cells(
                &self.servers[0].model,
                &self.caveats,
                self.cells(0).iter(),
                headline,
            ),
            starts: self.rigs.iter().all(RigExplanation::starts),
            certain: self.rigs.iter().all(|rig| rig.is_certain),
            corrected_command: self.remedy().map(|it| it.command.clone()),
            rigs: self.rigs.iter().map(on_rig).collect(),
            servers: self.servers.iter().enumerate().map(|it| self.server_report(it)).collect(),
        }
    }

    fn rows(&self) -> Vec<Row> {
        let of_server = |server: ServerReport| {
            let mut rows = csv::rows(&server, Self::ROWS);
            rows.iter_mut()
                .for_each(|row| _ = row.insert("server".into(), server.name.clone().into()));
            rows
        };
        self.servers
            .iter()
            .enumerate()
            .map(|it| self.server_report(it))
            .flat_map(of_server)
            .collect()
    }

    fn document(&self, unit: Unit) -> Document {
        let mut document = vec![Block::Headline(headline(self, unit))];
        for rig in &self.rigs {
            document.extend(match &rig.findings[..] {
                [only] => self.one_server(rig, only, unit),
                _ => self.several_servers(rig, unit),
            });
            document.extend(
                rig.remedies
                    .iter()
                    .enumerate()
                    .flat_map(|(index, it)| self.remedy_blocks(rig, index == 0, it, unit)),
            );
        }
        if let [only] = &self.servers[..] {
            document.push(title(&only.model));
        }
        document.push(small_print(&self.caveats, self.rigs.iter().map(|rig| &rig.machine), unit));
        document
    }
}

fn order_note(remedy: &Remedy) -> Option<String> {
    remedy.needs_order.then(|| format!("Start them in this order, {IN_ORDER}."))
}

fn summary(finding: &Finding, unit: Unit) -> String {
    let conditions = fit::conditions([TableCell(vec![finding.clone()])].iter()).join(" and ");
    let mut summary = format!("{} context, {conditions}.", finding.setup.context);
    if finding.verdict() == Verdict::No && fit::bars_of(finding, unit).is_none() {
        let total = marked(unit.size(finding.total()), finding.basis().is_guess());
        summary += &format!(" It would need {total} of GPU memory.");
    }
    [vec![summary], words::speeds(finding)].concat().join(" ")
}

/// `Q4_K_M, 8K context, 20.4 GiB in RAM`.
fn outcome(Corrected { quant, tenant, .. }: &Corrected, unit: Unit) -> String {
    let Trial { setup, outcome } = &tenant.trial;
    let mut parts: Vec<_> = quant.iter().map(ToString::to_string).collect();
    parts.push(format!("{} context", setup.context));
    match outcome.verdict {
        Verdict::Tight => parts.push("little memory to spare".into()),
        Verdict::Offload => {
            parts.push(format!("{} in RAM", unit.size(outcome.ram())));
            parts.extend(words::speed(outcome).map(|speed| format!("{speed} tokens/s")));
        }
        Verdict::Fits | Verdict::No => {}
    }
    parts.join(", ")
}
