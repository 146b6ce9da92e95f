//! A model from GGUF headers, with its layers as llama.cpp reads them.

pub(super) mod architecture;
mod layers;
mod metadata;

use serde_json::Value;

use self::architecture::GgufArchitecture;
use self::layers::GgufLayerReader;
use self::metadata::Metadata;
use super::config::dims::{Dims, Kind, Mechanics};
use super::layers::layer::Layer;
use super::provenance::Provenance;
use super::records::{GgufRecords, Records};
use super::tensors::naming;
use super::tensors::tensor::{self, Part, Place, Role, Tensor, count_parameters};
use super::{GgufFile, Model, Projector};
use crate::caveat::Caveats;
use crate::error::{Error, Result};
use crate::format::gguf::TensorInfo;
use crate::units::Bytes;
use crate::{limits, text};

/// How Ollama names the tensors of vision and audio towers inside a model's file.
const TOWER_PREFIXES: &[&str] = &["v.", "a.", "s.", "mm.", "model.vision_tower."];

/// The model that the first file with a header describes.
pub(super) fn model(records: &Records) -> Result<Model> {
    let found = records.gguf.iter().find_map(|file| Some((file, file.headers.first()?)));
    let (file, first) =
        found.ok_or_else(|| Error::broken(&records.origin.id, "no GGUF header was read"))?;
    let metadata = Metadata::of(first);
    let architecture = GgufArchitecture::of_header(metadata.architecture, first);
    let mut caveats = records.caveats.clone();
    let tensors = tensors(file)?;
    let vocab = vocabulary_size(file).min(limits::DIMENSION);
    let dims = Dims {
        hidden: metadata.count("embedding_length"),
        vocab,
        max_context: metadata.length("context_length"),
        experts: metadata.count("expert_count"),
        active_experts: metadata.count("expert_used_count").min(metadata.count("expert_count")),
        ..Dims::default()
    };
    let has_tokens = vocab > 0 || architecture.is_draft_head();
    let count = if dims.hidden > 0 && has_tokens { metadata.layers(&file.path)? } else { 0 };
    let kind = match count {
        0 => Kind::Other,
        _ if architecture.is_encoder()
            || metadata.get("attention.causal") == Some(&Value::Bool(false)) =>
        {
            Kind::Encoder
        }
        _ => Kind::TextGenerator,
    };
    let grouped = tensor::by_layer(&tensors, count);
    let reader =
        GgufLayerReader { metadata, architecture: &architecture, hidden: dims.hidden, count };
    let layers: Vec<_> =
        grouped.iter().enumerate().map(|(index, tensors)| reader.layer(index, tensors)).collect();
    if kind != Kind::Other {
        flag_unknown_architecture(&architecture, metadata, &layers, &mut caveats);
    }
    // Ollama's Qwen3.5 files have an MTP layer that `block_count` leaves out.
    let stores_prediction = tensors.iter().any(|tensor| tensor.place == Place::Prediction);
    let stated = metadata.count("nextn_predict_layers").min(metadata.count("block_count"));
    let prediction_layers = (stated as usize).max(usize::from(stores_prediction));
    let projector = match kind {
        Kind::Other => records.projector.clone(),
        _ => embedded_projector(file, &tensors).or_else(|| records.projector.clone()),
    };
    Ok(Model {
        architecture: Some(text::printable(metadata.architecture)),
        gguf_architecture: Some(architecture),
        gguf_metadata: first.metadata.clone(),
        kind,
        dims,
        mechanics: Mechanics { rotary: true, ..Mechanics::default() },
        parameters: count_parameters(&tensors, &file.path)?,
        checkpoint_bytes: if records.gguf.len() == 1 {
            Some(tensors.iter().map(|tensor| tensor.stored).sum())
        } else {
            None
        },
        tensors,
        layers,
        prediction_layers,
        projector,
        caveats,
        ..Model::without_tensors(records, Provenance::of_gguf(&file.path))
    })
}

/// Ollama's files may hold their vision and audio towers, which are then loaded as the projector.
fn embedded_projector(file: &GgufRecords, tensors: &[Tensor]) -> Option<Projector> {
    let towers = tensors.iter().filter(|tensor| tensor.place == Place::Tower);
    let bytes = towers.map(|tensor| tensor.stored).reduce(|sum, bytes| sum + bytes)?;
    Some(Projector { path: file.path.clone(), bytes, header: file.headers.first().cloned() })
}

