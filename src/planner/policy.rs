//! What someone who runs these models would do. Every threshold and order of preference is here,
//! and `docs/advice.md` gives them to users.

use std::cmp::Reverse;

use super::{Finding, Setup, Trial};
use crate::engine::{Audience, CacheType, Engine, GPUS_PER_NODE, Outcome, Quants};
use crate::hardware::{Market, Rig};
use crate::model::{Kind, Model};
use crate::placement::{Machine, Verdict};
use crate::quant::Quant;
use crate::quant::quality::{self, Quality, QualityLevel};
use crate::speed::{Condition, Figure, ceiling};
use crate::units::{Bytes, Tokens};

/// What a set-up must hold when no context is asked for.
pub(crate) const USUAL_CONTEXT: Tokens = Tokens::new(8192);
/// What its command then gets where that fits, and what more bits than usual must leave room for.
const ROOMY_CONTEXT: Tokens = Tokens::new(32_768);
/// Under this, a context holds little more than one question and its answer.
pub(crate) const USEFUL_CONTEXT: Tokens = Tokens::new(4096);
/// Tokens a second at which text comes about as fast as people read it.
pub(crate) const READING_SPEED: f64 = 8.0;
/// More bits than usual must keep this many tokens a second.
const COMFORTABLE_SPEED: f64 = 20.0;
/// The bits of the quantizations that most people run.
const USUAL_WIDTH: u32 = 4;
/// Smaller models lose too much at 3 bits: at 4B and under, three times the usual divergence.
const LEAST_PARAMETERS_FOR_3_BITS: u64 = 10_000_000_000;
/// llama-server runs this many sequences unasked. More are a crowd, which wants a server's engine.
const HOUSEHOLD: u64 = 4;
/// What a machine with 32 GB can spare, which is counted on where the RAM is unknown.
pub(crate) const USUAL_FREE_RAM: Bytes = Bytes::gib(24);
/// Few desktops have more, so a claim that takes more must say so.
pub(crate) const DESKTOP_RAM: Bytes = Bytes::gib(128);
/// The GPUs of one server, as machines are rented: part of a node, and then whole nodes.
const SERVER_SIZES: [usize; 9] = [1, 2, 4, 8, 16, 24, 32, 48, 64];
/// What a desktop's board and power supply take.
const MOST_GAMING_CARDS: usize = 4;
const MOST_SERVERS: u64 = 512;
/// The plans for serving that follow the first, not counting those for another context.
pub(crate) const NEXT_BEST_PLANS: usize = 3;
/// The rigs that `hardware` lists for each market, beside one that offloads.
pub(crate) const RIGS_IN_A_MARKET: usize = 3;
/// People put several cards in a desktop only if each has this much.
const CARD_WORTH_REPEATING: Bytes = Bytes::gib(24);
/// Replicas or expert parallelism must be this much faster to take the place of the usual layout.
const LAYOUT_MARGIN: f64 = 1.1;
/// A plan that holds this many times its users has no need of a smaller cache.
pub(crate) const ROOM_TO_GROW: f64 = 4.0;
/// Scores this close are a tie: between two fits of the index, no wider gap changed its order.
pub(crate) const TIE: f64 = 3.0;
/// Another plan or rig is worth a row if it is this many times as fast, or holds this many times the sequences.
pub(crate) const WORTHWHILE_GAIN: f64 = 1.5;

/// What a set-up costs the person who takes it, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cost {
    None,
    /// A setting that an engine for one person would not take by itself.
    Settings,
    FewerOptions,
    QuantizedCache,
    /// The weights must be converted, although other quantizations have been uploaded.
    NoUpload,
    /// At reading speed or more. A token reads few of the experts, so they offload well.
    ExpertsInRam,
    /// Three bits, of a large model. It is the last cost that `recommend` accepts.
    FairQuality,
    ShorterContext,
    NoHeadroom,
    /// It takes more RAM than a machine can be counted on to have.
    MuchRam,
    /// At reading speed or more.
    LayersInRam,
    RaisedLimit,
    /// The CPU computes what is past an integrated GPU's limit, and the machine is all but full.
    PastTheGpusLimit,
    FairQualityOfSmallModel,
    MoreGpus,
    SlowOffload,
    /// The weights cross the bus at every step.
    StreamedOffload,
    TinyContext,
    /// It is slower than `--min-speed`. Nobody should take 2 bits to reach that.
    TooSlow,
    PoorQuality,
    /// It leaves the system too little RAM, and so is only ever kept, never proposed.
    FullRam,
    /// It gives up something that was asked for. It counts once for each.
    NotAsked,
}

