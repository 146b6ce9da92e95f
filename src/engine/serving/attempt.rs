//! One layout as it turns out on some GPUs, the search for the best one, and its outcome.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{GPUS_PER_NODE, Layout, Served, Stepping};
use crate::caveat::{Caveat, Phrase};
use crate::engine::{Details, Note, Outcome, Reason};
use crate::hardware::CUDA_VISIBLE_DEVICES;
use crate::placement::{GpuBudget, Machine, Placement, Usage, Verdict};
use crate::shell::Run;
use crate::text::with_commas;
use crate::units::{Bytes, Tokens};

/// How a server is laid out, and what its KV pools hold.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub layout: Layout,
    /// On the fullest GPU, recurrent state included.
    pub bytes: Bytes,
    /// In one replica.
    pub tokens: Option<Tokens>,
    /// In all replicas, each of the typical length.
    pub sequences: Option<u64>,
    pub typical_length: Tokens,
    /// SGLang's share of each GPU for the weights and the pool.
    pub static_fraction: Option<f64>,
    /// The share of each whole GPU that vLLM was told to use.
    pub stated_share: Option<f64>,
    /// The least share at which the pool holds the sequences with headroom, and what that is a share of.
    pub least_share: Option<(f64, Bytes)>,
    /// Whether other programs must do without all of it. vLLM allocates none for an encoder.
    pub is_taken: bool,
}

/// What sequences take from the KV pool of one GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct Need {
    /// One sequence of the full context.
    pub longest: Bytes,
    /// The first sequence of the typical length, and each further one.
    pub first: Bytes,
    pub further: Bytes,
}

impl Need {
    pub(in crate::engine) fn for_batch(self, batch: u64) -> Bytes {
        self.longest.max(self.first + self.further * batch.saturating_sub(1))
    }

    /// `None` if the model has no cache.
    fn sequences_in(self, pool: Bytes) -> Option<u64> {
        let further = (pool - self.first).get().checked_div(self.further.get())?;
        Some(if pool < self.longest { 0 } else { further + 1 })
    }
}

/// What each GPU of one pipeline stage holds. Its cache is what the batch needs, not the pool.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct StageUsage {
    pub gpu: Usage,
    pub host: Usage,
}

/// `L` is the engine's own launch settings.
#[derive(Clone, Debug)]
pub(in crate::engine) struct Attempt<L> {
    pub layout: Layout,
    pub launch: L,
    pub stages: Vec<StageUsage>,
    pub verdict: Verdict,
    /// Why it does not run, unless that is for want of room in the pool.
    pub refusal: Option<Phrase>,
    /// The pool of the tightest GPU, and what sequences need of it.
    pub pool: Bytes,
    pub need: Need,
    /// What the pool of one replica holds.
    sequences: Option<u64>,
    tokens: Option<u64>,
    batch: u64,
    least_share: Option<(f64, Bytes)>,
}

impl<L> Attempt<L> {
    pub(in crate::engine) fn new(setup: &Served, layout: Layout, launch: L) -> Self {
        Self {
            layout,
            launch,
            stages: Vec::with_capacity(layout.pipeline),
            verdict: Verdict::Fits,
            refusal: None,
            pool: Bytes::TOO_LARGE,
            need: Need::default(),
            sequences: None,
            tokens: None,
            batch: setup.batch_per_replica(layout),
            least_share: None,
        }
    }

    /// Counts a GPU whose pool holds `tokens` tokens.
    pub(in crate::engine) fn add_pool(
        &mut self,
        verdict: Verdict,
        pool: Bytes,
        need: Need,
        tokens: Option<u64>,
    ) {
        self.verdict = self.verdict.max(if pool == Bytes::ZERO { Verdict::No } else { verdict });
        if pool + self.need.for_batch(self.batch) < self.pool + need.for_batch(self.batch)
            || self.pool == Bytes::TOO_LARGE
        {
            (self.pool, self.need) = (pool, need);
        }
        self.sequences = self.sequences.into_iter().chain(need.sequences_in(pool)).min();
        self.tokens = self.tokens.into_iter().chain(tokens).min();
    }

