//! A model from `config.json` and safetensors headers: runs the three steps in order.

use super::Model;
use super::config::dims::{self, Dims, Kind, Mechanics};
use super::config::family::Trait;
use super::config::raw::RawConfig;
use super::config::settings::{Config, ConfigView};
use super::config::{cache_sharing, reliability};
use super::gguf::architecture::GgufArchitecture;
use super::layers::from_tensors::LayerReader;
use super::layers::layer::Layer;
use super::provenance::Provenance;
use super::records::{Records, StoredWeights};
use super::tensors::classify::{self, Skeleton};
use super::tensors::packing::{self, Packing, Scheme};
use super::tensors::tensor::{self, Part, Place, Role, Tensor, count_parameters};
use super::tensors::{from_config, from_file_size};
use crate::caveat::{Caveat, Caveats};
use crate::error::{Error, Result};
use crate::format::json::Object;
use crate::text::contains_any;

pub(super) fn model(records: &Records) -> Result<Model> {
    let no_config = ("the weights".to_owned(), Object::new());
    let (file, object) = records.config.as_ref().unwrap_or(&no_config);
    let folded = cache_sharing::with_merged_half_layers(object);
    let object = folded.as_ref().unwrap_or(object);
    let (config, mut caveats) = (Config::new(object), records.caveats.clone());
    let (settings, scheme) = (config.settings(), Scheme::of(object));
    let checked = || config.first_error().map_or(Ok(()), |fault| Err(Error::broken(file, fault)));
    let mut dims = Dims::read(settings);
    let kind = dims::kind(settings, &dims);
    let layer_count = if kind == Kind::Other { 0 } else { dims::layer_count(settings) };
    // Other models use the same keys in their own ways.
    if kind != Kind::Other || config.is_known || dims.vocab > 0 {
        checked()?;
    }

    let skeleton = Skeleton {
        kind,
        dims: &dims,
        layers: layer_count,
        tied: dims::ties_embeddings(settings) == Some(true),
    };
    let implied = || {
        classify::classify(
            &packing::unpack(&from_config::entries(settings, &dims, kind), scheme),
            &skeleton,
        )
    };
    let (stored, checkpoint_bytes) = match &records.weights {
        StoredWeights::Headers(entries) => {
            (packing::unpack(entries, scheme), Some(entries.iter().map(|entry| entry.bytes).sum()))
        }
        StoredWeights::SizeOnly(size) => (Vec::new(), Some(*size)),
        StoredWeights::Absent => (Vec::new(), None),
    };
    let packing = if stored.is_empty() { scheme.packing() } else { packing::dominant(&stored) };
    let hides_shapes = packing.is_some_and(Packing::hides_shapes);
    let from_headers = !stored.is_empty() && (!hides_shapes || kind == Kind::Other);
    let mut tensors = match (from_headers, kind, checkpoint_bytes) {
        (true, ..) => classify::classify(&stored, &skeleton),
        (false, Kind::Other, Some(size)) => {
            from_file_size::single_tensor(size, object, &mut caveats)
        }
        (false, Kind::Other, None) => {
            return Err(Error::broken(
                file,
                "it gives no layers, hidden size or vocabulary, and there are no weights to read",
            ));
        }
        (false, ..) => implied(),
    };
    count_parameters(&tensors, file)?;
    let layers = layers(&tensors, implied, settings, &skeleton, &mut caveats)?;
    if kind != Kind::Other {
        checked()?;
        reliability::flag_unknown_family(&config, from_headers, &mut caveats);
    } else if config.is_known
        || object.is_empty()
        || contains_any(config.class().unwrap_or_default(), &["LM", "Generation"])
    {
        caveats
            .cache_assumed("no config gives the layers of a text decoder, so no cache is counted");
    }
    if !from_headers && kind != Kind::Other {
        from_file_size::reconcile(&mut tensors, scheme, checkpoint_bytes, &mut caveats);
    }
    unload_borrowed_projections(&mut tensors, &layers);
    count_experts(&mut dims, &tensors, &mut caveats);

    let adapter = packing::unpack(&records.adapter, scheme);
    let adapter = classify::classify(
        &adapter,
        &Skeleton { kind: Kind::Other, dims: &dims, layers: 0, tied: false },
    );
    tensors.extend(adapter.into_iter().map(|tensor| Tensor { place: Place::Adapter, ..tensor }));
    let stores_prediction = tensors.iter().any(|tensor| tensor.place == Place::Prediction);
    let prediction_layers = dims::prediction_layers(settings).max(usize::from(stores_prediction));
    Ok(Model {
        architecture: config.class().or(config.model_type()).map(crate::text::printable),
        gguf_architecture: GgufArchitecture::of_classes(&config.classes),
        config: RawConfig::of(&config),
        kind,
        dims: if kind == Kind::Other { Dims::default() } else { dims },
        mechanics: Mechanics::read(settings),
        parameters: count_parameters(&tensors, file)?,
        tensors,
        layers,
        prediction_layers,
        packing,
        checkpoint_bytes: checkpoint_bytes
            .map(|base| base + records.adapter.iter().map(|entry| entry.bytes).sum()),
        caveats,
        ..Model::without_tensors(records, Provenance::of_config(settings, from_headers))
    })
}

