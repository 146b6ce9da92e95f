//! MLX, as mlx-lm runs it on a Mac: its quantizations, caches, peak and commands.

mod cache;
mod command;
mod family;
mod loaded;
pub(super) mod parse;
mod runner;
pub(super) mod settings;
mod weights;

use self::family::MlxFamily;
use self::runner::MlxRunner;
use self::weights::{WIDTHS, affine_quant};
use super::ServerFlags;
use super::backend::{Audience, Backend, Capabilities, Quants, Runner, Suitability, Workload};
use super::cache_type::CacheType::{Affine4, Affine8, Bf16, F16, F32};
use super::pasted::{ParsedCommand, ShellCommand};
use crate::caveat::phrase;
use crate::error::Result;
use crate::model::{Kind, Model, Packing, UploadFormat, UploadKind};
use crate::quant::{Quant, WeightFormat};
use crate::units::Bytes;

/// The release of mlx-lm that is modelled.
const VERSION: &str = "0.32.2";
/// Metal's own buffers and the freed ones that MLX keeps for reuse, which its printed peak omits.
const RUNTIME: Bytes = Bytes::mib(256);

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    audience: Audience::Home,
    options: settings::OPTIONS,
    runs_on: |gpu| gpu.is_apple(),
    default_rigs: &["M4 16GB", "M4 Pro 48GB", "M4 Max 128GB"],
    cache_types: &[F32, F16, Bf16, Affine8, Affine4],
    owns_quant: |name| affine_quant(name).is_some(),
    uploads: Some(UploadKind::Mlx),
    quants_by_width: WIDTHS,
    usual_quant: ("4bit", 4.5),
    around_version: ("(mlx-lm ", ")"),
    allowance: || {
        phrase![
            RUNTIME,
            " for Metal and MLX's allocator, and leave out the caches of earlier prompts that mlx_lm.server keeps (--prompt-cache-bytes)"
        ]
    },
    server: Some(ServerFlags { picks_gpus: &[], context: None, share: None, config: None }),
    ..Capabilities::PLAIN
};

pub(super) struct Mlx;

impl Backend for Mlx {
    fn suitability(&self, model: &Model) -> Suitability {
        let family = MlxFamily::of(model);
        if model.kind != Kind::TextGenerator || !model.gguf_files.is_empty() {
            Suitability::Unable
        } else if model.packing == Some(Packing::Mlx) {
            Suitability::OwnFormat
        } else if family.is_known && weights::can_load(model, &family) {
            Suitability::Able
        } else {
            Suitability::Unable
        }
    }

    fn quants(&self, model: &Model, which: Quants) -> Vec<Quant> {
        let all: Vec<_> =
            ["native", "bf16"].into_iter().chain(WIDTHS.iter().map(|it| it.1)).collect();
        let names: &[_] = match model.packing {
            _ if which == Quants::All => &all,
            // Nearly all of such a model is experts, which keep their format.
            Some(Packing::Mxfp4) => &["native", "8bit", "4bit"],
            _ if weights::can_convert(model, &MlxFamily::of(model)) => {
                &["bf16", "8bit", "6bit", "5bit", "4bit", "3bit"]
            }
            _ => &["native"],
        };
        names.iter().filter_map(|name| self.quant_named(model, name)).collect()
    }

    fn quant_named(&self, model: &Model, name: &str) -> Option<Quant> {
        let has_mxfp4_experts = model.packing == Some(Packing::Mxfp4);
        match name.parse() {
            Ok(WeightFormat::Native) => Some(Quant::NATIVE),
            Ok(WeightFormat::Mxfp4) if has_mxfp4_experts => Some(Quant::NATIVE),
            Ok(format @ (WeightFormat::Bf16 | WeightFormat::Fp16)) if !has_mxfp4_experts => {
                Some(Quant::Format(format))
            }
            _ => affine_quant(name),
        }
    }

    fn upload_format(&self, workload: &Workload) -> Option<UploadFormat> {
        weights::upload_format(workload.model, &workload.quant)
    }

    fn parse_command(&self, command: &ShellCommand) -> Option<ParsedCommand> {
        parse::parse(command)
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>> {
        Ok(Box::new(MlxRunner::new(workload)?))
    }
}
