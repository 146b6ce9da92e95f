//! `recommend`'s answer: the best model and its command, the list, and the other commands.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ASSUMED_LEGEND, marked, or_dash, quality_cell, small_print, ways};
use crate::advice::TableCell;
use crate::caveat::Caveats;
use crate::engine::Engine;
use crate::planner::policy;
use crate::quant::quality::CREDIT;
use crate::recommend::{Ranking, Recommended, TIE};
use crate::report::document::{Block, Cell, Column, Document, Item, Table};
use crate::report::json::{Estimate, SCHEMA};
use crate::report::words::{self, Warning};
use crate::report::{Unit, View};
use crate::units::Bytes;

/// The best models for one rig.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Recommendations {
    schema: u32,
    /// What was assumed, and what else a reader should know.
    warnings: Vec<Warning>,
    /// The answer in a few sentences.
    headline: Vec<String>,
    /// The rig's canonical name.
    gpu: String,
    /// The engine that every model is sized for.
    engine: Engine,
    /// The most RAM that a model may offload to.
    ram_bytes: Option<Bytes>,
    /// The fewest tokens a second that a model may run at, where its speed is known.
    min_speed: f64,
    /// The scored models from the best down, then the most promising of the others.
    models: Vec<Recommendation>,
}

/// A model, as it would be advised if it were asked for alone.
#[derive(Serialize, JsonSchema)]
struct Recommendation {
    /// The Hub id.
    id: String,
    /// A short name for people.
    name: String,
    /// The published score of the unquantized model; `null` if it has none.
    score: Option<f64>,
    /// The score's name, date and credit.
    score_source: Option<String>,
    /// The year and month of its release, if known.
    released: Option<String>,
    /// With tied weights counted once.
    parameters: u64,
    /// Without the experts that a token does not use.
    active_parameters: u64,
    /// The choice as an estimate, with one fit.
    estimate: Estimate,
}

impl View for Ranking {
    const ROWS: &str = "models";

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn json(&self) -> impl Serialize {
        let model = |Recommended { candidate, model, finding }: &Recommended| Recommendation {
            id: candidate.id.clone(),
            name: candidate.name().to_owned(),
            score: candidate.score,
            score_source: candidate.score_source(),
            released: candidate.released.clone(),
            parameters: model.parameters,
            active_parameters: model.active_parameters,
            estimate: Estimate::of(&TableCell(vec![finding.clone()])),
        };
        Recommendations {
            schema: SCHEMA,
            warnings: words::warnings(&self.caveats, Unit::default()),
            headline: headline(self, Unit::default()),
            gpu: self.machine.rig.name(),
            engine: self.engine,
            ram_bytes: policy::spare_ram(&self.machine),
            min_speed: self.min_speed,
            models: self.models.iter().map(model).collect(),
        }
    }

    fn document(&self, unit: Unit) -> Document {
        let mut document = vec![Block::Headline(headline(self, unit))];
        let Some(best) = self.models.first() else { return document };
        document.extend(ways::command(&best.finding, unit));
        document.extend([Block::Table(table(self, unit)), legend(self, unit)]);
        document.extend(other_commands(self));
        let credit = self.models.iter().find_map(|model| model.candidate.score_source());
        let scores = credit.map(|credit| format!("Scores are the {credit}. ")).unwrap_or_default();
        document.push(small_print(&self.caveats, [&*self.machine].into_iter(), unit));
        document.push(Block::Note(format!("{scores}{CREDIT}")));
        document
    }
}

fn headline(ranking: &Ranking, unit: Unit) -> Vec<String> {
    let (rig, engine) = (words::rig(&ranking.machine.rig), ranking.engine);
    let Some(Recommended { candidate, finding, .. }) = ranking.models.first() else {
        return vec![
            format!("None of the known models runs well in {engine} on {rig}."),
            format!(
                "Try a shorter --context, more --ram, a --min-speed under {}, or another --engine.",
                ranking.min_speed
            ),
        ];
    };
    let verdict = match candidate.score {
        Some(_) => format!("The best model for {rig} is {}.", candidate.name()),
        None => format!("A model to try on {rig} is {}.", candidate.name()),
    };
    let place = match finding.verdict().is_held() {
        true => "fits".into(),
        false => format!("runs with {} in RAM", unit.size(finding.outcome.ram())),
    };
    let mut sentences = vec![
        verdict,
        format!("In {engine}, {} {place}{}.", words::work(finding), words::at_speed(finding)),
    ];
    if finding.is_offloaded()
        && let Some(on_gpu) = ranking.models.iter().find(|it| !it.finding.is_offloaded())
    {
        sentences.push(format!("The best that fits the GPU alone is {}.", on_gpu.candidate.name()));
    }
    sentences
}

fn uses_ram(model: &Recommended) -> bool {
    !model.finding.verdict().is_held()
}

fn table(ranking: &Ranking, unit: Unit) -> Table {
    let has_offload = ranking.models.iter().any(uses_ram);
    let mut columns = vec![
        Column::words("Model"),
        Column::figures("Score"),
        Column::words("Quant"),
        Column::words("Quality"),
    ];
    columns.extend(["Tokens/s", "Context"].map(Column::figures));
    columns.extend(has_offload.then(|| Column::figures("RAM")));
    let row = |model @ Recommended { candidate, finding, .. }: &Recommended| {
        let mut row: Vec<Cell> = vec![
            candidate.name().into(),
            candidate.score.map_or("none".into(), |score| format!("{score:.0}")).into(),
            finding.setup.quant.to_string().into(),
            quality_cell(finding.quality),
            or_dash(words::speed(&finding.outcome)),
            marked(finding.setup.context.to_string(), finding.basis().is_guess()).into(),
        ];
        row.extend(
            has_offload
                .then(|| or_dash(uses_ram(model).then(|| unit.figure(finding.outcome.ram())))),
        );
        row
    };
    Table::new(columns, ranking.models.iter().map(row).collect(), 1)
}

fn legend(ranking: &Ranking, unit: Unit) -> Block {
    let any = |test: fn(&Recommended) -> bool| ranking.models.iter().any(test);
    let assumed_ram = ranking.machine.ram.filter(|_| ranking.is_ram_assumed && any(uses_ram));
    let sentences = [
        any(|it| it.candidate.score.is_some())
            .then(|| format!("Scores within {TIE} points are a tie.")),
        any(|it| it.candidate.score.is_none())
            .then(|| "Models with no score are not rated yet, and may be as good.".into()),
        Some("Context is the command's, and the speed is with that full.".into()),
        any(uses_ram).then(|| format!("RAM is the {} in system memory.", unit.symbol())),
        assumed_ram.map(|ram| format!("{} is taken to be free (see --ram).", unit.size(ram))),
        any(|it| it.finding.basis().is_guess()).then(|| ASSUMED_LEGEND.into()),
    ];
    Block::Note(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn other_commands(ranking: &Ranking) -> Document {
    let items = ranking.models.iter().skip(1).map(|Recommended { candidate, finding, .. }| Item {
        command: finding.outcome.command.clone(),
        ..Item::new(&candidate.id, words::weights(finding))
    });
    let items: Vec<_> = items.collect();
    if items.is_empty() {
        return Vec::new();
    }
    let more = "`vram-fit MODEL --gpu RIG` gives the whole answer for one model, and says how to \
                make a file for which no upload was found. With --engine, this list is made for \
                another engine, such as Ollama.";
    vec![Block::Heading("To run the others".into()), Block::Items(items), Block::Note(more.into())]
}
