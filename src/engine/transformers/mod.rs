//! Hugging Face transformers: its cache, the peak of reading a prompt, and `device_map`.
//! A diffusion pipeline is sized for diffusers, its sister library.

mod cache;
pub(crate) mod checkpoint;
mod command;
pub(crate) mod device;
mod model_type;
mod pipeline;
mod place;
mod prefill;
mod runner;
mod settings;

pub(super) use self::model_type::{is_built_in, needs_remote_code};
use self::pipeline::Pipeline;
use self::runner::TorchRunner;
pub(crate) use self::runner::{FRAGMENTATION, RUNTIME};
pub(crate) use self::settings::{ATTENTION, AttentionKernel};
use super::backend::{Backend, Capabilities, Quants, Runner, Suitability, Workload};
use super::weights::available_formats;
use crate::caveat::phrase;
use crate::error::Result;
use crate::model::{Model, Packing};
use crate::quant::Quant;
use crate::quant::WeightFormat::{Bf16, Fp16, Fp32, Int8, Native, Nf4};

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    options: &[&ATTENTION],
    owns_quant: |name| matches!(name.parse(), Ok(Fp32 | Fp16 | Bf16 | Int8 | Nf4)),
    quants_by_width: &[(4, "nf4"), (8, "int8"), (16, "bf16"), (32, "fp32")],
    allowance: || {
        let share = format!("{:.0}% of working memory for fragmentation", FRAGMENTATION * 100.0);
        phrase![RUNTIME, " on each GPU for the runtime, and ", share]
    },
    ..Capabilities::PLAIN
};

pub(super) struct Transformers;

impl Backend for Transformers {
    fn suitability(&self, model: &Model) -> Suitability {
        if model.packing == Some(Packing::Mlx) || model.unloadable_format().is_some() {
            Suitability::Unable
        } else {
            Suitability::Able
        }
    }

    fn quants(&self, model: &Model, which: Quants) -> Vec<Quant> {
        match which {
            Quants::All => available_formats(model, &[Native, Fp32, Bf16, Fp16, Int8, Nf4]),
            Quants::Usual if model.packing.is_some() => vec![Quant::Format(Native)],
            Quants::Usual => [Fp32, Bf16, Int8, Nf4].map(Quant::Format).into(),
        }
    }

    fn quant_named(&self, model: &Model, name: &str) -> Option<Quant> {
        let format = if name.eq_ignore_ascii_case("int4") { Nf4 } else { name.parse().ok()? };
        self.quants(model, Quants::All).into_iter().find(|quant| quant.format() == Some(format))
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>> {
        if workload.model.components.is_empty() {
            Ok(Box::new(TorchRunner::new(workload)?))
        } else {
            Ok(Box::new(Pipeline::new(workload)?))
        }
    }
}