/// A set-up's costs, the worst first, so that lists compare as a person would.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Costs(Vec<Cost>);

impl Costs {
    pub(crate) fn has(&self, cost: Cost) -> bool {
        self.0.contains(&cost)
    }

    pub(crate) fn worst(&self) -> Cost {
        self.0.first().copied().unwrap_or(Cost::None)
    }

    /// Whether it runs well enough to be recommended, with no need to look further.
    pub(crate) fn are_small(&self) -> bool {
        self.worst().is_small()
    }
}

impl Cost {
    pub(crate) fn is_small(self) -> bool {
        self <= Self::FairQuality
    }
}

/// What a search is for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Goal {
    /// Those that were asked for, if any.
    pub quants: Vec<Quant>,
    /// The context to start from was asked for.
    pub keeps_context: bool,
    /// The options were typed for this very run.
    pub keeps_options: bool,
    /// More bits than usual are taken only if this context fits too, and at a comfortable speed.
    /// With `None`, the most bits win.
    pub roomy_context: Option<Tokens>,
    /// Only what fits with headroom counts.
    pub needs_headroom: bool,
    /// For each user. A slower set-up does not count if headroom is needed, and else has a cost.
    pub min_speed: Option<f64>,
    /// Only what has small costs counts.
    pub must_run_well: bool,
}

impl Goal {
    pub(crate) fn fitting() -> Self {
        Self { needs_headroom: true, ..Self::default() }
    }
}

/// What is known of a set-up's outcome. Before a trial, it is the best that can be hoped for.
#[derive(Clone, Copy)]
pub(super) struct Prospect {
    pub verdict: Verdict,
    /// Tokens a second of one sequence, and for each of the users.
    pub speed: f64,
    pub delivered: f64,
    /// What its layout is counted on to give all users, if they are several and a server's.
    pub throughput: f64,
    pub ram: Bytes,
    pub lacks_weights: bool,
    pub is_roomy: bool,
    /// The options themselves decide what is offloaded.
    pub is_told: bool,
}

/// The order of set-ups: by their costs, then the fewest GPUs, the most quality that is worth its
/// memory, the longest context, and the layout that delivers the most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub costs: Costs,
    gpus: u64,
    bits: Bits,
    context: Reverse<Tokens>,
    throughput: Reverse<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Bits {
    Worthwhile(Grade),
    /// Among these, the fewest win.
    Wasted(Reverse<Grade>),
}

/// From the best quality to the worst. The last is the place among the engine's quantizations,
/// which within a width go from the largest to the smallest.
type Grade = (QualityLevel, Reverse<u32>, bool, usize);

/// What ranking needs to know of a quantization, with no engine loaded.
#[derive(Clone, Copy)]
pub(super) struct Rung {
    grade: Grade,
    width: u32,
    /// That of the model's checkpoint. A conversion to more bits adds no quality.
    published_width: u32,
}

impl Rung {
    pub(super) fn of(model: &Model, quant: &Quant, place: usize) -> Self {
        let width = quality::width(model, quant).or(quant.bits().map(|bits| bits as u32));
        let width = width.unwrap_or(USUAL_WIDTH);
        let level = Quality::of(model, quant).map_or(QualityLevel::of_width(width), |it| it.level);
        let published = model.packing.and_then(|_| quality::width(model, &Quant::NATIVE));
        let grade = (level, Reverse(width), quality::is_legacy(quant), place);
        Self { grade, width, published_width: published.map_or(16, |it| it.min(16)) }
    }

