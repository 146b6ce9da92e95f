//! Ollama, which runs GGUF files in llama-server: its defaults, its choice of GPUs, and its commands.
//!
//! `scheduler` has Ollama's own rules, and `launch` turns them into llama.cpp's settings. `ps`
//! and `command` describe the result.

mod command;
mod launch;
mod library;
mod origin;
pub(super) mod parse;
mod ps;
mod runner;
mod scheduler;
pub(super) mod settings;

pub(crate) use self::library::is_in_library;
pub use self::ps::OllamaStatus;
use self::runner::OllamaRunner;
use super::backend::{Audience, Backend, Capabilities, Quants, Runner, Suitability, Workload};
use super::llama_cpp;
use super::llama_cpp::checks::only_ollama_loads;
use super::llama_cpp::settings::CACHE_TYPES;
use super::llama_cpp::{LlamaCpp, model_files};
use super::pasted::{ParsedCommand, ShellCommand};
use crate::error::Result;
use crate::model::{Model, Source, Upload, UploadFormat, UploadKind};
use crate::options::Options;
use crate::options::workload::DRAFT;
use crate::placement::Machine;
use crate::quant::Quant;

/// The release whose source is modelled.
const VERSION: &str = "0.32.15";

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    audience: Audience::Wrapper,
    options: settings::OPTIONS,
    cache_types: CACHE_TYPES,
    uploads: Some(UploadKind::Gguf),
    quants_by_width: llama_cpp::QUANTS_BY_WIDTH,
    usual_quant: llama_cpp::USUAL_QUANT,
    picks_context: true,
    allowance: llama_cpp::allowance,
    ..Capabilities::PLAIN
};

pub(super) struct Ollama;

impl Backend for Ollama {
    fn suitability(&self, model: &Model) -> Suitability {
        if model.origin.source == Source::Ollama {
            Suitability::OwnName
        } else if only_ollama_loads(model).is_some() {
            Suitability::OwnFormat
        } else {
            LlamaCpp.suitability(model).min(Suitability::Able)
        }
    }

    fn quants(&self, model: &Model, which: Quants) -> Vec<Quant> {
        let mut quants = LlamaCpp.quants(model, which);
        if which == Quants::All {
            quants.splice(..0, library::tag(model, &Quant::NATIVE, false).map(|tag| tag.quant));
            return quants;
        }
        // The usual ones are those that Ollama can pull, if it can pull any.
        let mut pullable: Vec<_> = library::tags(model).into_iter().map(|tag| tag.quant).collect();
        if pullable.is_empty() {
            let is_uploaded = |quant: &&Quant| {
                let uploads =
                    model_files::upload_format(quant).map(|it| model.uploads.in_format(&it));
                uploads.into_iter().flatten().any(|upload| self.takes(upload))
            };
            pullable.extend(quants.iter().filter(is_uploaded).cloned());
        }
        if pullable.is_empty() { quants } else { pullable }
    }

    fn quant_named(&self, model: &Model, name: &str) -> Option<Quant> {
        // The library has gpt-oss with the publisher's own tensors, whose experts are MXFP4.
        let may_be_native = ["native", "mxfp4"].iter().any(|it| it.eq_ignore_ascii_case(name));
        if may_be_native && library::tag(model, &Quant::NATIVE, false).is_some() {
            return Some(Quant::NATIVE);
        }
        LlamaCpp.quant_named(model, name)
    }

    fn settings_to_try(&self, _: &Model, given: &Options, on: &Machine) -> Vec<Options> {
        settings::to_try(given, on.budgets.len())
    }

    fn upload_format(
        &self,
        Workload { model, quant, options, .. }: &Workload,
    ) -> Option<UploadFormat> {
        let is_in_library = library::tag(model, quant, options.has(&DRAFT)).is_some();
        model_files::upload_format(quant).filter(|_| !is_in_library)
    }

    /// It pulls no file that is split.
    fn takes(&self, upload: &Upload) -> bool {
        upload.files.len() == 1
    }

    fn parse_command(&self, command: &ShellCommand) -> Option<ParsedCommand> {
        parse::parse(command)
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>> {
        Ok(Box::new(OllamaRunner::new(workload)?))
    }
}
