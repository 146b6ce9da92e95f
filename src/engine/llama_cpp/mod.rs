//! llama.cpp: its quantizations, buffers, placement and command.

mod builds;
mod by_tensor;
mod cache;
pub(super) mod checks;
mod command;
mod compute;
mod draft;
pub(super) mod layout;
mod memory;
pub(super) mod model;
pub(super) mod model_files;
mod outcome;
pub(super) mod parse;
mod place;
mod projector;
pub(super) mod settings;
mod tensor_overrides;
mod warnings;
pub(super) mod weights;

use strum::VariantArray;

use self::builds::Build;
use self::model::{LlamaModel, RUNTIME};
use self::place::LlamaServer;
use self::settings::{LlamaSettings, SPLIT_MODE};
use self::weights::ModelFile;
use super::ServerFlags;
use super::backend::{Audience, Backend, Capabilities, Quants, Runner, Suitability, Workload};
use super::pasted::{ParsedCommand, ShellCommand};
use crate::caveat::{Phrase, phrase};
use crate::error::Result;
use crate::model::{Kind, Model, UploadFormat, UploadKind};
use crate::options::Options;
use crate::placement::Machine;
use crate::quant::{Quant, Recipe};
use crate::speed::traffic::MIN_SPEED;

#[rustfmt::skip]
pub(super) const QUANTS_BY_WIDTH: &[(u32, &str)] = &[
    (1, "IQ1_M"), (2, "Q2_K"), (3, "Q3_K_M"), (4, "Q4_K_M"), (5, "Q5_K_M"), (6, "Q6_K"), (8, "Q8_0"), (16, "F16"),
];
pub(super) const USUAL_QUANT: (&str, f64) = ("Q4_K_M", 4.85);

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    audience: Audience::Home,
    options: settings::OPTIONS,
    cache_types: settings::CACHE_TYPES,
    // GGUF has these types too, but people who write them so mean PyTorch's.
    owns_quant: |name| {
        !["fp32", "fp16", "bf16"].contains(&name.to_lowercase().as_str())
            && name.parse::<Recipe>().is_ok()
    },
    uploads: Some(UploadKind::Gguf),
    quants_by_width: QUANTS_BY_WIDTH,
    usual_quant: USUAL_QUANT,
    check_version: |version| Build::named(version).map(drop),
    around_version: ("build ", ""),
    allowance,
    server: Some(ServerFlags {
        picks_gpus: &[settings::DEVICE.name(), settings::TENSOR_SPLIT.name()],
        context: Some("-c"),
        share: None,
        config: None,
    }),
    ..Capabilities::PLAIN
};

pub(super) struct LlamaCpp;

impl Backend for LlamaCpp {
    fn suitability(&self, model: &Model) -> Suitability {
        let is_convertible = checks::knows_architecture(model, Build::default())
            && model.unloadable_format().is_none();
        if checks::only_ollama_loads(model).is_some() {
            Suitability::Able
        } else if !model.gguf_files.is_empty() {
            Suitability::OwnFormat
        } else if is_convertible && model.kind != Kind::Other {
            Suitability::Able
        } else {
            Suitability::Unable
        }
    }

    fn quants(&self, model: &Model, which: Quants) -> Vec<Quant> {
        match which {
            _ if !model.gguf_files.is_empty() => files(model),
            Quants::Usual => Recipe::ladder(model).into_iter().map(Quant::Recipe).collect(),
            Quants::All => Recipe::VARIANTS.iter().copied().map(Quant::Recipe).collect(),
        }
    }

    /// Splitting tensors makes like GPUs faster, and is newer than splitting layers. So it is tried only
    /// for someone who asks for a speed.
    fn settings_to_try(&self, _: &Model, given: &Options, on: &Machine) -> Vec<Options> {
        let are_alike = on.budgets.len() > 1 && on.rig.repeatable_gpu().is_some();
        let may_help = are_alike && given.has(&MIN_SPEED) && !given.has(&SPLIT_MODE);
        let split = may_help.then(|| Options::from_iter([(SPLIT_MODE.name(), "tensor")]));
        [Options::default()].into_iter().chain(split).collect()
    }

    fn quant_named(&self, model: &Model, name: &str) -> Option<Quant> {
        let file_named = |name: &str| {
            files(model).into_iter().find(|file| file.to_string().eq_ignore_ascii_case(name))
        };
        // As in `-hf ID:TAG`, a tag also matches a file whose name has a prefix such as `UD-`.
        let file_tagged = |tag: &str| {
            let ending = format!("-{}", tag.to_uppercase());
            files(model).into_iter().find(|file| file.to_string().to_uppercase().ends_with(&ending))
        };
        let recipe = name.parse::<Recipe>().ok();
        let same_recipe = || {
            let is_same =
                |file: &Quant| recipe.is_some() && file.to_string().parse().ok() == recipe;
            files(model).into_iter().find(is_same)
        };
        file_named(name)
            .or_else(same_recipe)
            .or_else(|| file_tagged(name))
            .or(recipe.map(Quant::Recipe))
    }

    fn upload_format(&self, workload: &Workload) -> Option<UploadFormat> {
        model_files::upload_format(&workload.quant)
    }

    fn parse_command(&self, command: &ShellCommand) -> Option<ParsedCommand> {
        parse::parse(command)
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>> {
        let settings = LlamaSettings::read(&workload)?;
        let mut llama =
            LlamaModel::new(workload.model, ModelFile::of(&workload), workload.batch, settings)?;
        let warnings = warnings::of_request(&llama, &workload);
        llama.caveats.extend(warnings);
        let (asked_cache_type, sequences) = (workload.cache_type, Default::default());
        Ok(Box::new(LlamaServer { llama, asked_cache_type, shell: workload.shell, sequences }))
    }
}

pub(super) fn allowance() -> Phrase {
    phrase![RUNTIME, " on each GPU for its runtime"]
}

/// The repository's GGUF files, the largest first.
fn files(model: &Model) -> Vec<Quant> {
    let mut files: Vec<_> = model.gguf_files.iter().enumerate().collect();
    files.sort_by_key(|(_, file)| std::cmp::Reverse(file.tensor_bytes));
    files.into_iter().map(|(index, file)| Quant::File(index, file.quant.clone())).collect()
}
