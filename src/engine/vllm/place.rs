//! vLLM on a rig: the layout, the pool that is left, and the offload if nothing else helps.

use super::launch::{Scheduler, VllmLaunch};
use super::server::VllmServer;
use crate::caveat::{Caveat, phrase};
use crate::engine::serving::gpus::{Generation, GpuClass};
use crate::engine::serving::{Attempt, Layout, Stage, Stepping, distinct};
use crate::engine::{Note, Outcome, Profile, Reason, Runner};
use crate::error::Result;
use crate::hardware::Vendor;
use crate::limits;
use crate::placement::{Footprint, GpuBudget, Machine, Verdict, search};
use crate::units::{Bytes, Tokens};

/// The attention kernels for CUDA take only blocks that are a multiple of this.
const KERNEL_BLOCK: u64 = 16;

impl Runner for VllmServer<'_> {
    fn profile(&self) -> Profile {
        let profile = self.setup.profile(&self.settings.release.to_string());
        Profile { places_as_told: self.stated_offload() > Bytes::ZERO, ..profile }
    }

    fn default_context(&self, machine: &Machine) -> Option<Tokens> {
        let model = self.setup.model;
        let rope_type =
            ["rope_scaling.rope_type", "rope_scaling.type", "rope_parameters.rope_type"];
        let is_longrope = rope_type
            .iter()
            .find_map(|key| model.config.get(key))
            .is_some_and(|it| it == "longrope" || it == "su");
        // LongRoPE changes how short texts are read too, so vLLM keeps to the original length.
        let original =
            if is_longrope { model.config.count("original_max_position_embeddings") } else { None };
        let limit = original.map(Tokens::new).or(model.dims.max_context);
        if !self.settings.fits_context {
            return limit;
        }
        let holds = |tokens| {
            let best = self.best(Tokens::new(tokens), &machine.budgets, self.stated_offload());
            best.is_ok_and(|attempt| attempt.holds_one_sequence())
        };
        search::largest(1..=limit.map_or(limits::CONTEXT, Tokens::get), holds)
            .map(Tokens::new)
            .or(limit)
    }

    fn footprint(&self, context: Tokens) -> Footprint {
        let gpu = self.on_one_gpu(context);
        let draft = self
            .without_draft
            .as_ref()
            .map(|plain| gpu.total() - plain.on_one_gpu(context).total());
        Footprint { gpu, draft, ..Footprint::default() }
    }

    fn verdict_without_offload(&self, context: Tokens, budgets: &[GpuBudget]) -> Verdict {
        self.best(context, budgets, Bytes::ZERO).map_or(Verdict::No, |attempt| attempt.verdict)
    }

    fn place(&self, context: Tokens, machine: &Machine) -> Result<Outcome> {
        let stated = match self.best(context, &machine.budgets, self.stated_offload()) {
            Ok(attempt) => self.outcome(machine, &attempt),
            Err(reason) => return Ok(Outcome::refused(machine, reason)),
        };
        if stated.verdict != Verdict::No
            || self.settings.cpu_offload.is_some()
            || self.setup.as_written
        {
            return Ok(stated);
        }
        Ok(match self.least_offload(context, machine) {
            Some(offloaded) if offloaded.verdict == Verdict::Offload => offloaded
                .and(stated.reasons.into_iter().map(|it| Reason::WithoutOffload(it.into()))),
            Some(offloaded) => stated.and(offloaded.reasons),
            None => stated,
        })
    }
}

