//! The input from which a model is built: its config and headers, as they were read.

use std::collections::BTreeMap;

use super::{Component, Origin, Projector};
use crate::caveat::Caveats;
use crate::format::gguf::Header;
use crate::format::json::Object;
use crate::format::safetensors::Entry;
use crate::units::Bytes;

/// Everything that was read of one model.
pub(crate) struct Records {
    pub origin: Origin,
    /// The file's name and its content.
    pub config: Option<(String, Object)>,
    pub weights: StoredWeights,
    pub adapter: Vec<Entry>,
    pub gguf: Vec<GgufRecords>,
    pub projector: Option<Projector>,
    pub side_configs: BTreeMap<String, Object>,
    pub components: Vec<Component>,
    /// Sentence Transformers has saved a pooling step with it.
    pub has_pooling: bool,
    pub caveats: Caveats,
}

pub(crate) enum StoredWeights {
    Headers(Vec<Entry>),
    /// Pickles and LFS pointers tell only their size.
    SizeOnly(Bytes),
    Absent,
}

/// One quantization of a GGUF repository.
#[derive(Default)]
pub(crate) struct GgufRecords {
    pub quant: String,
    pub path: String,
    /// The uploaded files that must be concatenated to make `path`. Usually there are none.
    pub pieces: Vec<String>,
    /// Of all its splits.
    pub size: Bytes,
    /// One for each split; none if they were not read.
    pub headers: Vec<Header>,
}

impl Records {
    pub(crate) fn empty(origin: Origin) -> Self {
        let (adapter, gguf, caveats) = Default::default();
        Self {
            origin,
            config: None,
            weights: StoredWeights::Absent,
            adapter,
            gguf,
            projector: None,
            side_configs: BTreeMap::new(),
            components: Vec::new(),
            has_pooling: false,
            caveats,
        }
    }
}