fn layers(
    tensors: &[Tensor],
    implied: impl Fn() -> Vec<Tensor>,
    settings: ConfigView,
    skeleton: &Skeleton,
    caveats: &mut Caveats,
) -> Result<Vec<Layer>> {
    let mut grouped = tensor::by_layer(tensors, skeleton.layers);
    let stored = grouped.iter().filter(|layer| !layer.is_empty()).count();
    let derived;
    if stored < skeleton.layers && settings.has(Trait::Looped) && stored > 0 {
        grouped = grouped.iter().take(stored).cycle().take(skeleton.layers).cloned().collect();
    } else if stored < skeleton.layers {
        let why = format!(
            "only {stored} of the config's {} layers were found among the tensors",
            skeleton.layers
        );
        caveats.weights_assumed(&why);
        caveats.cache_assumed(&why);
        // With none found, the tensors are more likely named in a way that is not known.
        caveats.extend(
            (stored > 0).then_some(Caveat::MissingLayers { stored, declared: skeleton.layers }),
        );
        derived = implied();
        count_parameters(&derived, "the config")?;
        grouped = tensor::by_layer(&derived, skeleton.layers);
    }
    let layers = grouped.iter().enumerate().map(|(index, tensors)| {
        let settings = settings.at_layer(index);
        LayerReader { index, settings, tensors, dims: skeleton.dims, kind: skeleton.kind }
            .layer(caveats)
    });
    let layers: Vec<_> = layers.collect();
    if skeleton.kind != Kind::Other
        && layers.iter().all(|layer| layer.attention.is_none() && layer.state.is_none())
    {
        caveats.cache_assumed("no layer has attention or a recurrent state that is understood");
    }
    Ok(layers)
}

/// Checkpoints keep key and value projections for layers that never compute either.
fn unload_borrowed_projections(tensors: &mut [Tensor], layers: &[Layer]) {
    for tensor in tensors {
        let attention = tensor.layer().and_then(|index| layers.get(index)?.attention);
        let projects =
            tensor.part == Part::Attention && matches!(tensor.role, Role::Key | Role::Value);
        if projects && attention.is_some_and(|attention| attention.borrows_cache()) {
            tensor.place = Place::Unloaded;
        }
    }
}

fn count_experts(dims: &mut Dims, tensors: &[Tensor], caveats: &mut Caveats) {
    let downs = tensors
        .iter()
        .filter(|t| t.part == Part::Experts && t.role == Role::Down && t.layer().is_some());
    let stored = downs.map(|down| down.count).max().unwrap_or(0);
    dims.experts = if stored > 0 { stored.max(dims.experts) } else { 0 };
    dims.active_experts = dims.active_experts.min(dims.experts);
    if dims.experts > 0 && dims.active_experts == 0 {
        caveats.compute_assumed(
            "the config does not say how many experts a token uses, so all are taken as active",
        );
        dims.active_experts = dims.experts;
    }
}