pub(super) fn files(records: &[GgufRecords]) -> Result<Vec<GgufFile>> {
    // The files share a vocabulary, which is nearly all of a header.
    let header = records
        .iter()
        .find_map(|file| file.headers.first())
        .map_or(Bytes::ZERO, |header| header.length);
    let files = records.iter().map(|file| {
        let tensors = if file.headers.is_empty() { None } else { Some(tensors(file)?) };
        let read = tensors.as_ref().map(|tensors| tensors.iter().map(|tensor| tensor.stored).sum());
        let (quant, path) = (text::printable(&file.quant), file.path.clone());
        Ok(GgufFile {
            quant,
            path,
            pieces: file.pieces.clone(),
            tensor_bytes: read.unwrap_or(file.size - header),
            tensors,
        })
    });
    files.collect()
}

fn flag_unknown_architecture(
    architecture: &GgufArchitecture,
    metadata: Metadata,
    layers: &[Layer],
    caveats: &mut Caveats,
) {
    if !architecture.is_known(true) {
        caveats.cache_assumed(format!(
            "`{}` is newer than the llama.cpp that is modelled",
            metadata.architecture
        ));
    } else if metadata.get("decoder_start_token_id").is_some() {
        caveats.cache_assumed("an encoder-decoder is sized as a plain decoder");
    } else if layers.iter().all(|layer| layer.attention.is_none() && layer.state.is_none()) {
        caveats.cache_assumed("no layer has attention or a recurrent state that is understood");
    }
}

/// The rows of the embedding, or of the output head in a draft that has no embedding.
fn vocabulary_size(file: &GgufRecords) -> u64 {
    let rows_of = |name: &str| {
        let mut records = file.headers.iter().flat_map(|header| &header.tensors);
        records.find(|record| record.name == name)?.dimensions.get(1).copied()
    };
    rows_of("token_embd.weight").or_else(|| rows_of("output.weight")).unwrap_or(0)
}

fn tensors(file: &GgufRecords) -> Result<Vec<Tensor>> {
    let layers =
        file.headers.first().map_or(Ok(0), |first| Metadata::of(first).layers(&file.path))?;
    let records = || file.headers.iter().flat_map(|header| &header.tensors);
    let vocab = vocabulary_size(file);
    let whole = records().filter(|record| !record.dimensions.contains(&0));
    let tensors: Vec<_> = whole.map(|record| tensor(record, layers, vocab)).collect();
    count_parameters(&tensors, &file.path)?;
    Ok(tensors)
}

fn tensor(record: &TensorInfo, layers: usize, vocab: u64) -> Tensor {
    let name = record.name.strip_suffix(".weight").unwrap_or(&record.name);
    let shape: Vec<_> = record.dimensions.iter().rev().copied().collect();
    let (name, place, (part, role)) = match naming::split_at_layer(name) {
        _ if TOWER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
            (name, Place::Tower, (Part::Other, naming::role_outside(name, &shape, 0)))
        }
        _ if name.starts_with("mtp.") => {
            (name, Place::Prediction, naming::role_in_layer(name, shape.len()))
        }
        Some(("blk", index, rest)) if layers > 0 => {
            let place = if index < layers { Place::Layer(index) } else { Place::Prediction };
            (rest, place, naming::role_in_layer(rest, shape.len()))
        }
        _ => match naming::role_outside(name, &shape, vocab) {
            role if layers == 0 => (name, Place::Tower, (Part::Other, role)),
            role @ (Role::Embedding | Role::Lookup | Role::Positions) => {
                (name, Place::Input, (Part::Other, role))
            }
            role => (name, Place::Output, (Part::Other, role)),
        },
    };
    let (count, rows, cols) = match &shape[..] {
        [outer @ .., rows, cols] => (outer.iter().product(), *rows, *cols),
        vector => (1, vector.iter().product(), 1),
    };
    let dtype =
        record.kind.map_or_else(|| "unknown".to_owned(), |kind| kind.to_string().to_uppercase());
    Tensor {
        name: name.to_owned(),
        place,
        part,
        role,
        rows,
        cols,
        count,
        dtype,
        stored: record.bytes,
    }
}