    /// The bits that a weight takes at the least.
    pub(super) fn least_width(self) -> u32 {
        self.width.min(self.published_width)
    }
}

/// `None` if it is not to be advised at all.
pub(super) fn rank(
    model: &Model,
    goal: &Goal,
    start: &Setup,
    (setup, rung): (&Setup, Rung),
    prospect: Prospect,
) -> Option<Rank> {
    let is_too_slow = goal.min_speed.is_some_and(|least| prospect.delivered < least);
    if goal.needs_headroom && (is_too_slow || prospect.verdict != Verdict::Fits) {
        return None;
    }
    let is_shorter = setup.context < start.context;
    // A context that cannot hold the request is of no use, however fast.
    if is_shorter && setup.exchange().is_none() {
        return None;
    }
    let has_other_cache = setup.cache_type != start.cache_type && setup.cache_type.is_some();
    let has_fewer_options = setup.left_out_of(start).next().is_some();
    let has_more_options = start.left_out_of(setup).next().is_some();
    let is_asked_quant = goal.quants.contains(&setup.quant);
    let is_large = model.parameters >= LEAST_PARAMETERS_FOR_3_BITS;
    let (level, is_one_cell) = (rung.grade.0, goal.keeps_context && goal.quants.len() == 1);
    let cases = [
        (has_fewer_options, Cost::FewerOptions),
        (has_more_options && !setup.engine.serves(), Cost::Settings),
        // Once the context must be cut, a smaller cache is what keeps the most of it.
        (has_other_cache && !is_shorter, Cost::QuantizedCache),
        (prospect.lacks_weights && !model.uploads.is_empty(), Cost::NoUpload),
        (level == QualityLevel::Fair && is_large, Cost::FairQuality),
        (level == QualityLevel::Fair && !is_large, Cost::FairQualityOfSmallModel),
        (is_too_slow, Cost::TooSlow),
        (level == QualityLevel::Poor, Cost::PoorQuality),
        (is_shorter, Cost::ShorterContext),
        (is_shorter && setup.context < USEFUL_CONTEXT, Cost::TinyContext),
        (prospect.verdict == Verdict::Tight, Cost::NoHeadroom),
        (setup.raised_limit.is_some(), Cost::RaisedLimit),
        (setup.gpus() > start.gpus(), Cost::MoreGpus),
        (!goal.quants.is_empty() && !is_asked_quant, Cost::NotAsked),
        (goal.keeps_context && is_shorter, Cost::NotAsked),
        (goal.keeps_options && has_fewer_options, Cost::NotAsked),
        (is_one_cell && has_other_cache, Cost::NotAsked),
    ];
    let mut costs: Vec<_> = cases.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    match prospect.verdict {
        Verdict::No => return None,
        // An engine's settings are tried in order to keep a model whole.
        Verdict::Offload if has_more_options => return None,
        Verdict::Offload => {
            let cost = offload_cost(model, setup, prospect);
            let is_kept = is_asked_quant || setup.as_written;
            let is_for_many = setup.users > 1 && !prospect.is_told;
            match cost {
                Some(Cost::FullRam) if !is_kept => return None,
                Some(Cost::StreamedOffload) if is_for_many && !is_asked_quant => return None,
                cost => costs.extend(cost),
            }
        }
        Verdict::Fits | Verdict::Tight => {}
    }
    costs.sort_unstable_by_key(|&cost| Reverse(cost));
    let costs = Some(Costs(costs)).filter(|costs| !goal.must_run_well || costs.are_small())?;

    // Where people run quantized weights, 8 bits are as good as 16 and twice as fast.
    let usual_bits = setup.engine.capabilities().usual_quant.1;
    let is_comfortable = !is_too_slow
        && (usual_bits >= 16.0 || (rung.width < 16 && prospect.speed >= COMFORTABLE_SPEED));
    let adds_quality = rung.width <= rung.published_width;
    let is_worth_it = rung.width <= USUAL_WIDTH
        || (adds_quality
            && (goal.roomy_context.is_none() || (prospect.is_roomy && is_comfortable)));
    let grade = rung.grade;
    let bits = if is_worth_it { Bits::Worthwhile(grade) } else { Bits::Wasted(Reverse(grade)) };
    let throughput = Reverse(if is_under_load(setup) { prospect.throughput as u64 } else { 0 });
    Some(Rank { costs, gpus: setup.gpus(), bits, context: Reverse(setup.context), throughput })
}

