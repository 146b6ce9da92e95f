//! SGLang on a rig: its pool is `free x fraction - weights` (`mem_cache/kv_cache_configurator.py`).

use super::cache::Pools;
use super::fraction::{LEAST_OUTSIDE, SMALLEST_CHUNK, Step, total_memory};
use super::server::SglangServer;
use crate::caveat::{Caveat, Phrase, phrase};
use crate::engine::serving::gpus::{Generation, GpuClass};
use crate::engine::serving::{
    Attempt, Layout, Loading, Need, Stage, StageUsage, Stepping, distinct,
};
use crate::engine::{Outcome, Profile, Runner};
use crate::error::Result;
use crate::model::Kind;
use crate::placement::{Footprint, GpuBudget, Machine, Usage, Verdict, search};
use crate::units::{Bytes, Tokens};

/// The context of a model whose config states none (`get_context_length`).
const ASSUMED_LIMIT: Tokens = Tokens::new(2048);

/// How SGLang is started, beyond its layout.
#[derive(Clone, Copy, Debug)]
pub(super) struct SglangLaunch {
    pub step: Step,
    /// As the command has it, or would.
    pub fraction: f64,
    /// What SGLang multiplies it by.
    factor: f64,
    /// Whether the command must state the fraction.
    pub states_fraction: bool,
    /// The GPU's own default for the chunk.
    pub usual_chunk: u64,
    /// The least that is free on any GPU once CUDA and NCCL are up.
    free: Bytes,
}

impl Runner for SglangServer<'_> {
    fn profile(&self) -> Profile {
        self.setup.profile(&self.settings.release.to_string())
    }

    /// SGLang starts with a pool under the model's limit, and then takes requests up to the pool's size.
    fn default_context(&self, machine: &Machine) -> Option<Tokens> {
        let limit = self.setup.model.dims.max_context.unwrap_or(ASSUMED_LIMIT);
        let holds = |tokens| {
            self.best(Tokens::new(tokens), &machine.budgets).is_ok_and(|it| it.holds_one_sequence())
        };
        search::largest(1..=limit.get(), holds).map(Tokens::new)
    }

    fn footprint(&self, context: Tokens) -> Footprint {
        let gpu = self.on_one_gpu(context);
        let draft = self.without_draft.as_ref().map(|plain| {
            let plain = plain.on_one_gpu(context);
            gpu.weights + gpu.cache - plain.weights - plain.cache
        });
        Footprint { gpu, draft, ..Footprint::default() }
    }

    fn verdict_without_offload(&self, context: Tokens, budgets: &[GpuBudget]) -> Verdict {
        self.best(context, budgets).map_or(Verdict::No, |attempt| attempt.verdict)
    }

    fn place(&self, context: Tokens, machine: &Machine) -> Result<Outcome> {
        let attempt = match self.best(context, &machine.budgets) {
            Ok(attempt) => attempt,
            Err(reason) => return Ok(Outcome::refused(machine, reason)),
        };
        let (setup, launch) = (&self.setup, attempt.launch);
        let running = self.running_limit().map(|most| attempt.layout.per_attention_replica(most));
        let stepping = Stepping {
            tokens: launch.step.chunk,
            sequences: running.unwrap_or(u64::MAX),
            has_graphs: self.settings.has_decode_graphs,
            splits_context: false,
        };
        let mut outcome = setup.outcome(context, machine, &attempt, stepping);
        outcome.details.pool.iter_mut().for_each(|it| it.static_fraction = Some(launch.fraction));

        let mut checkpoint = setup.checkpoint.clone();
        if !setup.as_written
            && self.why_too_large_to_quantize(attempt.layout, launch.free).is_some()
        {
            checkpoint.loading = Loading::Missing;
            outcome.notes.extend(checkpoint.notes(setup.model, setup.shell).into_iter().take(1));
        }
        outcome.command = Some(self.command(&checkpoint, context, &attempt, machine));
        if attempt.verdict.is_held() && self.is_cramped(&launch) {
            outcome
                .caveats
                .push(Caveat::HighFraction { fraction: launch.fraction, left: launch.outside() });
        }
        Ok(outcome)
    }
}

impl SglangLaunch {
    fn inside(&self) -> Bytes {
        self.free.scaled(self.fraction * self.factor)
    }

    fn outside(&self) -> Bytes {
        self.free - self.inside()
    }
}

