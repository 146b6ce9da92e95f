//! `recommend`'s answer: the best model and its command, the list, and the other commands.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::speeds::{SetupCells, SpeedColumns};
use super::{ASSUMED_LEGEND, marked, or_dash, quality_cell, small_print, verdict_legend, ways};
use crate::advice::TableCell;
use crate::caveat::Caveats;
use crate::engine::Engine;
use crate::planner::policy;
use crate::planner::policy::TIE;
use crate::quant::quality::CREDIT;
use crate::recommend::{Ranking, Rankings, Recommended};
use crate::report::document::{Block, Cell, Column, Document, Item, Table};
use crate::report::json::{Estimate, SCHEMA};
use crate::report::words::{self, Warning};
use crate::report::{Row, Unit, View, csv};
use crate::units::Bytes;

/// The best models for a rig. With several rigs, the fields outside `rigs` are those of the first.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Recommendations {
    schema: u32,
    /// What was assumed, and what else a reader should know.
    warnings: Vec<Warning>,
    /// The answer in a few sentences.
    headline: Vec<String>,
    #[serde(flatten)]
    first: RigRecommendations,
    /// One for each rig, in order.
    rigs: Vec<RigRecommendations>,
}

/// The best models for one rig.
#[derive(Serialize, JsonSchema)]
struct RigRecommendations {
    /// The rig's canonical name.
    gpu: String,
    /// The engine that every model is sized for.
    engine: Engine,
    /// The most RAM that a model may offload to.
    ram_bytes: Option<Bytes>,
    /// The fewest tokens a second that each user may get, where its speed is known.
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

impl RigRecommendations {
    fn of(ranking: &Ranking) -> Self {
        let model = |Recommended { candidate, model, finding, .. }: &Recommended| Recommendation {
            id: candidate.id.clone(),
            name: candidate.name().to_owned(),
            score: candidate.score,
            score_source: candidate.score_source(),
            released: candidate.released.clone(),
            parameters: model.parameters,
            active_parameters: model.active_parameters,
            estimate: Estimate::of(&TableCell(vec![finding.clone()])),
        };
        Self {
            gpu: ranking.machine.rig.name(),
            engine: ranking.engine,
            ram_bytes: policy::spare_ram(&ranking.machine),
            min_speed: ranking.min_speed,
            models: ranking.models.iter().map(model).collect(),
        }
    }
}

impl View for Rankings {
    const ROWS: &str = "models";

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn json(&self) -> impl Serialize {
        Recommendations {
            schema: SCHEMA,
            warnings: words::warnings(&self.caveats, Unit::default()),
            headline: headlines(self, Unit::default()),
            first: RigRecommendations::of(&self.rigs[0]),
            rigs: self.rigs.iter().map(RigRecommendations::of).collect(),
        }
    }

    fn rows(&self) -> Vec<Row> {
        self.rigs.iter().flat_map(|it| csv::rows(&RigRecommendations::of(it), Self::ROWS)).collect()
    }