    /// Counts a GPU on which the engine's share of `whole` must come to `inside`.
    pub(in crate::engine) fn need_share(&mut self, inside: Bytes, whole: Bytes) {
        let (share, most) = self.least_share.unwrap_or_default();
        let own = inside.as_f64() / whole.as_f64().max(1.0);
        self.least_share = Some((share.max(own), most.max(whole)));
    }

    /// Counts a limit on a replica's running sequences that its pool's size does not show.
    pub(in crate::engine) fn limit_sequences(&mut self, most: u64) {
        self.sequences = Some(self.sequences.map_or(most, |known| known.min(most)));
    }

    /// The first refusal is the one that is reported.
    pub(in crate::engine) fn refuse(&mut self, why: impl Into<Phrase>) {
        self.verdict = Verdict::No;
        self.refusal.get_or_insert(why.into());
    }

    /// The memory on each GPU, whose numbers are in the order of their ranks.
    fn placement(&self, ranks: &[usize]) -> Placement {
        let mut placement = Placement::in_ram(ranks.len(), Usage::default());
        for (index, stage) in self.stages.iter().enumerate() {
            for &number in self.layout.gpus_of_stage(index, ranks) {
                placement.gpus[number] = stage.gpu;
                placement.host.weights += stage.host.weights;
            }
        }
        placement
    }

    /// Whether the engine starts and takes a sequence of the full context.
    pub(in crate::engine) fn holds_one_sequence(&self) -> bool {
        self.refusal.is_none() && self.pool > Bytes::ZERO && self.pool >= self.need.longest
    }
}

/// Leaves out each GPU that is just like the one before it, since a rig may have thousands.
pub(in crate::engine) fn distinct<'b>(
    budgets: impl Iterator<Item = &'b &'b GpuBudget>,
) -> impl Iterator<Item = &'b GpuBudget> {
    let mut last: Option<&GpuBudget> = None;
    budgets.copied().filter(move |&budget| {
        let is_like =
            |it: &GpuBudget| Arc::ptr_eq(&it.gpu, &budget.gpu) && it.reserved == budget.reserved;
        !last.replace(budget).is_some_and(is_like)
    })
}