impl SglangServer<'_> {
    /// On one GPU that is large enough, with an H100's defaults.
    fn on_one_gpu(&self, context: Tokens) -> Usage {
        let layout = Layout::ONE_GPU;
        let step = self.step(Bytes::gib(80), layout);
        self.usage(
            context,
            layout,
            &self.setup.stages(layout, GpuClass::H100)[0],
            step,
            GpuClass::H100,
        )
        .0
    }

    /// What one GPU of a stage holds, what sequences need of its pool, and how the pool is spent.
    fn usage(
        &self,
        context: Tokens,
        layout: Layout,
        stage: &Stage,
        step: Step,
        class: GpuClass,
    ) -> (Usage, Need, Pools) {
        let (setup, pools) = (&self.setup, self.pools(layout, stage, step, class));
        let typical = setup.typical_length(context);
        let need = if setup.model.kind == Kind::Encoder {
            Need::default()
        } else {
            pools.need(context, typical)
        };
        let usage = Usage {
            weights: stage.weights,
            cache: need.for_batch(setup.batch_per_replica(layout)),
            compute: step.activations() + self.encoder_cache(class),
            overhead: class.context(layout.tensor * layout.pipeline) + step.graphs(),
            reads: stage.reads,
        };
        (usage, need, pools)
    }

    /// What a multimodal model's cache of encoded inputs takes from the pool.
    fn encoder_cache(&self, class: GpuClass) -> Bytes {
        let is_qwen_3_vl =
            self.setup.model.config.model_type().is_some_and(|it| it.starts_with("qwen3_vl"));
        match self.settings.release {
            release if !self.is_multimodal || !release.reserves_for_images() => Bytes::ZERO,
            release
                if release.is_current()
                    && is_qwen_3_vl
                    && class.generation == Generation::Hopper =>
            {
                Bytes::gib(1)
            }
            _ => Bytes::mib(100),
        }
    }

    fn best(
        &self,
        context: Tokens,
        budgets: &[GpuBudget],
    ) -> Result<Attempt<SglangLaunch>, String> {
        self.setup.best(budgets, |layout, ranked| self.best_launch(context, layout, ranked))
    }

    /// SGLang's defaults if they hold the request. Otherwise the highest fraction that is safe,
    /// and then a smaller chunk, which lets the fraction go higher still.
    fn best_launch(
        &self,
        context: Tokens,
        layout: Layout,
        ranked: &[&GpuBudget],
    ) -> Attempt<SglangLaunch> {
        let used = || distinct(ranked[..layout.gpus()].iter());
        let in_use = GpuClass::of(&ranked[0].gpu).context(layout.tensor * layout.pipeline);
        let free = used().map(|budget| budget.free() - in_use).min().unwrap_or_default();
        let total = used().map(|budget| total_memory(&budget.gpu)).min().unwrap_or_default();
        let (step, stated) = (self.step(total, layout), self.settings.fraction);
        let fraction = stated.unwrap_or_else(|| self.default_fraction(total, layout, step));
        let usual_chunk = self.usual_step(total, layout).chunk;
        let factor = self.fraction_factor(context, layout, &ranked[0].gpu);
        let usual = SglangLaunch {
            step,
            fraction,
            factor,
            states_fraction: stated.is_some(),
            usual_chunk,
            free,
        };

        let mut best = self.attempt(context, layout, usual, ranked);
        if stated.is_some() || self.setup.as_written {
            return best;
        }
        for chunk in [step.chunk, self.settings.chunk.unwrap_or(SMALLEST_CHUNK)] {
            if best.verdict == Verdict::Fits {
                break;
            }
            let step = Step { chunk, ..step };
            let fraction = step.highest_fraction(free, factor);
            let launch = SglangLaunch { step, fraction, states_fraction: true, ..usual };
            let raised = self.attempt(context, layout, launch, ranked);
            if raised.verdict < best.verdict || best.verdict == Verdict::No {
                best = raised;
            }
        }
        best
    }

    fn attempt(
        &self,
        context: Tokens,
        layout: Layout,
        launch: SglangLaunch,
        ranked: &[&GpuBudget],
    ) -> Attempt<SglangLaunch> {
        let (setup, class) = (&self.setup, GpuClass::of(&ranked[0].gpu));
        let mut attempt = Attempt::new(setup, layout, launch);
        let states_no_limit =
            setup.model.dims.max_context.is_none() && setup.model.config.model_type().is_some();
        if states_no_limit && context > ASSUMED_LIMIT && !self.settings.allows_longer {
            attempt.refuse(format!(
                "SGLang refuses to start: it takes {} tokens at most from a model that states no limit",
                ASSUMED_LIMIT.get()
            ));
        }
        for (index, stage) in setup.stages(layout, class).iter().enumerate() {
            let (usage, need, pools) = self.usage(context, layout, stage, launch.step, class);
            let left = launch.inside() - stage.weights - self.encoder_cache(class);
            let pool =
                self.settings.max_total_tokens.map_or(left, |it| left.min(pools.for_tokens(it)));
            for budget in distinct(layout.gpus_of_stage(index, ranked)) {
                if let Some(why) = setup.unsupported_on(&budget.gpu, &self.requirements) {
                    attempt.refuse(why);
                }
                // The headroom may lie outside the fraction, where the default leaves much unused.
                let verdict = match budget.judge(usage.total(), budget.free()) {
                    _ if usage.cache > pool => Verdict::No,
                    Verdict::Fits if !self.is_cramped(&launch) => Verdict::Fits,
                    _ => Verdict::Tight,
                };
                attempt.add_pool(verdict, pool, need, pools.tokens_in(pool));
                // A pool of nothing is refused, even where no sequence needs one.
                let inside =
                    stage.weights + self.encoder_cache(class) + usage.cache.max(Bytes::mib(64));
                attempt.need_share(inside, launch.free.scaled(launch.factor));
            }
            if let Some(most) = pools.most_requests {
                attempt.limit_sequences(most);
                let batch = setup.batch_per_replica(layout);
                if most == 0 {
                    attempt.refuse("SGLang refuses to start: --max-mamba-cache-size has too few slots for one request");
                } else if most < batch && self.settings.hybrid.state_slots.is_some() {
                    attempt.refuse(format!("SGLang starts, but --max-mamba-cache-size has slots for only {most} of {batch} sequences"));
                }
            }
            attempt.stages.push(StageUsage { gpu: usage, ..StageUsage::default() });
        }
        if let Some(why) = self.why_refused(layout, &launch, ranked) {
            attempt.refuse(why);
        } else if attempt.pool == Bytes::ZERO {
            let fraction = launch.fraction;
            attempt.refuse(format!("SGLang refuses to start: the weights leave no KV pool within --mem-fraction-static {fraction}"));
        }
        attempt
    }

    /// Whether the fraction leaves less for activations and graphs than they are taken to need.
    fn is_cramped(&self, launch: &SglangLaunch) -> bool {
        launch.fraction > launch.step.highest_fraction(launch.free, launch.factor)
    }

    fn why_refused(
        &self,
        layout: Layout,
        launch: &SglangLaunch,
        ranked: &[&GpuBudget],
    ) -> Option<Phrase> {
        let most_free = distinct(ranked[..layout.gpus()].iter()).map(GpuBudget::free).max()?;
        let least_free = distinct(ranked[..layout.gpus()].iter()).map(GpuBudget::free).min()?;
        if layout.tensor > 1 && least_free < most_free.scaled(0.9) {
            return Some(phrase![
                "SGLang refuses to start: tensor parallelism needs GPUs whose free memory is within 10%, and these have ",
                least_free,
                " and ",
                most_free
            ]);
        }
        if launch.states_fraction && launch.outside() < LEAST_OUTSIDE {
            let cause =
                format!("SGLang runs out of memory: --mem-fraction-static {}", launch.fraction);
            let left = launch.outside();
            return Some(phrase![cause, " leaves only ", left, " for activations and graphs"]);
        }
        self.setup.as_written.then(|| self.why_too_large_to_quantize(layout, launch.free))?
    }

    fn why_too_large_to_quantize(&self, layout: Layout, free: Bytes) -> Option<Phrase> {
        let stages = self.before_quantizing.as_ref()?.stages(layout, GpuClass::H100);
        let weights = stages.iter().map(|stage| stage.weights).max()?;
        let cause = "SGLang runs out of memory: --quantization fp8 first loads ";
        (weights > free).then(|| phrase![cause, weights, " at 16 bits; name an FP8 checkpoint"])
    }
}
