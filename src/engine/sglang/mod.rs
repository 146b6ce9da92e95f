//! SGLang: the pool that its static fraction leaves on each GPU, and whether that is enough.

mod cache;
mod command;
mod fraction;
pub(super) mod parse;
mod place;
mod release;
mod server;
pub(super) mod settings;

use self::release::Release;
use self::server::SglangServer;
use super::serving::{self, Replicas, ServingBackend};
use super::{Capabilities, ServerFlags};

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    options: settings::OPTIONS,
    check_version: |version| version.parse::<Release>().map(drop),
    allowance: || "the CUDA context, activations and graphs of published SGLang logs".into(),
    server: Some(ServerFlags {
        picks_gpus: &[],
        context: Some("--context-length"),
        share: Some(&settings::MEM_FRACTION_STATIC),
        config: Some(("sglang serve", &parse::FLAGS)),
    }),
    ..serving::CAPABILITIES
};

pub(super) const BACKEND: ServingBackend = ServingBackend {
    lacks: server::is_text_to_text,
    replicas: Replicas::DpAttention,
    parse: parse::parse,
    runner: |workload| Ok(Box::new(SglangServer::new(workload)?)),
};
