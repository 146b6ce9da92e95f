//! The size of each tensor of the text model in one quantization.

use std::collections::BTreeMap;

use super::by_tensor::is_mirrored;
use super::settings::LlamaSettings;
use super::tensor_overrides::Target;
use crate::caveat::Caveats;
use crate::engine::Workload;
use crate::engine::upload::ListedSize;
use crate::engine::weights::{LayerWeights, Weights};
use crate::model::{GgufFile, Kind, Model, Part, Place, Role, Source, Tensor, Upload, UploadKind};
use crate::placement::Usage;
use crate::quant::{Converted, Quant, Recipe};
use crate::units::Bytes;

/// The GGUF file that is sized.
#[derive(Clone)]
pub(in crate::engine) struct ModelFile<'a> {
    pub quant: Quant,
    pub upload: Option<&'a Upload>,
    /// The size that Ollama's library lists for it.
    pub listed: Option<Bytes>,
    /// How its name starts, if it is yet to be made.
    pub stem: String,
}

impl<'a> ModelFile<'a> {
    pub(in crate::engine) fn of(workload: &Workload<'a>) -> Self {
        Self {
            quant: workload.quant.clone(),
            upload: workload.upload,
            listed: None,
            stem: workload.stem.clone(),
        }
    }
}

/// A model's weights, by what decides their place.
pub(super) struct SortedWeights {
    /// Those that go with their layers.
    pub in_layers: Weights,
    /// The part of those that `--override-tensor` keeps in RAM.
    pub in_ram: Weights,
    /// The part of those that every GPU holds whole when tensors are split.
    pub mirrored: Weights,
    /// The others, which `--override-tensor` puts on a GPU, by its position among those in use.
    pub pinned: Vec<(usize, Usage)>,
}

pub(super) fn gather(
    model: &Model,
    ModelFile { quant, upload, listed, .. }: &ModelFile,
    settings: &LlamaSettings,
    caveats: &mut Caveats,
) -> SortedWeights {
    let mut sizes = tensor_sizes(model, quant, settings, caveats);
    if listed.is_some() {
        // The library's files keep per-layer embeddings, which stay in RAM, at 16 bits.
        for (tensor, bytes) in sizes.iter_mut().filter(|it| it.0.role == Role::Lookup) {
            *bytes = Bytes::new(tensor.elements()) * 2;
        }
    }
    let (predicted, loads) = (sizes.iter().copied(), |it: &Tensor| it.place != Place::Prediction);
    let listed = match listed {
        // Only the tags that draft have an MTP layer.
        Some(bytes) => ListedSize::of(
            *bytes,
            UploadKind::Gguf,
            predicted.filter(|it| settings.drafts_with_mtp || loads(it.0)),
            loads,
        ),
        None => ListedSize::of_upload(*upload, predicted, loads, caveats),
    };
    sizes.iter_mut().for_each(|(tensor, bytes)| *bytes = listed.bytes(tensor, *bytes));
    if model.kind != Kind::Other {
        // Towers are counted as the projector.
        sizes.retain(|(tensor, _)| tensor.place != Place::Tower);
    }
    if model.gguf_metadata.is_empty() {
        // Conversion parts the experts' gates from their up projections, so each is copied alone.
        let is_fused =
            |it: &&mut Converted| it.0.part == Part::Experts && it.0.role == Role::FusedGateUp;
        let halves = sizes.iter_mut().filter(is_fused).map(|(tensor, bytes)| {
            *bytes = *bytes / 2;
            (*tensor, *bytes)
        });
        let halves: Vec<_> = halves.collect();
        sizes.extend(halves);
    }
    let mut by_target = BTreeMap::<Target, Vec<Converted>>::new();
    if let Some(overrides) = &settings.tensor_overrides {
        for (tensor, bytes) in sizes.iter_mut().filter(|it| it.0.place != Place::Prediction) {
            let targets = overrides.targets(model, tensor);
            let part = *bytes / targets.len() as u64;
            for target in targets.into_iter().flatten() {
                by_target.entry(target).or_default().push((tensor, part));
                *bytes = if target == Target::Ram { *bytes } else { *bytes - part };
            }
        }
    }
    let in_ram = Weights::gather(model, by_target.remove(&Target::Ram).unwrap_or_default());
    let pinned = by_target.into_iter().filter_map(|(target, tensors)| {
        let Target::Gpu(gpu) = target else { return None };
        let listed = settings.devices.as_ref().and_then(|it| it.iter().position(|&it| it == gpu));
        Some((listed.unwrap_or(gpu), usage_of(model, tensors)))
    });
    let is_mirrored = |it: &Converted| settings.splits_tensors() && is_mirrored(model, it.0);
    let mirrored = Weights::gather(model, sizes.iter().copied().filter(is_mirrored));

    let mut weights = Weights::gather(model, sizes);
    if model.mechanics.rope_factors && matches!(quant, Quant::Recipe(_)) {
        let frequencies = model.attentions().next().map_or(0, |attention| attention.head_dim() / 2);
        weights.output.dense.bytes += Bytes::new(frequencies) * 4;
    }
    if model.origin.source == Source::Preset && weights.skipped == Bytes::ZERO {
        // A preset lists no MTP layer, which is much like the model's last.
        let last = weights.layers.last().map(LayerWeights::bytes).unwrap_or_default();
        weights.skipped = last * model.prediction_layers as u64;
    }
    if model.kind == Kind::Encoder {
        // An encoder has no output head, so no copy of its embedding goes to the GPU.
        weights.tied = Bytes::ZERO;
    }
    SortedWeights { in_layers: weights, in_ram, mirrored, pinned: pinned.collect() }
}

fn usage_of(model: &Model, tensors: Vec<Converted>) -> Usage {
    let weights = tensors.iter().map(|(_, bytes)| *bytes).sum();
    Usage { weights, reads: Weights::gather(model, tensors).reads(), ..Usage::default() }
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
            recipe.sizes(model, settings.build.has_late_converter)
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