fn is_under_load(setup: &Setup) -> bool {
    setup.users > 1 && setup.engine.serves()
}

/// The tokens a second that a layout is ranked by. One that no published run had counts for
/// nothing, so that a guess never displaces the order in which operators use them.
pub(super) fn sure_throughput(Trial { setup, outcome }: &Trial) -> f64 {
    let (Some(speed), Some(load), Some(pool)) =
        (&outcome.speed, outcome.load(), outcome.details.pool)
    else {
        return 0.0;
    };
    let guesses = [Condition::LayerSplit, Condition::SeveralNodes, Condition::LinkedReplicas];
    let mut untested = speed.untested.iter().filter(|(figure, _)| *figure == Figure::Load);
    let is_usual = pool.layout.data == 1 && !pool.layout.expert;
    if untested.any(|(_, conditions)| guesses.iter().any(|&it| conditions.has(it))) {
        // Among those, a node for each pipeline stage comes before several servers of replicas.
        return f64::from(is_usual && pool.layout.tensor == GPUS_PER_NODE);
    }
    load.for_all(setup.users).per_second / if is_usual { 1.0 } else { LAYOUT_MARGIN }
}

/// Running on a machine with no GPU costs nothing, as long as its RAM is enough.
fn offload_cost(model: &Model, setup: &Setup, prospect: Prospect) -> Option<Cost> {
    let machine = &setup.machine;
    let is_unsure = machine.ram.is_none() && prospect.ram > USUAL_FREE_RAM;
    Some(match setup.engine.capabilities().audience {
        _ if spare_ram(machine).is_some_and(|spare| prospect.ram > spare) => Cost::FullRam,
        _ if machine.rig.is_cpu() => return is_unsure.then_some(Cost::MuchRam),
        Audience::Server | Audience::Library => Cost::StreamedOffload,
        _ if prospect.speed < READING_SPEED => Cost::SlowOffload,
        _ if machine.rig.gpus[0].unified => Cost::PastTheGpusLimit,
        _ if model.dims.experts == 0 => Cost::LayersInRam,
        _ if is_unsure => Cost::MuchRam,
        _ => Cost::ExpertsInRam,
    })
}

/// What an offload may take. People give `--ram` as what is installed, so the system keeps a tenth
/// of it, and at least 3 GiB. RAM that was probed is what is free already.
pub(crate) fn spare_ram(machine: &Machine) -> Option<Bytes> {
    let ram = machine.ram?;
    Some(if machine.ram_is_installed { ram - (ram / 10).max(Bytes::gib(3)) } else { ram })
}

/// Tokens a second. Where the GPU's speed is unknown, reading from RAM alone sets a ceiling.
pub(crate) fn speed(setup: &Setup, outcome: &Outcome) -> f64 {
    let from_ram = || ceiling(outcome.placement.host.reads.total(), setup.machine.ram_bandwidth);
    outcome.tokens_per_second().unwrap_or_else(from_ram)
}

/// What each user gets: with several, their part of the throughput.
pub(crate) fn speed_each(setup: &Setup, outcome: &Outcome) -> Option<f64> {
    if setup.batch() > 1 {
        outcome.load().map(|load| load.each())
    } else {
        outcome.tokens_per_second()
    }
}

/// The same, or where that is unknown, the most that it can be.
pub(crate) fn delivered(setup: &Setup, outcome: &Outcome) -> f64 {
    speed_each(setup, outcome).unwrap_or_else(|| speed(setup, outcome))
}