impl Served<'_> {
    /// The GPUs' numbers in the order of their ranks: the largest first, so that any left idle are
    /// the smallest. A pasted command takes them as they come.
    fn ranks(&self, budgets: &[GpuBudget]) -> Vec<usize> {
        let mut numbers: Vec<_> = (0..budgets.len()).collect();
        if !self.as_written {
            numbers.sort_by_key(|&number| Reverse(budgets[number].gpu.capacity));
        }
        numbers
    }

    /// The first layout with the best verdict, or why the engine refuses them all. `attempt` gets
    /// the GPUs in the order of their ranks.
    pub(in crate::engine) fn best<L>(
        &self,
        budgets: &[GpuBudget],
        attempt: impl Fn(Layout, &[&GpuBudget]) -> Attempt<L>,
    ) -> Result<Attempt<L>, String> {
        let refused = |why| format!("{} refuses to start: {why}", self.rules.engine);
        if let Some(why) = self.refusal.clone() {
            return Err(refused(why));
        }
        let ranked: Vec<_> =
            self.ranks(budgets).into_iter().map(|number| &budgets[number]).collect();
        let is_mixed = budgets.iter().any(|budget| budget.gpu.capacity != budgets[0].gpu.capacity);
        let mut best: Option<Attempt<L>> = None;
        for layout in self.layouts(budgets.len(), is_mixed) {
            let attempt = attempt(layout, &ranked);
            if attempt.verdict == Verdict::Fits {
                return Ok(attempt);
            }
            best = best.into_iter().chain([attempt]).min_by_key(|attempt| attempt.verdict);
        }
        best.ok_or_else(|| refused(self.why_no_layout(budgets.len())))
    }

    /// The start of a command: its variables, then `program`.
    pub(in crate::engine) fn command(
        &self,
        program: &str,
        layout: Layout,
        machine: &Machine,
    ) -> Run {
        let (mut command, used) =
            (Run::new(program), &self.ranks(&machine.budgets)[..layout.gpus()]);
        if !used.iter().copied().eq(0..used.len()) {
            command.variable(CUDA_VISIBLE_DEVICES, with_commas(used));
        }
        command
    }

    /// The outcome of an attempt, without its command.
    pub(in crate::engine) fn outcome<L>(
        &self,
        context: Tokens,
        machine: &Machine,
        attempt: &Attempt<L>,
        stepping: Stepping,
    ) -> Outcome {
        let (layout, pool) = (attempt.layout, attempt.pool);
        let ranks = self.ranks(&machine.budgets);
        let placement = attempt.placement(&ranks);
        let sequences = attempt.sequences.map(|count| count.saturating_mul(layout.data as u64));
        let host = placement.host.total();
        let typical_length = self.typical_length(context);
        let (verdict, reason) = match (attempt.verdict, &attempt.refusal) {
            (Verdict::No, Some(why)) => (Verdict::No, Reason::Refused(why.clone())),
            (Verdict::No, None) => (Verdict::No, self.shortage(attempt)),
            _ if host > Bytes::ZERO => match machine.cannot_offload(host) {
                Some(why) => (Verdict::No, Reason::CannotOffload(why)),
                None => (Verdict::Offload, Reason::Offloaded { split: None, ram: host }),
            },
            (verdict, _) => {
                let spare = pool - attempt.need.for_batch(attempt.batch);
                let sequences = sequences.map(|count| (count, typical_length));
                (verdict, Reason::PoolHolds { pool, replicas: layout.data, sequences, spare })
            }
        };
        let tokens = attempt.tokens.map(Tokens::new);
        let pool = Pool {
            layout,
            bytes: pool,
            tokens,
            sequences,
            typical_length,
            static_fraction: None,
            stated_share: None,
            least_share: attempt.least_share,
            is_taken: true,
        };
        Outcome {
            work: Some(self.work(machine, &ranks, attempt, stepping)),
            details: Details { pool: Some(pool), ..Details::default() },
            notes: if verdict == Verdict::No { Vec::new() } else { self.notes(layout, machine) },
            caveats: self.warnings(context, layout),
            ..Outcome::new(verdict, reason, placement)
        }
    }

    fn shortage<L>(&self, attempt: &Attempt<L>) -> Reason {
        let (engine, pool) = (self.rules.engine, attempt.pool);
        if pool == Bytes::ZERO {
            return Reason::NoPool(engine);
        }
        let holds_one = attempt.need.longest <= pool;
        let sequences = if holds_one { attempt.batch } else { 1 };
        let starts = holds_one || self.rules.starts_with_short_pool;
        let need = attempt.need.for_batch(sequences);
        Reason::PoolTooSmall { engine, starts, sequences, need, pool }
    }

    fn notes(&self, layout: Layout, machine: &Machine) -> Vec<Note> {
        let mut notes = self.checkpoint.notes(self.model, self.shell);
        notes.extend(self.draft.iter().filter_map(|draft| draft.note.clone().map(Note::remark)));
        let (used, gpus) = (layout.gpus(), machine.budgets.len());
        if used < gpus {
            notes.push(Note::IdleGpus { used, all: gpus });
        }
        if used > GPUS_PER_NODE && !self.as_written {
            let (nodes, (flags, others)) = (used.div_ceil(GPUS_PER_NODE), self.rules.node_flags);
            notes.push(Note::remark(format!(
                "Over {nodes} nodes, run it on each with `--nnodes {nodes} {flags}`{others}."
            )));
        }
        notes
    }

    fn warnings(&self, context: Tokens, layout: Layout) -> Vec<Caveat> {
        let mut idle = Vec::new();
        if let Some(average) = self.average_context
            && average > context
        {
            let why = format!("the context of {context} is shorter");
            idle.push(Caveat::no_effect(&format!("average-context {average}"), why));
        }
        if layout.expert && self.model.dims.experts > 0 && self.expert_ways(layout) == 1 {
            let why = "one GPU holds all of a layer's experts";
            idle.push(Caveat::no_effect("expert-parallel", why));
        }
        idle
    }
}
