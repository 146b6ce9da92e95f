//! Bounds on input. Past one of them the program refuses at once, naming it.

use crate::units::{Bytes, MAX_PARAMETERS, Tokens};

pub(crate) const CONFIG_FILE: Bytes = Bytes::mib(16);
pub(crate) const INDEX_FILE: Bytes = Bytes::mib(256);
/// The safetensors format's own limit.
pub(crate) const SAFETENSORS_HEADER: u64 = 100_000_000;
pub(crate) const GGUF_HEADER: Bytes = Bytes::mib(256);
/// Also serde_json's own limit.
pub(crate) const NESTING: usize = 128;
pub(crate) const LAYERS: u64 = 10_000;
pub(crate) const SHARDS: usize = 10_000;
pub(crate) const CONTEXT: u64 = Tokens::MAX_INPUT;
pub(crate) const BATCH: u64 = 1 << 20;
pub(crate) const CARDS: usize = 4096;
/// Any width or count in a config. The product of two stays far inside 64 bits.
pub(crate) const DIMENSION: u64 = 1 << 24;
/// Also the elements of all of a model's tensors, so that no sum over them overflows.
pub(crate) const PARAMETERS: u64 = MAX_PARAMETERS;
/// A typed size, a card, or a file.
pub(crate) const MEMORY: Bytes = Bytes::MAX_INPUT;
pub(crate) const PASTED_COMMAND: Bytes = Bytes::new(64 << 10);
/// Each search for a correction reads them all again.
pub(crate) const PASTED_WORDS: usize = 2000;
/// A Compose file, Kubernetes manifests, or a file that one of them or a command refers to.
pub(crate) const DEPLOYMENT_FILE: Bytes = Bytes::mib(1);
/// What the aliases of a YAML file add to it once they are written out.
pub(crate) const YAML_ALIASES: Bytes = Bytes::mib(4);
/// A deployment file with its variables, and what its services refer to, written out.
pub(crate) const DEPLOYMENT_EXPANDED: Bytes = Bytes::mib(16);
/// Those that run at once, replicas included.
pub(crate) const SERVERS: usize = 32;
/// The cells of a report: its quantizations, times its contexts, times its rigs.
pub(crate) const REPORT_CELLS: usize = 20_000;
/// The same, with every GPU of each rig counted, since each has a line of its own in the JSON.
pub(crate) const REPORT_DEVICES: usize = 400_000;
/// The tokens that a draft proposes in one step.
pub(crate) const DRAFT_TOKENS: u64 = 256;
/// What a GPU may cost an hour, in any currency.
pub(crate) const PRICE: std::ops::RangeInclusive<f64> = 1e-6..=1e9;
