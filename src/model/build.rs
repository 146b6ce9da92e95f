//! Puts a model together from what was read, and notes what had to be assumed.

use super::dims::{self, Dims, Mechanics};
use super::family::Trait;
use super::inspection::Provenance;
use super::inventory::{self, Outline};
use super::layer::Layer;
use super::manual::{self, Overrides};
use super::mixer::Evidence;
use super::packing::{self, Packing, Scheme};
use super::settings::{Config, Settings};
use super::tensor::{self, Part, Place, Role, Tensor};
use super::{
    GgufArchitecture, Kind, Model, Origin, Projector, Source, doubt, gguf, headerless, reuse, synth,
};
use crate::caveat::Caveats;
use crate::error::{Error, Result};
use crate::format::gguf::Header;
use crate::format::json::Object;
use crate::format::safetensors::Entry;
use crate::limits;
use crate::text::contains_any;
use crate::units::Bytes;

/// Everything that was read of one model.
pub(crate) struct Records {
    pub origin: Origin,
    /// The file's name and its content.
    pub config: Option<(String, Object)>,
    pub weights: Weights,
    pub adapter: Vec<Entry>,
    pub gguf: Vec<GgufRecords>,
    pub projector: Option<Projector>,
    pub caveats: Caveats,
}

pub(crate) enum Weights {
    Headers(Vec<Entry>),
    /// Pickles and LFS pointers tell only their size.
    SizeOnly(Bytes),
    Absent,
}

/// One quantization of a GGUF repository.
pub(crate) struct GgufRecords {
    pub quant: String,
    pub path: String,
    /// Of all its splits.
    pub size: Bytes,
    /// One for each split; none if they were not read.
    pub headers: Vec<Header>,
}

impl Records {
    pub(crate) fn empty(origin: Origin) -> Self {
        let (adapter, gguf, caveats) = Default::default();
        Self {
            origin,
            config: None,
            weights: Weights::Absent,
            adapter,
            gguf,
            projector: None,
            caveats,
        }
    }
}

pub(crate) fn build(mut records: Records, overrides: &Overrides) -> Result<Model> {
    let has_gguf_header = records.gguf.iter().any(|file| !file.headers.is_empty());
    if !records.gguf.is_empty() && !overrides.is_empty() {
        return Err(Error::usage("typed dimensions cannot change a GGUF file")
            .with_hint("give its base model, or no model"));
    }
    if records.origin.source == Source::Manual {
        records.config =
            Some(("the typed dimensions".into(), overrides.as_config(&mut records.caveats)?));
    } else if overrides.changes_shapes() {
        let (_, config) = records
            .config
            .as_mut()
            .ok_or_else(|| Error::usage("the model has no config to change"))?;
        *config = overrides.applied_to(config)?;
        records.weights = Weights::Absent;
        records.caveats.note(
            "overridden",
            "typed dimensions replace the model's own, and any tower is left out",
        );
    }
    let mut model = if has_gguf_header { gguf::model(&records)? } else { from_config(&records)? };
    if let Some(parameters) = overrides.parameters {
        if !headerless::agree(model.parameters as f64, parameters as f64)
            && overrides.missing().is_empty()
        {
            model
                .caveats
                .weights_assumed("--params differs from what the other dimensions give, and wins");
        }
        manual::stretch(&mut model.tensors, model.parameters, parameters);
        model.parameters = parameters;
        model.caveats.weights_modelled();
    }
    model.gguf_files = gguf::files(&records.gguf)?;
    model.projector = records.projector;
    Ok(model)
}

