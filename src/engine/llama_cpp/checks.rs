//! Which models llama.cpp can load, and which of those are not fully modelled.

use super::builds::Build;
use crate::caveat::Caveats;
use crate::error::{Error, Result, usage};
use crate::model::{Kind, Model, Place};
use crate::quant::{Quant, Recipe};

/// Only a text model can be converted, though any GGUF file has a size.
pub(super) fn check_model(model: &Model, quant: &Quant, build: Build) -> Result<()> {
    if model.kind == Kind::Other && model.gguf_files.is_empty() {
        return Err(usage!("llama.cpp runs text models, and this is not one")
            .with_hint("use --engine transformers"));
    }
    if *quant == Quant::Recipe(Recipe::Q2_0) && !build.has_q2_0 {
        let why = format!("llama.cpp build {} has no Q2_0", build.number);
        return Err(Error::usage(why).with_hint("leave out --engine-version"));
    }
    Ok(())
}

/// Whether this build has the model's architecture.
pub(super) fn knows_architecture(model: &Model, build: Build) -> bool {
    model.gguf_architecture.as_ref().is_some_and(|it| build.loads(it))
}

pub(super) fn flag_unsupported_model(model: &Model, build: Build, caveats: &mut Caveats) {
    let name = model.architecture.as_deref().unwrap_or("this architecture");
    let has_indexer = model.layers.iter().any(|layer| !layer.summaries.is_empty());
    let lacks = match &model.gguf_architecture {
        None => Some("cannot convert"),
        // The model's own caveats cover an architecture that no modelled build has.
        Some(it) if Build::default().loads(it) && !build.loads(it) => Some("cannot load"),
        Some(_) if has_indexer && !build.has_sparse_attention => {
            Some("has no sparse attention for")
        }
        Some(_) => None,
    };
    if let Some(lacks) = lacks {
        caveats.cache_assumed(format!(
            "llama.cpp build {} {lacks} {name}, so a later build is guessed at",
            build.number
        ));
    } else if model.gguf_architecture.as_ref().is_some_and(|it| it.has_unmodelled_cache()) {
        caveats
            .cache_assumed(format!("llama.cpp gives {name} a kind of cache that is not modelled"));
    } else if model.gguf_architecture.as_ref().is_some_and(|it| it.imposes_windows())
        && model.config.count("sliding_window").is_some_and(|window| window > 0)
        && model.attentions().all(|it| it.span.window().is_none())
    {
        caveats.cache_assumed("llama.cpp makes layers slide that the config has as full");
    } else if has_indexer {
        caveats.compute_assumed("the buffers of sparse attention are not modelled");
    }
    match model.kind {
        Kind::TextGenerator => {}
        Kind::Encoder => {
            caveats.compute_assumed("an encoder's compute buffer is sized as a decoder's");
        }
        _ => caveats.cache_assumed("llama.cpp is modelled for text generators only"),
    }
}

/// Why llama.cpp cannot load a GGUF file that Ollama can, if it cannot.
pub(in crate::engine) fn only_ollama_loads(model: &Model) -> Option<String> {
    if let Some(name) = model.gguf_architecture.as_ref()?.ollama_name() {
        return Some(format!(
            "only Ollama loads this file, whose architecture is its own `{name}`"
        ));
    }
    let holds_towers = model.kind != Kind::Other
        && !model.gguf_metadata.is_empty()
        && model.tensors.iter().any(|tensor| tensor.place == Place::Tower);
    if holds_towers {
        Some("only Ollama loads this file, which holds its own projector".into())
    } else {
        None
    }
}
