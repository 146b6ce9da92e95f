//! The GPUs that run a model together.

use std::sync::Arc;

use super::Gpu;
use crate::units::Bytes;

/// One or more GPUs that work together.
#[derive(Clone, Debug)]
pub struct Rig {
    /// Never empty: a rig with no GPU has one device with no memory, named CPU.
    pub(crate) gpus: Vec<Arc<Gpu>>,
    /// The machine's free RAM, if the rig was detected.
    pub(crate) ram: Option<Bytes>,
}

impl Rig {
    /// Its canonical name, which the catalog reads back: `2x RTX 4090`, `RTX 5090 + RTX 3090`.
    pub fn name(&self) -> String {
        let runs = self.gpus.chunk_by(|a, b| a.name == b.name).map(|run| match run.len() {
            1 => run[0].name.clone(),
            count => format!("{count}x {}", run[0].name),
        });
        runs.collect::<Vec<_>>().join(" + ")
    }

    /// Whether it has no GPU, so that a model can only run in RAM.
    pub(crate) fn is_cpu(&self) -> bool {
        self.gpus.iter().all(|gpu| gpu.is_cpu())
    }

    /// Its GPU, if all of its GPUs are alike and more of them can be added.
    pub(crate) fn repeatable_gpu(&self) -> Option<&Arc<Gpu>> {
        let first = self.gpus.first()?;
        if first.unified || first.is_mig_instance || self.is_cpu() {
            return None;
        }
        self.gpus.iter().all(|gpu| gpu.name == first.name).then_some(first)
    }

    /// The GPUs with these numbers, in this order.
    pub(crate) fn part(&self, numbers: &[usize]) -> Self {
        Self { gpus: numbers.iter().map(|&it| self.gpus[it].clone()).collect(), ram: self.ram }
    }

    /// A rig of `count` such GPUs.
    pub(crate) fn grown_to(&self, count: usize) -> Option<Self> {
        Some(Self { gpus: vec![self.repeatable_gpu()?.clone(); count], ram: self.ram })
    }
}
