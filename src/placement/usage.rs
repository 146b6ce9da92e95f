//! The memory that an engine uses on each GPU and in RAM.

use crate::units::Bytes;

/// What an engine holds on one GPU, or in RAM.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub weights: Bytes,
    pub cache: Bytes,
    pub compute: Bytes,
    pub overhead: Bytes,
    /// How much of it is read to generate one token.
    pub read_per_token: Bytes,
}

impl Usage {
    pub(crate) fn total(&self) -> Bytes {
        self.weights + self.cache + self.compute + self.overhead
    }

    /// Adds a layer's memory. A layer has no runtime overhead of its own.
    pub(crate) fn add_layer(&mut self, layer: &Self) {
        self.weights += layer.weights;
        self.cache += layer.cache;
        self.compute += layer.compute;
        self.read_per_token += layer.read_per_token;
    }
}

/// A model's memory on one GPU that is large enough for all of it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub gpu: Usage,
    /// The weights that the engine keeps in RAM even then.
    pub host_weights: Bytes,
    /// What a draft model adds to the GPU. It is already counted in `gpu`.
    pub draft: Option<Bytes>,
}

impl Footprint {
    pub(crate) fn weights(&self) -> Bytes {
        self.gpu.weights + self.host_weights
    }
}

/// The memory on each GPU of a rig, and in RAM.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    pub gpus: Vec<Usage>,
    pub host: Usage,
}

impl Placement {
    /// With nothing on any of the GPUs.
    pub(crate) fn in_ram(gpus: usize, host: Usage) -> Self {
        Self { gpus: vec![Usage::default(); gpus], host }
    }
}
