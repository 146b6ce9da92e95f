//! vLLM: what is left for the KV pool on each GPU, and whether that is enough to start.

mod cache;
mod command;
mod launch;
mod memory;
mod padding;
mod parse;
mod place;
mod release;
mod scheduler;
mod server;
mod settings;
mod vision;

use self::release::Release;
use self::server::VllmServer;
use super::arguments::{ParsedCommand, ShellCommand};
use super::backend::{Backend, Capabilities, Quants, Runner, Suitability, Workload};
use super::serving::plans::{self, Replicas};
use super::serving::{self, formats};
use crate::error::Result;
use crate::model::{Kind, Model, Packing};
use crate::options::Options;
use crate::placement::Machine;
use crate::quant::Quant;

pub(super) struct Vllm;

impl Backend for Vllm {
    fn capabilities(&self) -> &'static Capabilities {
        &const {
            Capabilities {
                options: settings::OPTIONS,
                owns_quant: |name| {
                    ["fp8", "awq", "gptq", "int4", "nvfp4"].contains(&name.to_lowercase().as_str())
                },
                check_version: |version| version.parse::<Release>().map(drop),
                allowance: || {
                    "the CUDA context, libraries and graphs of published vLLM logs".into()
                },
                ..serving::CAPABILITIES
            }
        }
    }

    fn suitability(&self, model: &Model) -> Suitability {
        match (model.kind, model.packing) {
            (Kind::Other, _) | (_, Some(Packing::Mlx)) => Suitability::Unable,
            _ if model.unloadable_format().is_some() || server::is_text_to_text(model) => {
                Suitability::Unable
            }

            _ => Suitability::Able,
        }
    }

    fn quants(&self, model: &Model, which: Quants) -> Vec<Quant> {
        formats::listed(model, which)
    }

    fn quant_named(&self, model: &Model, name: &str) -> Option<Quant> {
        formats::named(model, name)
    }

    fn settings_to_try(&self, model: &Model, given: &Options, on: &Machine) -> Vec<Options> {
        plans::layouts(Replicas::ShareExperts, model, given, on)
    }

    fn parse_command(&self, command: &ShellCommand) -> Option<Result<ParsedCommand>> {
        parse::serve_arguments(command).map(|words| parse::parse(command, words))
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>> {
        Ok(Box::new(VllmServer::new(&workload)?))
    }
}
