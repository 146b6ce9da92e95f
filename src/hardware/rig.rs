//! The GPUs that run a model together.

use std::sync::Arc;

use super::{Gpu, Vendor};
use crate::units::Bytes;

/// The variable that shows a program only some GPUs. ROCm reads it too.
pub(crate) const CUDA_VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";
/// The variable and value under which CUDA counts GPUs as `nvidia-smi` does, and not from the fastest.
pub(crate) const PCI_ORDER: (&str, &str) = ("CUDA_DEVICE_ORDER", "PCI_BUS_ID");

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

    pub(crate) fn has_unlike_nvidia_gpus(&self) -> bool {
        let mut names =
            self.gpus.iter().filter(|gpu| gpu.vendor == Some(Vendor::Nvidia)).map(|gpu| &gpu.name);
        names.next().is_some_and(|first| names.any(|name| name != first))
    }

    /// Whether `CUDA_VISIBLE_DEVICES` can keep a program to some of its GPUs, by their numbers in the rig.
    pub(crate) fn can_be_parted(&self) -> bool {
        let all =
            |vendor| self.gpus.iter().all(|gpu| gpu.vendor.unwrap_or(Vendor::Nvidia) == vendor);
        self.gpus.len() > 1 && (all(Vendor::Nvidia) || all(Vendor::Amd))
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