/// The points of its score that a model loses in `recommend`. Three bits cost a tie. A long context is
/// for work that someone waits on, so there each halving of a comfortable pace, with the wait for the
/// prompt counted in, costs two.
pub(crate) fn handicap(model: &Model, trial: &Trial, is_context_asked: bool) -> f64 {
    let for_bits = if has_few_bits(model, &trial.setup.quant) { TIE } else { 0.0 };
    if !is_context_asked || trial.setup.context < ROOMY_CONTEXT {
        return for_bits;
    }
    let pace = trial.outcome.speed.as_ref().map(|it| it.load.map_or(it.pace(), |load| load.each()));
    for_bits + 2.0 * TIE * (COMFORTABLE_SPEED / pace.unwrap_or(trial.speed())).log2().max(0.0)
}

pub(crate) fn has_few_bits(model: &Model, quant: &Quant) -> bool {
    Quality::of(model, quant).is_some_and(|it| it.level > QualityLevel::Good)
}

/// Whether `hardware` lets a server's engine take this quantization in the place of the checkpoint:
/// 8 bits on GPUs that are rented, and 4 on those that are bought.
pub(crate) fn suits(market: Market, model: &Model, quant: &Quant) -> bool {
    let worst = if market == Market::Server { QualityLevel::Excellent } else { QualityLevel::Good };
    Quality::of(model, quant).is_some_and(|it| it.level <= worst)
}

pub(crate) fn is_bought_in_numbers(market: Market, rig: &Rig) -> bool {
    market == Market::Server || rig.gpus[0].memory >= CARD_WORTH_REPEATING
}

/// A desktop takes no more of a large card than of a gaming card.
pub(crate) fn is_built(market: Market, setup: &Setup) -> bool {
    market == Market::Server || setup.gpus() <= MOST_GAMING_CARDS as u64
}

/// From the smallest rig up: by memory, and then by the number of GPUs.
pub(crate) fn rig_order(setup: &Setup) -> impl Ord + use<> {
    (setup.machine.rig.gpus[0].memory * setup.gpus(), setup.gpus())
}

/// The usual and the roomy context, within the model's limit.
pub(crate) fn default_contexts(model: &Model) -> [Tokens; 2] {
    [USUAL_CONTEXT, ROOMY_CONTEXT]
        .map(|it| model.dims.max_context.map_or(it, |limit| limit.min(it)))
}

/// The context that more bits must leave room for, and that a command gets, if none was asked for.
/// Several users divide the room, and keep the usual context.
pub(crate) fn roomy_context(model: &Model, start: &Setup) -> Tokens {
    let [_, roomy] = default_contexts(model);
    if start.users > 1 { start.context } else { roomy.max(start.context) }
}

/// The cache that is tried in the place of a 16-bit one.
pub(crate) fn smaller_cache(engine: Engine) -> Option<CacheType> {
    engine.capabilities().cache_types.iter().copied().find(|kind| kind.is_quantized())
}

/// The numbers of such GPUs that people put in one machine, or in one server of whole nodes.
pub(super) fn buildable_sizes(setup: &Setup) -> Vec<usize> {
    let is_served = setup.engine.serves();
    let most = match setup.machine.rig.repeatable_gpu() {
        Some(gpu) if gpu.is_for_servers() && is_served => return SERVER_SIZES.into(),
        Some(gpu) if gpu.is_for_servers() => GPUS_PER_NODE,
        Some(gpu) if !gpu.is_for_laptops() => MOST_GAMING_CARDS,
        _ => 0,
    };
    // Tensor parallelism wants a power of two, and so do the clouds.
    let takes_three = !is_served && most == MOST_GAMING_CARDS;
    (1..=most).filter(|size| size.is_power_of_two() || takes_three).collect()
}

/// Only whole nodes are repeated behind a load balancer: within one, replicas do the same.
pub(super) fn most_servers(setup: &Setup) -> u64 {
    let is_whole = setup.machine.budgets.len().is_multiple_of(GPUS_PER_NODE);
    let repeats = setup.engine.serves() && is_whole && is_server(&setup.machine.rig);
    if repeats { MOST_SERVERS.min(setup.users) } else { 1 }
}

