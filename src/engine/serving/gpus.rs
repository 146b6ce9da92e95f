//! What the runtime takes on each kind of GPU, and which GPUs are too old for a format.

use super::{Checkpoint, Served};
use crate::engine::CacheType;
use crate::hardware::Gpu;
use crate::model::Packing;
use crate::units::Bytes;

/// The kinds of GPU whose kernels, or whose allowances in published logs, differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine) struct GpuClass {
    /// An H100's size or more. Its libraries keep larger workspaces.
    pub is_large: bool,
    /// NVLink or Infinity Fabric, for which the collective library keeps buffers for every peer.
    pub has_fast_links: bool,
    pub generation: Generation,
}

/// The generations that have kernels of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine) enum Generation {
    Other,
    Hopper,
    /// The B200 and its kin.
    Blackwell,
    /// The RTX 50 series and its kin.
    RtxBlackwell,
}

impl GpuClass {
    pub(in crate::engine) const H100: Self =
        Self { is_large: true, has_fast_links: true, generation: Generation::Hopper };

    /// A large GPU of unknown make is taken to have fast links, which cost more.
    pub(in crate::engine) fn of(gpu: &Gpu) -> Self {
        let is_large = gpu.capacity >= Bytes::gib(70);
        let is_unknown = gpu.bandwidth_gbs.is_none();
        Self {
            is_large,
            has_fast_links: gpu.nvlink || (is_large && is_unknown),
            generation: match gpu.compute_capability {
                Some(9.0) => Generation::Hopper,
                Some(10.0..12.0) => Generation::Blackwell,
                Some(12.0..) => Generation::RtxBlackwell,
                _ => Generation::Other,
            },
        }
    }

    /// What is in use before the model loads: the CUDA context, and NCCL's buffers if the GPU
    /// works in a group. The figures are from vLLM's and SGLang's logs.
    pub(in crate::engine) fn context(self, group: usize) -> Bytes {
        Bytes::mib(match group {
            ..=1 if self.is_large => 522,
            ..=1 => 400,
            _ if !self.has_fast_links => 640,
            2..8 => 1536,
            _ => 2560,
        })
    }
}

/// Whether the GPU is known to be older than this compute capability.
pub(in crate::engine) fn is_older_than(gpu: &Gpu, capability: f64) -> bool {
    gpu.compute_capability.is_some_and(|has| has < capability)
}

/// Whether the current release of either engine has kernels for it.
pub(in crate::engine) fn is_supported(gpu: &Gpu) -> bool {
    !gpu.is_apple() && !gpu.is_cpu() && !is_older_than(gpu, 7.5)
}

/// A feature, and the compute capability that it needs.
pub(in crate::engine) type Requirement = (&'static str, f64);

impl Served<'_> {
    /// What the checkpoint and the cache need of a GPU under either engine.
    pub(in crate::engine) fn requirements(&self) -> Vec<Requirement> {
        let mut requirements: Vec<_> = self.checkpoint.requirement().into_iter().collect();
        if self.cache_type == CacheType::Fp8 && self.model.attentions().next().is_some() {
            requirements.push(("an fp8 KV cache (try --kv-type fp16)", 8.0));
        }
        if self.has_sparse_latent_attention() {
            requirements.insert(0, ("sparse latent attention", 9.0));
        }
        requirements
    }

    /// Why this GPU cannot run the model at all.
    pub(in crate::engine) fn unsupported_on(
        &self,
        gpu: &Gpu,
        requirements: &[Requirement],
    ) -> Option<String> {
        let engine = self.rules.engine;
        if gpu.is_cpu() {
            return Some(format!("{engine} is modelled on GPUs only"));
        }
        if gpu.is_apple() {
            return Some(format!("{engine} has no backend for Apple GPUs"));
        }
        let has = gpu.compute_capability?;
        let (feature, least) = requirements.iter().find(|(_, least)| has < *least)?;
        Some(format!(
            "{engine} needs compute capability {least:.1} for {feature}, and this GPU has {has:.1}"
        ))
    }
}

impl Checkpoint {
    fn requirement(&self) -> Option<Requirement> {
        match self.packing? {
            Packing::Mxfp4 => Some(("MXFP4", 8.0)),
            Packing::Fp8 if self.is_modelopt_or_fbgemm => {
                Some(("ModelOpt's and FBGEMM's FP8", 8.0))
            }
            _ => None,
        }
    }
}
