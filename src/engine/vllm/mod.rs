//! vLLM: what is left for the KV pool on each GPU, and whether that is enough to start.

mod cache;
mod command;
mod groups;
mod launch;
mod memory;

pub(super) mod parse;
mod place;
mod release;
mod scheduler;
mod server;
pub(super) mod settings;
mod vision;

use self::release::Release;
use self::server::VllmServer;
use super::serving::{self, Replicas, ServingBackend};
use super::{Capabilities, ServerFlags};

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    options: settings::OPTIONS,
    owns_quant: |name| {
        ["fp8", "awq", "gptq", "int4", "nvfp4"].contains(&name.to_lowercase().as_str())
    },
    check_version: |version| version.parse::<Release>().map(drop),
    allowance: || "the CUDA context, libraries and graphs of published vLLM logs".into(),
    server: Some(ServerFlags {
        picks_gpus: &[],
        context: Some("--max-model-len"),
        share: Some(&settings::GPU_MEMORY_UTILIZATION),
        config: Some(("vllm serve", &parse::FLAGS)),
    }),
    ..serving::CAPABILITIES
};

pub(super) const BACKEND: ServingBackend = ServingBackend {
    lacks: server::is_text_to_text,
    replicas: Replicas::ShareExperts,
    parse: parse::parse,
    runner: |workload| Ok(Box::new(VllmServer::new(workload)?)),
};