impl VllmServer<'_> {
    fn stated_offload(&self) -> Bytes {
        self.settings.cpu_offload.unwrap_or_default()
    }

    /// The fewest whole GiB of `--cpu-offload-gb` that leave the headroom.
    fn least_offload(&self, context: Tokens, machine: &Machine) -> Option<Outcome> {
        let offloading = |gib| {
            let attempt = self.best(context, &machine.budgets, Bytes::gib(gib)).ok()?;
            if attempt.verdict == Verdict::Fits { Some(attempt) } else { None }
        };
        let weights = self.for_rig(&machine.budgets).on_one_gpu(context).weights;
        let most = weights.get().div_ceil(Bytes::gib(1).get());
        offloading(most)?;
        let least = search::smallest(most, |gib| offloading(gib).is_some())?;
        Some(self.outcome(machine, &offloading(least)?))
    }

    fn for_rig(&self, budgets: &[GpuBudget]) -> &Self {
        budgets.first().map_or(self, |first| self.on(&first.gpu))
    }

    fn best(
        &self,
        context: Tokens,
        budgets: &[GpuBudget],
        offload: Bytes,
    ) -> Result<Attempt<VllmLaunch>, String> {
        let server = self.for_rig(budgets);
        server.setup.best(budgets, |layout, ranked| {
            let usual = self.settings.release.usual_scheduler(&ranked[0].gpu);
            let scheduler = server.scheduler(usual, context, layout);
            let generation = GpuClass::of(&ranked[0].gpu).generation;
            server.attempt(
                VllmLaunch { context, layout, generation, offload, scheduler, usual },
                ranked,
            )
        })
    }

    /// Full decode graphs need a block of recurrent state for each of `--max-num-seqs`, so that
    /// setting is lowered if the pool has too few and it was not stated.
    fn attempt(&self, launch: VllmLaunch, ranked: &[&GpuBudget]) -> Attempt<VllmLaunch> {
        let (mut attempt, state_blocks) = self.size_pools(launch, ranked);
        let sequences = launch.scheduler.sequences;
        if !attempt.verdict.is_held() || state_blocks >= sequences || self.settings.enforce_eager {
            return attempt;
        }
        if self.settings.max_num_seqs.is_some() || self.setup.as_written {
            attempt.refuse(format!(
                "vLLM refuses to start: the pool has {state_blocks} blocks of recurrent state, fewer than --max-num-seqs {sequences}"
            ));
            return attempt;
        }
        let sequences = (state_blocks / 2).max(self.setup.batch_per_replica(launch.layout));
        let scheduler = Scheduler { sequences, ..launch.scheduler };
        self.size_pools(VllmLaunch { scheduler, ..launch }, ranked).0
    }

    /// The attempt, and the fewest blocks of recurrent state in any of its pools.
    fn size_pools(&self, launch: VllmLaunch, ranked: &[&GpuBudget]) -> (Attempt<VllmLaunch>, u64) {
        let (setup, layout) = (&self.setup, launch.layout);
        let (mut attempt, mut state_blocks) = (Attempt::new(setup, layout, launch), u64::MAX);
        if let Some(size) = self.settings.block_size
            && !size.is_multiple_of(KERNEL_BLOCK)
            && ranked[0].gpu.vendor != Some(Vendor::Amd)
        {
            attempt.refuse(format!(
                "vLLM refuses to start: --block-size {size} is no multiple of {KERNEL_BLOCK}"
            ));
        }
        if matches!(launch.generation, Generation::Hopper | Generation::Blackwell)
            && self.has_alibi_on_fp8()
        {
            attempt.refuse(
                "vLLM refuses to start: ALiBi takes no fp8 KV cache here (try --kv-type fp16)",
            );
        }
        let class = GpuClass::of(&ranked[0].gpu);
        for (index, stage) in setup.stages(layout, class).iter().enumerate() {
            if self.lacks_a_lender(stage) {
                attempt.refuse("vLLM refuses to start: layers that share a KV cache would be in different pipeline stages");
            }
            let memory = self.memory(&launch, stage, class);
            for budget in distinct(layout.gpus_of_stage(index, ranked)) {
                let unsupported = setup.unsupported_on(&budget.gpu, &self.requirements);
                let pool = unsupported
                    .map_or_else(|| self.pool(&memory, budget), |why| Err(why.into()))
                    .unwrap_or_else(|why| {
                        attempt.refuse(why);
                        Bytes::ZERO
                    });
                // vLLM logs the tokens as its concurrency times the context.
                let held = u128::from(pool.get()) * u128::from(launch.context.get());
                let tokens = held
                    .checked_div(memory.need.longest.get().into())
                    .and_then(|it| it.try_into().ok());
                let verdict = budget.judge(memory.usage.gpu.cache, pool);
                let wanted = self
                    .settings
                    .kv_cache_memory
                    .unwrap_or(memory.usage.gpu.cache + budget.headroom());
                attempt.need_share(self.beside_the_pool(&memory) + wanted, budget.gpu.capacity);
                attempt.add_pool(verdict, pool, memory.need, tokens);
                if let Some(blocks) = self
                    .state_block(&launch, stage)
                    .and_then(|block| pool.get().checked_div(block.get()))
                {
                    state_blocks = state_blocks.min(blocks);
                }
            }
            attempt.stages.push(memory.usage);
        }
        if let Some(why) = self
            .why_too_small(launch.scheduler, launch.context)
            .or_else(|| self.why_no_copies(layout))
        {
            attempt.refuse(format!("vLLM refuses to start: {why}"));
        }
        (attempt, state_blocks)
    }

    /// Whether a layer reads the cache of an earlier one that is in another stage.
    fn lacks_a_lender(&self, stage: &Stage) -> bool {
        let attentions = || self.setup.layers_in(stage).filter_map(|(layer, _)| layer.attention);
        let has_lender = |span| attentions().any(|it| it.caches > 0 && it.span == span);
        !stage.is_first && attentions().any(|it| !has_lender(it.span))
    }

    /// Decode context parallelism divides a cache among GPUs that would otherwise hold copies.
    fn why_no_copies(&self, layout: Layout) -> Option<String> {
        let ways = self.settings.decode_context_parallel;
        let attention = self.setup.model.attentions().next()?;
        let kv_heads = if attention.latent.is_some() { 1 } else { attention.kv_heads.max(1) };
        let copies = (layout.tensor as u64 / kv_heads).max(1);
        if copies.is_multiple_of(ways) {
            return None;
        }
        Some(format!(
            "--decode-context-parallel {ways} must divide the copies of the cache, of which this layout has {copies}"
        ))
    }

    fn outcome(&self, machine: &Machine, attempt: &Attempt<VllmLaunch>) -> Outcome {
        let (server, launch) = (self.for_rig(&machine.budgets), &attempt.launch);
        let stepping = Stepping {
            tokens: launch.scheduler.tokens,
            sequences: launch.scheduler.sequences,
            has_graphs: !server.settings.enforce_eager,
            splits_context: server.settings.decode_context_parallel > 1,
        };
        let mut outcome = server.setup.outcome(launch.context, machine, attempt, stepping);
        outcome.command = Some(server.command(launch, machine));
        if let Some(pool) = &mut outcome.details.pool {
            let settings = &server.settings;
            pool.stated_share = settings.utilization.filter(|_| settings.kv_cache_memory.is_none());
            if let (Some((_, whole)), Some(_)) = (&mut pool.least_share, settings.kv_cache_memory) {
                // No larger share adds a byte to a fixed pool.
                *whole = Bytes::TOO_LARGE;
            }
            pool.is_taken = attempt.need.longest > Bytes::ZERO || pool.stated_share.is_some();
        }
        if !std::ptr::eq(server, self) {
            outcome.caveats.push(Caveat::Float32Fallback);
        }
        let (most, batch) =
            (launch.scheduler.sequences * launch.layout.data as u64, server.setup.batch);
        if most < batch && server.setup.as_written {
            outcome.caveats.push(Caveat::BatchCut { batch, most, flag: "--max-num-seqs" });
        }
        let most_offloaded =
            attempt.stages.iter().map(|stage| stage.host.weights).max().unwrap_or_default();
        if self.stated_offload() > most_offloaded {
            let why = phrase!["a GPU has only ", most_offloaded, " of layers"];
            outcome.caveats.push(Caveat::no_effect("cpu-offload-gb past the layers' size", why));
        }
        if server.vision.is_some() && !outcome.verdict.is_held() {
            outcome.notes.push(Note::remark(
                "For text alone, --language-model-only frees the image encoder's memory.",
            ));
        }
        outcome
    }
}