fn from_config(records: &Records) -> Result<Model> {
    let no_config = ("the weights".to_owned(), Object::new());
    let (file, object) = records.config.as_ref().unwrap_or(&no_config);
    let folded = reuse::in_whole_layers(object);
    let object = folded.as_ref().unwrap_or(object);
    let (config, mut caveats) = (Config::new(object), records.caveats.clone());
    let (settings, scheme) = (config.settings(), Scheme::of(object));
    let checked = || config.fault().map_or(Ok(()), |fault| Err(Error::broken(file, fault)));
    let mut dims = Dims::read(settings);
    let kind = dims::kind(settings, &dims);
    let layer_count = if kind == Kind::Other { 0 } else { dims::layer_count(settings) };
    // Other models use the same keys in their own ways.
    if kind != Kind::Other || config.is_known || dims.vocab > 0 {
        checked()?;
    }

    let outline = Outline {
        kind,
        dims: &dims,
        layers: layer_count,
        tied: dims::ties_embeddings(settings) == Some(true),
    };
    let implied = || {
        inventory::take(&packing::unpack(&synth::entries(settings, &dims, kind), scheme), &outline)
    };
    let (stored, checkpoint_bytes) = match &records.weights {
        Weights::Headers(entries) => {
            (packing::unpack(entries, scheme), Some(entries.iter().map(|entry| entry.bytes).sum()))
        }
        Weights::SizeOnly(size) => (Vec::new(), Some(*size)),
        Weights::Absent => (Vec::new(), None),
    };
    let packing = if stored.is_empty() { scheme.packing() } else { packing::prevailing(&stored) };
    let from_headers =
        !stored.is_empty() && (packing != Some(Packing::Unknown) || kind == Kind::Other);
    let mut tensors = match (from_headers, kind, checkpoint_bytes) {
        (true, ..) => inventory::take(&stored, &outline),
        (false, Kind::Other, Some(size)) => headerless::opaque(size, object, &mut caveats),
        (false, Kind::Other, None) => {
            return Err(Error::broken(
                file,
                "it gives no layers, hidden size or vocabulary, and there are no weights to read",
            ));
        }
        (false, ..) => implied(),
    };
    count_parameters(&tensors, file)?;
    let layers = layers(&tensors, implied, settings, &outline, &mut caveats)?;
    if kind != Kind::Other {
        checked()?;
        doubt::the_family(&config, from_headers, &mut caveats);
    } else if config.is_known
        || object.is_empty()
        || contains_any(config.class().unwrap_or_default(), &["LM", "Generation"])
    {
        caveats
            .cache_assumed("no config gives the layers of a text decoder, so no cache is counted");
    }
    if !from_headers && kind != Kind::Other {
        headerless::reconcile(&mut tensors, scheme, checkpoint_bytes, &mut caveats);
    }
    unload_borrowed_projections(&mut tensors, &layers);
    count_experts(&mut dims, &tensors, &mut caveats);

    let adapter = packing::unpack(&records.adapter, scheme);
    let adapter = inventory::take(
        &adapter,
        &Outline { kind: Kind::Other, dims: &dims, layers: 0, tied: false },
    );
    tensors.extend(adapter.into_iter().map(|tensor| Tensor { place: Place::Adapter, ..tensor }));
    Ok(Model {
        origin: records.origin.clone(),
        architecture: config.class().or(config.model_type()).map(crate::text::printable),
        gguf_architecture: config.gguf_name.as_deref().map(GgufArchitecture::named),
        kind,
        dims: if kind == Kind::Other { Dims::default() } else { dims },
        mechanics: Mechanics::read(settings),
        parameters: count_parameters(&tensors, file)?,
        tensors,
        provenance: Provenance::of_config(settings, from_headers),
        layers,
        packing,
        checkpoint_bytes: checkpoint_bytes
            .map(|base| base + records.adapter.iter().map(|entry| entry.bytes).sum()),
        gguf_files: Vec::new(),
        projector: None,
        caveats,
    })
}

/// Also holds all tensors to the limit that keeps later sums from overflowing.
pub(super) fn count_parameters(tensors: &[Tensor], file: &str) -> Result<u64> {
    if tensors.iter().map(Tensor::elements).fold(0, u64::saturating_add) > limits::PARAMETERS {
        return Err(Error::broken(file, "the model is past the limit of 1000T parameters"));
    }
    Ok(tensors.iter().filter(|tensor| tensor.is_loaded()).map(Tensor::elements).sum())
}

fn layers(
    tensors: &[Tensor],
    implied: impl Fn() -> Vec<Tensor>,
    settings: Settings,
    outline: &Outline,
    caveats: &mut Caveats,
) -> Result<Vec<Layer>> {
    let mut grouped = tensor::by_layer(tensors, outline.layers);
    let stored = grouped.iter().filter(|layer| !layer.is_empty()).count();
    let stand_ins;
    if stored < outline.layers && settings.has(Trait::Looped) && stored > 0 {
        grouped = grouped.iter().take(stored).cycle().take(outline.layers).cloned().collect();
    } else if stored < outline.layers {
        let why = format!(
            "only {stored} of the config's {} layers were found among the tensors",
            outline.layers
        );
        caveats.weights_assumed(&why);
        caveats.cache_assumed(&why);
        stand_ins = implied();
        count_parameters(&stand_ins, "the config")?;
        grouped = tensor::by_layer(&stand_ins, outline.layers);
    }
    let layers = grouped.iter().enumerate().map(|(index, tensors)| {
        let settings = settings.at_layer(index);
        Evidence { index, settings, tensors, dims: outline.dims, kind: outline.kind }.layer(caveats)
    });
    let layers: Vec<_> = layers.collect();
    if outline.kind != Kind::Other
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
