//! The size of each component of a diffusion pipeline, in one format.

use crate::model::{Component, Model, Tensor};
use crate::quant::{Quant, WeightFormat};
use crate::units::Bytes;

/// Smaller components, such as a VAE or CLIP, lose quality and save little when quantized.
const SMALLEST_QUANTIZED: u64 = 1_000_000_000;

pub(super) struct LoadedComponent<'a> {
    pub name: &'a str,
    pub bytes: Bytes,
    /// Whether bitsandbytes quantizes it as it loads.
    pub is_quantized: bool,
    pub is_stored_in_f32: bool,
}

pub(super) fn loaded<'a>(model: &'a Model, quant: &Quant) -> Vec<LoadedComponent<'a>> {
    model.components.iter().map(|component| load(model, component, quant)).collect()
}

fn load<'a>(model: &Model, component: &'a Component, quant: &Quant) -> LoadedComponent<'a> {
    let prefix = format!("{}.", component.name);
    let tensors: Vec<_> = model.loaded().filter(|it| it.name.starts_with(&prefix)).collect();
    let (parameters, format) = (component.parameters, quant.format());
    let is_quantized = matches!(format, Some(WeightFormat::Int8 | WeightFormat::Nf4))
        && parameters >= SMALLEST_QUANTIZED
        && !tensors.is_empty();
    // transformers keeps the output projection of T5's MLP in float32, except in plain bfloat16.
    let is_t5 = component.class.contains("T5");
    let keeps_f32 = |tensor: &Tensor| is_t5 && tensor.leaf() == "wo";
    let bytes = match (quant, format) {
        (Quant::Bits(bits) | Quant::Named(_, bits), _) => bits.bytes(parameters),
        (_, Some(format))
            if is_quantized || (format == WeightFormat::Fp16 && !tensors.is_empty()) =>
        {
            let bytes = |tensor: &&Tensor| match tensor {
                _ if keeps_f32(tensor) => WeightFormat::Fp32.bytes(tensor),
                // bitsandbytes replaces only linear layers.
                _ if tensor.name.contains("conv") => WeightFormat::Fp16.bytes(tensor),
                _ => format.bytes(tensor),
            };
            tensors.iter().map(bytes).sum()
        }
        (_, Some(WeightFormat::Native)) => component.bytes,
        (_, Some(WeightFormat::Fp32)) => Bytes::new(parameters) * 4,
        _ => Bytes::new(parameters) * 2,
    };
    let is_stored_in_f32 = component.bytes > Bytes::new(parameters) * 3;
    LoadedComponent { name: &component.name, bytes, is_quantized, is_stored_in_f32 }
}
