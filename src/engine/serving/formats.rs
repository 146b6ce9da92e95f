//! The weight formats that both engines load, by name.

use crate::engine::Quants;
use crate::engine::weights::available_formats;
use crate::model::Model;
use crate::quant::Quant;
use crate::quant::WeightFormat::{Awq, Bf16, Fp8, Fp16, Fp32, Gptq, Mxfp4, Native, Nvfp4};

/// A parser ends a format's name with this when the command does not change a checkpoint that is
/// quantized already: `--dtype float16` makes fp16 of a bf16 checkpoint, and leaves AWQ as it is.
pub(super) const UNLESS_QUANTIZED: &str = "-unless-quantized";

pub(in crate::engine) fn listed(model: &Model, which: Quants) -> Vec<Quant> {
    match which {
        Quants::All => {
            available_formats(model, &[Native, Fp32, Bf16, Fp16, Fp8, Nvfp4, Mxfp4, Gptq, Awq])
        }
        Quants::Usual if model.packing.is_some() => vec![Quant::Format(Native)],
        Quants::Usual => [Bf16, Fp8, Awq].map(Quant::Format).into(),
    }
}

pub(in crate::engine) fn named(model: &Model, name: &str) -> Option<Quant> {
    let format = match name.strip_suffix(UNLESS_QUANTIZED) {
        Some(_) if model.packing.is_some() => Native,
        Some(name) => name.parse().ok()?,
        None if name.eq_ignore_ascii_case("int4") => Awq,
        None => name.parse().ok()?,
    };
    listed(model, Quants::All).into_iter().find(|quant| quant.format() == Some(format))
}
