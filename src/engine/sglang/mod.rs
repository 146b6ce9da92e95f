//! SGLang: the pool that its static fraction leaves on each GPU, and whether that is enough.

mod cache;
mod command;
mod fraction;
mod parse;
mod place;
mod server;
mod settings;

use self::server::SglangServer;
use super::arguments::{ParsedCommand, ShellCommand};
use super::backend::{Backend, Capabilities, Quants, Runner, Suitability, Workload};
use super::serving::plans::{self, Replicas};
use super::serving::{self, formats};
use crate::error::Result;
use crate::model::{Kind, Model, Packing};
use crate::options::Options;
use crate::placement::Machine;
use crate::quant::Quant;

/// The one release that is modelled. Earlier ones have other default fractions and other flags.
const RELEASE: &str = "1.0";

pub(super) struct Sglang;

impl Backend for Sglang {
    fn capabilities(&self) -> &'static Capabilities {
        &const {
            Capabilities {
                options: settings::OPTIONS,
                check_version: |version| match version
                    .trim()
                    .trim_start_matches('v')
                    .strip_prefix(RELEASE)
                {
                    Some(patch) if patch.is_empty() || patch.starts_with('.') => Ok(()),
                    _ => Err(format!("SGLang is modelled at release {RELEASE}")),
                },
                allowance: || {
                    "the CUDA context, activations and graphs of published SGLang logs".into()
                },
                ..serving::CAPABILITIES
            }
        }
    }

    fn suitability(&self, model: &Model) -> Suitability {
        match (model.kind, model.packing) {
            (Kind::Other | Kind::EncoderDecoder, _) | (_, Some(Packing::Mlx)) => {
                Suitability::Unable
            }
            _ if model.unloadable_format().is_some() => Suitability::Unable,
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
        plans::layouts(Replicas::DpAttention, model, given, on)
    }

    fn parse_command(&self, command: &ShellCommand) -> Option<Result<ParsedCommand>> {
        parse::serve_arguments(command).map(|words| parse::parse(command, words))
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>> {
        Ok(Box::new(SglangServer::new(&workload)?))
    }
}
