//! Chooses which layers and experts go on which GPU.

use super::cache::PADDING;
use super::model::{LlamaModel, Offload};
use super::settings::DEFAULT_FIT_TARGET;
use crate::placement::{GpuBudget, layers, search};
use crate::units::{Bytes, Tokens};

/// `--fit-ctx`.
const DEFAULT_FIT_MIN_CONTEXT: u64 = 4096;

/// Where everything goes.
#[derive(Clone, Debug)]
pub(in crate::engine) struct LayerSplit {
    pub offload: Offload,
    /// The layers on each GPU. As the shares of `-ts`, they give exactly this split. It is
    /// empty if tensors are split.
    pub split: Vec<usize>,
}

impl LlamaModel<'_> {
    /// What the options keep in RAM. Past the layer count, `-ngl` and `--n-cpu-moe` mean all.
    pub(super) fn offload_by_options(&self) -> Offload {
        let (settings, all) = (&self.settings, self.layer_count());
        let expert_layers = if self.model.dims.experts > 0 { self.model.layers.len() } else { 0 };
        Offload {
            gpu_layers: settings.gpu_layers.unwrap_or(all).min(all),
            cpu_moe: settings.cpu_moe.unwrap_or(0).min(expert_layers),
            overrides: self.overrides_any_tensor(),
            kv_cache: settings.kv_cache_in_ram,
        }
    }

    /// Splits the layers by `--tensor-split`, else by free memory for a pasted command, else in
    /// the way that fits best.
    pub(in crate::engine) fn split(
        &self,
        context: Tokens,
        offload: Offload,
        budgets: &[GpuBudget],
    ) -> LayerSplit {
        if self.settings.splits_tensors() {
            return LayerSplit { offload, split: Vec::new() };
        }
        let sequence = self.layer_sequence(context, offload, budgets.len());
        let by_shares =
            |shares: Vec<f64>| layers::split_by_shares(sequence.layers.len(), shares.into_iter());
        let free_memory = || budgets.iter().map(|it| it.free().as_f64().max(1.0)).collect();
        let split = match self.settings.shares(budgets.len()) {
            Some(shares) => by_shares(shares),
            _ if self.settings.as_written => by_shares(free_memory()),
            _ => layers::best_split(&sequence, budgets),
        };
        LayerSplit { offload, split }
    }

    /// The least offloading that `fits`: by whole layers, and by experts first. Either is `None` if
    /// none does.
    pub(super) fn least_offloads(&self, fits: impl Fn(Offload) -> bool) -> [Option<Offload>; 2] {
        let (base, layers) = (self.offload_by_options(), self.model.layers.len());
        let most = |up_to: usize, offload: &dyn Fn(usize) -> Offload| {
            let kept = search::largest(0..=up_to as u64, |kept| fits(offload(kept as usize)))?;
            Some(offload(kept as usize))
        };
        let short_of_all = self.layer_count() - 1;
        let by_layers = most(short_of_all, &|gpu_layers| Offload { gpu_layers, ..base });
        if self.model.dims.experts == 0 {
            return [by_layers, None];
        }
        let by_experts =
            most(layers, &|kept| Offload { cpu_moe: layers - kept, ..base }).or_else(|| {
                most(short_of_all, &|gpu_layers| Offload { gpu_layers, cpu_moe: layers, ..base })
            });
        [by_layers, by_experts]
    }

    /// What `--fit` (`common/fit.cpp`) does to leave `margin` free on each GPU: it moves experts
    /// to RAM, and then whole layers. It also moves parts of one layer, which is not modelled.
    pub(in crate::engine) fn auto_fit(
        &self,
        context: Tokens,
        budgets: &[GpuBudget],
        margin: Bytes,
    ) -> LayerSplit {
        let budgets = with_margin(budgets, margin);
        let whole = self.offload_by_options();
        let holds = |offload| self.holds(context, offload, &budgets);
        let offload = if holds(whole) {
            whole
        } else {
            let [by_layers, by_experts] = self.least_offloads(holds);
            by_experts.or(by_layers).unwrap_or(Offload { gpu_layers: 0, ..whole })
        };
        let sequence = self.layer_sequence(context, offload, budgets.len());
        LayerSplit { offload, split: layers::best_split(&sequence, &budgets) }
    }

    /// The context that a command without `-c` gets on these GPUs.
    pub(super) fn auto_context(&self, budgets: &[GpuBudget]) -> Option<Tokens> {
        let budgets = with_margin(budgets, self.settings.fit_target.unwrap_or(DEFAULT_FIT_TARGET));
        let offload = self.offload_by_options();
        self.shortened_context(|context| {
            budgets.is_empty() || self.holds(context, offload, &budgets)
        })
    }

    /// The same on the CPU, with this much RAM if that is known.
    pub(super) fn auto_context_in_ram(&self, ram: Option<Bytes>) -> Option<Tokens> {
        let margin = self.settings.fit_target.unwrap_or(DEFAULT_FIT_TARGET);
        let need = |context| self.memory_without_gpu(context).total() + margin;
        self.shortened_context(|context| ram.is_none_or(|ram| need(context) <= ram))
    }

    /// The trained context, which `--fit` shortens before it moves anything to RAM.
    fn shortened_context(&self, fits: impl Fn(Tokens) -> bool) -> Option<Tokens> {
        // Sequences on a unified cache share one trained context.
        let sharing = if self.settings.kv_unified { self.batch } else { 1 };
        let trained = Tokens::new((self.model.dims.max_context?.get() / sharing).max(1));
        if self.settings.keeps_trained_context || fits(trained) {
            return Some(trained);
        }
        let least = self.settings.fit_min_context.map_or(DEFAULT_FIT_MIN_CONTEXT, Tokens::get);
        let least = (least / sharing).clamp(1, trained.get());
        let steps = search::largest(1..=trained.get() / PADDING, |steps| {
            fits(Tokens::new(steps * PADDING))
        });
        Some(Tokens::new(least.max(steps.unwrap_or(0) * PADDING)))
    }

    fn holds(&self, context: Tokens, offload: Offload, budgets: &[GpuBudget]) -> bool {
        layers::best_verdict(&self.layer_sequence(context, offload, budgets.len()), budgets)
            .is_held()
    }
}

/// The budgets with `margin` more reserved on each GPU.
fn with_margin(budgets: &[GpuBudget], margin: Bytes) -> Vec<GpuBudget> {
    let reduced =
        |budget: &GpuBudget| GpuBudget { reserved: budget.reserved + margin, ..budget.clone() };
    budgets.iter().map(reduced).collect()
}
