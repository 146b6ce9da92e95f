//! Turns configs and headers into one [`Model`]: its tensors by role, and what each layer caches.
//!
//! A checkpoint passes through `config`, `tensors` and `layers`, in that order. Widths come from
//! tensor shapes, and the config adds what shapes cannot show. Without headers, the tensors are
//! first derived from the config, so that everything downstream has one path. A GGUF file has its
//! own reader, in `gguf`.

mod build;
mod checkpoint;
mod config;
mod draft;
mod gguf;
mod inspection;
mod layers;
mod provenance;
mod records;
mod tensors;
mod upload;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::build::build;
pub(crate) use self::config::attention_span::AttentionSpan;
pub(crate) use self::config::dims::{Dims, Kind, Mechanics};
pub(crate) use self::config::overrides::Overrides;
pub(crate) use self::config::raw::RawConfig;
pub(crate) use self::draft::DraftKind;
pub(crate) use self::gguf::architecture::GgufArchitecture;
pub(crate) use self::inspection::Inspection;
pub(crate) use self::layers::layer::{Attention, Compressed, Ffn, Layer, State};
pub(crate) use self::records::{GgufRecords, Records, StoredWeights};
pub(crate) use self::tensors::packing::Packing;
pub(crate) use self::tensors::tensor::{Part, Place, Role, Tensor};
pub use self::upload::Download;
pub(crate) use self::upload::{Upload, UploadConfigs, UploadFormat, UploadKind, Uploads};
use crate::caveat::Caveats;
use crate::format::gguf::Header;
use crate::format::json::Object;
use crate::units::{Bytes, Tokens};

/// ModelOpt's own record of a quantization, beside `config.json`.
pub(crate) const MODELOPT_CONFIG: &str = "hf_quant_config.json";
/// What bounds the size of an image.
pub(crate) const PROCESSOR_CONFIG: &str = "preprocessor_config.json";

/// A model's tensors and layers, read from its headers.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) origin: Origin,
    pub(crate) architecture: Option<String>,
    /// llama.cpp's name for the architecture, if it has one.
    pub(crate) gguf_architecture: Option<GgufArchitecture>,
    pub(crate) config: RawConfig,
    /// The key-value pairs of the GGUF header, under their full names. Empty for a checkpoint.
    pub(crate) gguf_metadata: Object,
    pub(crate) kind: Kind,
    pub(crate) task: Task,
    pub(crate) dims: Dims,
    pub(crate) mechanics: Mechanics,
    pub(crate) parameters: u64,
    pub(crate) tensors: Vec<Tensor>,
    provenance: provenance::Provenance,
    pub(crate) layers: Vec<Layer>,
    /// Multi-token-prediction (MTP) layers, which follow `layers` and are not among them.
    pub(crate) prediction_layers: usize,
    pub(crate) packing: Option<Packing>,
    pub(crate) checkpoint_bytes: Option<Bytes>,
    /// The quantizations of a GGUF repository.
    pub(crate) gguf_files: Vec<GgufFile>,
    pub(crate) projector: Option<Projector>,
    /// Other JSON files of the repository, by file name, such as `hf_quant_config.json`.
    pub(crate) side_configs: BTreeMap<String, Object>,
    /// The parts of a diffusion pipeline.
    pub(crate) components: Vec<Component>,
    /// Quantized copies of this model on the Hub.
    pub(crate) uploads: Uploads,
    /// The draft model for speculative decoding, if one was asked for.
    pub(crate) draft: Option<Box<Model>>,
    pub(crate) caveats: Caveats,
}

/// What a server is asked to do with a model. A decoder may have been trained for any of these.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Task {
    #[default]
    Generation,
    Embedding,
    /// It has a head that scores a text, or a pair of them.
    Reranking,
}

#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub id: String,
    pub source: Source,
    /// The commit that was read.
    pub commit: Option<String>,
    /// The revision that was asked for, if not the default.
    pub revision: Option<String>,
    /// The model that this one is an adapter of.
    pub base: Option<String>,
    /// The folder of the repository that holds the checkpoint, if it is not the top one.
    pub subfolder: Option<String>,
}

impl Origin {
    pub(crate) fn new(id: &str, source: Source, commit: Option<String>) -> Self {
        Self {
            id: crate::text::printable(id),
            source,
            commit,
            revision: None,
            base: None,
            subfolder: None,
        }
    }
}

/// Where a model's description came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// The Hub, now or in an earlier run.
    Hub,
    /// A folder or file.
    Local,
    /// Built-in hyperparameters, because the Hub could not be read.
    Preset,
    /// Typed dimensions.
    Manual,
    /// Ollama's local store or its registry.
    Ollama,
}

/// One quantization in a GGUF repository, its splits joined.
#[derive(Clone, Debug)]
pub(crate) struct GgufFile {
    pub quant: String,
    /// Of the first split.
    pub path: String,
    /// The uploaded files that must be concatenated to make `path`. Usually there are none.
    pub pieces: Vec<String>,
    pub tensor_bytes: Bytes,
    /// `None` if its own header was not read.
    pub tensors: Option<Vec<Tensor>>,
}

/// A multimodal projector: the vision or audio tower of a GGUF model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Projector {
    /// In Ollama's files that hold their own towers, this is the model's file.
    pub path: String,
    pub bytes: Bytes,
    /// `None` if it could not be read.
    pub header: Option<Header>,
}

/// One model of a diffusion pipeline, such as its text encoder.
#[derive(Clone, Debug)]
pub(crate) struct Component {
    pub name: String,
    pub class: String,
    pub parameters: u64,
    pub bytes: Bytes,
}