    fn document(&self, unit: Unit) -> Document {
        let mut document = vec![Block::Headline(headlines(self, unit))];
        let Some(best) = self.models().next() else { return document };
        if let [ranking] = &self.rigs[..] {
            let speeds =
                SpeedColumns::of(ranking.models.iter().map(|it| &it.finding)).with_context();
            document.extend(ways::command(&best.finding, unit));
            document.push(Block::Table(table(ranking, &speeds, unit)));
            let ram = ranking
                .models
                .iter()
                .any(uses_ram)
                .then(|| format!("RAM: the {} in system memory.", unit.symbol()));
            document.push(legend(
                self,
                speeds.legend(Some(&best.finding)).into_iter().chain(ram),
                unit,
            ));
            document.extend(other_commands(ranking));
        } else {
            let all = self.rigs.iter().flat_map(|it| it.models.iter().chain(&it.also));
            let findings = all.map(|it| &it.finding);
            let setups = SetupCells::of(findings.clone());
            let own = [
                setups.legend(),
                verdict_legend(findings),
                vec!["-: does not run well there.".into()],
            ];
            document.extend([
                Block::Table(side_by_side(self, &setups)),
                legend(self, own.concat().into_iter(), unit),
            ]);
            document.push(Block::Text("For the commands, ask about one rig.".into()));
        }
        let credit = self.models().find_map(|model| model.candidate.score_source());
        let scores = credit.map(|credit| format!("Scores are the {credit}. ")).unwrap_or_default();
        document.push(small_print(&self.caveats, self.rigs.iter().map(|it| &*it.machine), unit));
        document.push(Block::Note(format!("{scores}{CREDIT}")));
        document
    }
}

/// For one rig, its best model and how that runs. For several, a line for each.
fn headlines(Rankings { rigs, .. }: &Rankings, unit: Unit) -> Vec<String> {
    if let [ranking] = &rigs[..] {
        return headline(ranking, unit);
    }
    let line = |ranking: &Ranking| {
        let verdict = verdict(ranking);
        let Some(Recommended { finding: it, .. }) = ranking.models.first() else {
            return verdict + ".";
        };
        let (work, ram) = (words::work(it), words::in_ram(it, unit));
        format!("{verdict}: {work} in {}{ram}{}.", ranking.engine, words::pace(it))
    };
    rigs.iter().map(line).collect()
}

fn verdict(ranking: &Ranking) -> String {
    let rig = words::rig(&ranking.machine.rig);
    match ranking.models.first().map(|it| &it.candidate) {
        None => format!("None of the known models runs well in {} on {rig}", ranking.engine),
        Some(best) if best.score.is_some() => {
            format!("The best model for {rig} is {}", best.name())
        }
        Some(first) => format!("A model to try on {rig} is {}", first.name()),
    }
}

fn headline(ranking: &Ranking, unit: Unit) -> Vec<String> {
    let (verdict, engine) = (verdict(ranking) + ".", ranking.engine);
    let Some(Recommended { finding, .. }) = ranking.models.first() else {
        return vec![
            verdict,
            format!(
                "Try a shorter --context, more --ram, a --min-speed under {}, or another --engine.",
                ranking.min_speed
            ),
        ];
    };
    let place = match finding.verdict().is_held() {
        true => "fits".into(),
        false => format!("runs with {} in RAM", unit.size(finding.outcome.ram())),
    };
    let mut sentences = vec![
        verdict,
        format!("In {engine}, {} {place}{}.", words::work(finding), words::at_speed(finding)),
    ];
    sentences.extend(words::beyond_speed(finding));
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

fn score(model: &Recommended) -> Cell {
    model.candidate.score.map_or("none".into(), words::score).into()
}

fn table(ranking: &Ranking, speeds: &SpeedColumns, unit: Unit) -> Table {
    let has_offload = ranking.models.iter().any(uses_ram);
    let mut columns = vec![
        Column::words("model"),
        Column::figures("score"),
        Column::words("quant"),
        Column::words("quality"),
    ];
    columns.extend(speeds.columns());
    columns.extend(has_offload.then(|| Column::figures("RAM")));
    let row = |model @ Recommended { candidate, finding, .. }: &Recommended| {
        let quant = marked(finding.setup.quant.to_string(), finding.basis().is_guess());
        let mut row = vec![
            candidate.name().into(),
            score(model),
            quant.into(),
            quality_cell(finding.quality),
        ];
        row.extend(speeds.cells(finding));
        row.extend(
            has_offload
                .then(|| or_dash(uses_ram(model).then(|| unit.figure(finding.outcome.ram())))),
        );
        row
    };
    Table::new(columns, ranking.models.iter().map(row).collect(), 1)
}

/// A row for each model that any rig lists, in the order of its best rank, and a column for each rig.
fn side_by_side(rankings: &Rankings, setups: &SetupCells) -> Table {
    let mut models: Vec<_> = rankings.models().collect();
    let rank = |model: &Recommended| model.rank.unwrap_or(f64::MIN);
    models.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    let mut seen = BTreeSet::new();
    models.retain(|model| seen.insert(&model.candidate.id));
    let row = |model: &&Recommended| {
        let on = |rig: &Ranking| {
            let found =
                rig.models.iter().chain(&rig.also).find(|it| it.candidate.id == model.candidate.id);
            found.map_or(or_dash(None), |it| setups.cell(&it.finding, "", false))
        };
        [model.candidate.name().into(), score(model)]
            .into_iter()
            .chain(rankings.rigs.iter().map(on))
            .collect()
    };
    let rigs = rankings.rigs.iter().map(|it| Column::words(it.machine.rig.name()));
    let columns = [Column::words("model"), Column::figures("score")].into_iter().chain(rigs);
    Table::new(columns.collect(), models.iter().map(row).collect(), 1)
}

/// `own` explains the table's own columns.
fn legend(rankings: &Rankings, own: impl Iterator<Item = String>, unit: Unit) -> Block {
    let any = |test: fn(&Recommended) -> bool| rankings.models().any(test);
    let assumes_ram = |it: &&Ranking| it.is_ram_assumed && it.models.iter().any(uses_ram);
    let assumed_ram = rankings.rigs.iter().find(assumes_ram).and_then(|it| it.machine.ram);
    let is_reordered = |it: &Ranking| {
        !it.models.iter().filter_map(|model| model.candidate.score).is_sorted_by(|a, b| a >= b)
    };
    let scores = [
        any(|it| it.candidate.score.is_some())
            .then(|| format!("Scores within {TIE} points are a tie.")),
        rankings.rigs.iter().any(is_reordered).then(|| {
            "A model ranks below its score if it has 3 bits, or is slow at a long context.".into()
        }),
        any(|it| it.candidate.score.is_none())
            .then(|| "Models with no score are not rated yet, and may be as good.".into()),
    ];
    let assumptions = [
        assumed_ram
            .map(|ram| format!("{} of RAM is taken to be free (see --ram).", unit.size(ram))),
        any(|it| it.finding.basis().is_guess()).then(|| ASSUMED_LEGEND.into()),
    ];
    let sentences =
        scores.into_iter().flatten().chain(own).chain(assumptions.into_iter().flatten());
    Block::Note(sentences.collect::<Vec<_>>().join(" "))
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
