//! The size of each tensor of the text model in one quantization.

use super::settings::LlamaSettings;
use crate::caveat::Caveats;
use crate::engine::weights::Weights;
use crate::model::{GgufFile, Kind, Model, Place, Tensor};
use crate::quant::{Converted, Quant, Recipe};
use crate::units::Bytes;

/// All weights, and those of them that `--override-tensor` keeps in RAM.
pub(super) fn gather(
    model: &Model,
    quant: &Quant,
    settings: &LlamaSettings,
    caveats: &mut Caveats,
) -> (Weights, Weights) {
    let mut sizes = tensor_sizes(model, quant, settings, caveats);
    if model.kind != Kind::Other {
        // Towers are counted as the projector.
        sizes.retain(|(tensor, _)| tensor.place != Place::Tower);
    }
    let overridden = settings.tensor_overrides.iter().flat_map(|overrides| {
        let share = |tensor| overrides.share_in_ram(model, tensor);
        sizes.iter().map(move |&(tensor, bytes)| (tensor, bytes.scaled(share(tensor))))
    });
    let overridden = Weights::gather(model, overridden);

    let mut weights = Weights::gather(model, sizes);
    if model.mechanics.rope_factors && matches!(quant, Quant::Recipe(_)) {
        let frequencies = model.attentions().next().map_or(0, |attention| attention.head_dim() / 2);
        weights.output.dense.bytes += Bytes::new(frequencies) * 4;
    }
    if model.kind == Kind::Encoder {
        // An encoder has no output head, so no copy of its embedding goes to the GPU.
        weights.tied = Bytes::ZERO;
    }
    (weights, overridden)
}

fn tensor_sizes<'a>(
    model: &'a Model,
    quant: &Quant,
    settings: &LlamaSettings,
    caveats: &mut Caveats,
) -> Vec<Converted<'a>> {
    match quant {
        Quant::File(index, _) => file_sizes(model, &model.gguf_files[*index], caveats),
        Quant::Recipe(recipe) => {
            caveats.weights_modelled();
            recipe.sizes(model, settings.build.converts_all_mtp)
        }
        Quant::Bits(bits) => {
            caveats.weights_modelled();
            model.loaded().map(|tensor| (tensor, bits.bytes(tensor.elements()))).collect()
        }
        _ => as_stored(&model.tensors),
    }
}

fn as_stored(tensors: &[Tensor]) -> Vec<Converted<'_>> {
    tensors.iter().map(|tensor| (tensor, tensor.stored)).collect()
}

/// A file whose header was not read has its listed size, spread as its recipe would spread it.
fn file_sizes<'a>(
    model: &'a Model,
    file: &'a GgufFile,
    caveats: &mut Caveats,
) -> Vec<Converted<'a>> {
    if let Some(tensors) = &file.tensors {
        return as_stored(tensors);
    }
    caveats.weights_modelled();
    let sizes = file.quant.parse().unwrap_or(Recipe::Q4_K_M).sizes(model, true);
    let predicted: Bytes = sizes.iter().map(|(_, bytes)| *bytes).sum();
    let factor = file.tensor_bytes.as_f64() / predicted.as_f64().max(1.0);
    sizes.into_iter().map(|(tensor, bytes)| (tensor, bytes.scaled(factor))).collect()
}