pub(crate) fn is_crowd(users: u64) -> bool {
    users > HOUSEHOLD
}

pub(crate) fn is_server(rig: &Rig) -> bool {
    rig.gpus.iter().all(|gpu| gpu.is_for_servers())
}

/// Whom the engine should be for. `model` is `None` if one engine is to run many models.
pub(crate) fn audience(model: Option<&Model>, users: u64, rigs: &[Rig]) -> Audience {
    let on_servers = !rigs.is_empty() && rigs.iter().all(is_server);
    let is_large = |rig: &Rig| rig.gpus.len() > 1 && rig.gpus[0].memory >= Bytes::gib(64);
    match model {
        Some(model) if model.kind != Kind::TextGenerator => Audience::Library,
        _ if is_crowd(users) => Audience::Server,
        // A server's engine runs such a checkpoint as it was published.
        Some(model) if model.is_requantized() || (model.packing.is_some() && on_servers) => {
            Audience::Server
        }
        None if on_servers && rigs.iter().all(is_large) => Audience::Server,
        _ => Audience::Home,
    }
}

/// The engines worth trying among those that are `able`, in the order of preference. A later one
/// is taken only if it does better.
pub(crate) fn engine_order(
    model: Option<&Model>,
    users: u64,
    rigs: &[Rig],
    mut able: Vec<Engine>,
) -> Vec<Engine> {
    let mut prefer = |test: &dyn Fn(Engine) -> bool| {
        if able.iter().any(|&engine| test(engine)) {
            able.retain(|&engine| test(engine));
        }
    };
    let audience_of = |engine: Engine| engine.capabilities().audience;
    prefer(&|engine| audience_of(engine) != Audience::Wrapper);
    if let Some(model) = model.filter(|model| model.is_requantized()) {
        // A library needs a package and a GPU of its own for each format, or silently unpacks it.
        let loads_it =
            |it: Engine| it.backend().quants(model, Quants::Usual).contains(&Quant::NATIVE);
        prefer(&|engine| audience_of(engine) != Audience::Library && loads_it(engine));
    }
    let wanted = audience(model, users, rigs);
    if wanted == Audience::Library || (is_crowd(users) && rigs.iter().all(is_server)) {
        prefer(&|engine| audience_of(engine) == wanted);
    }
    able.sort_by_key(|&it| (audience_of(it) != wanted, audience_of(it) == Audience::Library));
    able
}

/// The cell of a table that `advice[].fit` is about: the engine's usual quantization, or else the
/// nearest to it in size. A model that was released at about that size is best as it is.
pub(crate) fn usual_among<'f>(
    rows: impl Iterator<Item = &'f Finding> + Clone,
) -> Option<&'f Finding> {
    let (name, bits) = rows.clone().next()?.setup.engine.capabilities().usual_quant;
    let is_as_released = |it: &&Finding| {
        it.quality.is_some_and(|quality| quality.level == QualityLevel::Full)
            && it.setup.quant.is_mxfp4()
    };
    let distance = |it: &&Finding| (it.bits_per_weight - bits).abs();
    (rows.clone().find(is_as_released))
        .or_else(|| rows.clone().find(|it| it.setup.quant.to_string() == name))
        .or_else(|| rows.min_by(|a, b| distance(a).total_cmp(&distance(b))))
}

/// The order of corrections, for someone who has a command already: one that keeps the model on
/// the GPUs and a useful context, and then the fewest `edits`.
pub(crate) fn distance(asked: Tokens, trial: &Trial, edits: usize) -> impl Ord + use<> {
    let (context, verdict) = (trial.setup.context, trial.outcome.verdict);
    (!is_useful(context, asked), !verdict.is_held(), edits, verdict, Reverse(context.min(asked)))
}

pub(crate) fn is_useful(context: Tokens, asked: Tokens) -> bool {
    context >= asked.min(USEFUL_CONTEXT)
}
