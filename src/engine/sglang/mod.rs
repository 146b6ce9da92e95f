//! SGLang: the pool that its static fraction leaves on each GPU, and whether that is enough.

mod cache;
mod command;
mod fraction;
pub(super) mod parse;
mod place;
mod server;
pub(super) mod settings;

use self::server::SglangServer;
use super::Capabilities;
use super::serving::{self, Replicas, ServingBackend};

/// The one release that is modelled. Earlier ones have other default fractions and other flags.
const RELEASE: &str = "1.0";

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    options: settings::OPTIONS,
    check_version: |version| {
        let patch = version.trim().trim_start_matches('v').strip_prefix(RELEASE);
        let is_modelled = patch.is_some_and(|it| it.is_empty() || it.starts_with('.'));
        if is_modelled { Ok(()) } else { Err(format!("SGLang is modelled at release {RELEASE}")) }
    },
    allowance: || "the CUDA context, activations and graphs of published SGLang logs".into(),
    ..serving::CAPABILITIES
};

pub(super) const BACKEND: ServingBackend = ServingBackend {
    lacks: server::is_text_to_text,
    replicas: Replicas::DpAttention,
    parse: parse::parse,
    runner: |workload| Ok(Box::new(SglangServer::new(workload)?)),
};