/// A model's identity and the dimensions of its text decoder. What is unknown is `None`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The Hub id or path.
    pub id: String,
    /// Where the description came from.
    pub source: Source,
    /// The commit that was read.
    pub revision: Option<String>,
    /// The class or type that the config names.
    pub architecture: Option<String>,
    /// With tied weights counted once, and packed ones unpacked.
    pub parameters: u64,
    /// Without the experts that a token does not use.
    pub active_parameters: u64,
    /// All tensor bytes as stored.
    pub checkpoint_bytes: Option<Bytes>,
    /// The decoder's layers.
    pub layers: Option<u64>,
    /// The width of the residual stream.
    pub hidden_size: Option<u64>,
    /// Of the first attention layer.
    pub attention_heads: Option<u64>,
    /// Of the first attention layer.
    pub kv_heads: Option<u64>,
    /// Of the first attention layer; `None` for latent attention.
    pub head_dim: Option<u64>,
    /// The tokens in the vocabulary.
    pub vocab_size: Option<u64>,
    /// The longest context that the model declares.
    pub max_context: Option<Tokens>,
}

impl Model {
    /// A model with no tensors, which has what the records pass on unchanged.
    fn without_tensors(records: &Records, provenance: provenance::Provenance) -> Self {
        Self {
            origin: records.origin.clone(),
            architecture: None,
            gguf_architecture: None,
            config: RawConfig::default(),
            gguf_metadata: Object::new(),
            kind: Kind::Other,
            task: Task::default(),
            dims: Dims::default(),
            mechanics: Mechanics::default(),
            parameters: 0,
            tensors: Vec::new(),
            provenance,
            layers: Vec::new(),
            prediction_layers: 0,
            packing: None,
            checkpoint_bytes: None,
            gguf_files: Vec::new(),
            projector: records.projector.clone(),
            side_configs: records.side_configs.clone(),
            components: records.components.clone(),
            uploads: Uploads::default(),
            draft: None,
            caveats: Caveats::default(),
        }
    }

    /// Why no modelled engine can load the checkpoint as it is stored, if none can.
    pub(crate) fn unloadable_format(&self) -> Option<String> {
        let packing = self.packing?;
        let loader = packing.only_loader()?;
        Some(format!("the checkpoint is in {packing} format, which only {loader} loads"))
    }

    /// Whether the checkpoint is someone's quantization of a model, and not the model as its makers
    /// trained or first released it. They use FP8, MXFP4 and plain integers, and then seldom put the
    /// format in the name.
    pub(crate) fn is_requantized(&self) -> bool {
        match self.packing {
            Some(Packing::Fp8 | Packing::Mxfp4 | Packing::Integers) => {
                crate::format::names::says_quantized(&self.origin.id)
            }
            packing => packing.is_some(),
        }
    }

    /// The model's identity and dimensions.
    pub fn summary(&self) -> Summary {
        let known = |count: u64| if count > 0 { Some(count) } else { None };
        let attention = self.attentions().next();
        let idle_share = 1.0 - self.dims.active_share();
        let routed: u64 =
            self.loaded().filter(|t| t.part == Part::Experts).map(Tensor::elements).sum();
        Summary {
            id: self.origin.id.clone(),
            source: self.origin.source,
            revision: self.origin.commit.clone(),
            architecture: self.architecture.clone(),
            parameters: self.parameters,
            active_parameters: self.parameters.saturating_sub((routed as f64 * idle_share) as u64),
            checkpoint_bytes: self.checkpoint_bytes,
            layers: known(self.layers.len() as u64),
            hidden_size: known(self.dims.hidden),
            attention_heads: attention.map(|attention| attention.heads),
            kv_heads: attention.map(|attention| attention.kv_heads),
            head_dim: attention
                .filter(|attention| attention.latent.is_none())
                .map(Attention::head_dim),
            vocab_size: known(self.dims.vocab),
            max_context: self.dims.max_context,
        }
    }

    /// The tensors that an engine puts in memory.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = &Tensor> {
        self.tensors.iter().filter(|tensor| tensor.is_loaded())
    }

    /// The weights in its layers, which no engine leaves in RAM unasked.
    pub(crate) fn parameters_in_layers(&self) -> u64 {
        self.in_layers().map(Tensor::elements).fold(0, u64::saturating_add)
    }

    fn in_layers(&self) -> impl Iterator<Item = &Tensor> {
        self.loaded().filter(|tensor| tensor.layer().is_some())
    }

    pub(crate) fn tensors_by_layer(&self) -> Vec<Vec<&Tensor>> {
        tensors::tensor::by_layer(&self.tensors, self.layers.len())
    }

    pub(crate) fn attentions(&self) -> impl Iterator<Item = &Attention> {
        self.layers.iter().filter_map(|layer| layer.attention.as_ref())
    }

    /// The input embedding, if it also serves as the output head.
    pub(crate) fn tied_embedding(&self) -> Option<&Tensor> {
        let has_head = self.loaded().any(|tensor| tensor.role == Role::Head);
        self.loaded().find(|tensor| tensor.role == Role::Embedding && !has_head)
    }

    /// The size, by `measure`, of the largest layer or of the largest tensor outside the layers.
    /// accelerate never splits one of these across devices.
    pub(crate) fn largest_piece(&self, measure: impl Fn(&Tensor) -> u64) -> u64 {
        let layers = self
            .tensors_by_layer()
            .into_iter()
            .map(|tensors| tensors.into_iter().map(&measure).fold(0, u64::saturating_add));
        let lone = self.loaded().filter(|tensor| tensor.layer().is_none()).map(&measure);
        layers.chain(lone).max().unwrap_or(0)
    }

    /// The widest that a token's activations get in any layer's MLP.
    pub(crate) fn widest_ffn(&self) -> u64 {
        self.layers.iter().map(|layer| layer.ffn.active_width(&self.dims)).max().unwrap_or(0)
    }
}
