//! How a model is spread over GPUs.

use std::ops::Range;

/// The GPUs of one machine, as servers are built and rented.
pub(crate) const GPUS_PER_NODE: usize = 8;
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Layout {
    pub tensor: usize,
    pub pipeline: usize,
    /// The replicas, each with its own KV pool.
    pub data: usize,
    /// Each GPU holds whole experts.
    pub expert: bool,
    /// The replicas are of attention alone, and lie within the tensor-parallel GPUs.
    pub dp_attention: bool,
}

impl Layout {
    pub(in crate::engine) const ONE_GPU: Self =
        Self { tensor: 1, pipeline: 1, data: 1, expert: false, dp_attention: false };

    pub(in crate::engine) fn gpus(self) -> usize {
        self.whole_replicas() * self.pipeline * self.tensor
    }

    /// The replicas that have GPUs of their own.
    pub(in crate::engine) fn whole_replicas(self) -> usize {
        if self.dp_attention { 1 } else { self.data }
    }

    /// The GPUs that share one attention layer and its cache.
    pub(in crate::engine) fn attention_ways(self) -> u64 {
        (if self.dp_attention { self.tensor / self.data } else { self.tensor }) as u64
    }

    /// Under DP attention, each replica's part of a limit on one server.
    pub(in crate::engine) fn per_attention_replica(self, limit: u64) -> u64 {
        (limit / if self.dp_attention { self.data as u64 } else { 1 }).max(1)
    }

    /// The GPUs of one pipeline stage, in every replica. Ranks go by replica, then by stage.
    pub(in crate::engine) fn gpus_of_stage<T>(
        self,
        stage: usize,
        gpus: &[T],
    ) -> impl Iterator<Item = &T> {
        let groups = gpus[..self.gpus()].chunks(self.tensor);
        groups.skip(stage).step_by(self.pipeline).flatten()
    }

    /// Each stage's layers. Leftovers go one each to the later stages, and `spares_last` leaves
    /// out the last one, which also has the output head.
    pub(super) fn layers(
        self,
        layers: usize,
        spares_last: bool,
    ) -> impl Iterator<Item = Range<usize>> {
        let (each, leftover) = (layers / self.pipeline, layers % self.pipeline);
        let end = self.pipeline - usize::from(spares_last);
        let longer = end - leftover..end;
        (0..self.pipeline).scan(0, move |next, stage| {
            let start = *next;
            *next += each + usize::from(longer.contains(&stage));
            Some(start..*next)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leftover_layers_go_where_each_engine_puts_them() {
        // DeepSeek-V3's 61 layers on 4 stages, as each engine's `get_pp_indices` deals them.
        let sizes = |spares_last| -> Vec<_> {
            let layout = Layout { pipeline: 4, ..Layout::ONE_GPU };
            layout.layers(61, spares_last).map(|layers| layers.len()).collect()
        };
        assert_eq!(sizes(true), [15, 15, 16, 15]);
        assert_eq!(sizes(false), [15, 15, 15, 16]);
    }
}
