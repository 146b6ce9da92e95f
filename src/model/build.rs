//! Builds a model from what was read, with any dimensions that were typed over it.

use super::config::overrides::Overrides;
use super::records::{Records, StoredWeights};
use super::tensors::from_file_size;
use super::{Kind, Model, Origin, Source, Task, checkpoint, gguf};
use crate::caveat::Caveat;
use crate::error::{Result, usage};

pub(crate) fn build(mut records: Records, overrides: &Overrides) -> Result<Model> {
    let has_gguf_header = records.gguf.iter().any(|file| !file.headers.is_empty());
    if !records.gguf.is_empty() && !overrides.is_empty() {
        return Err(usage!("typed dimensions cannot change a GGUF file")
            .with_hint("give its base model, or no model"));
    }
    if records.origin.source == Source::Manual {
        records.config =
            Some(("the typed dimensions".into(), overrides.as_config(&mut records.caveats)?));
    } else if overrides.changes_shapes() {
        let (_, config) =
            records.config.as_mut().ok_or_else(|| usage!("the model has no config to change"))?;
        *config = overrides.applied_to(config)?;
        records.weights = StoredWeights::Absent;
        records.caveats.add(Caveat::Overridden { own_parameters: None });
    }
    let mut model =
        if has_gguf_header { gguf::model(&records)? } else { checkpoint::model(&records)? };
    if let Some(parameters) = overrides.parameters {
        if !from_file_size::nearly_equal(model.parameters as f64, parameters as f64) {
            if records.origin.source != Source::Manual && !overrides.changes_shapes() {
                model.caveats.add(Caveat::Overridden { own_parameters: Some(model.parameters) });
                model.caveats.weights_assumed("the model's tensors are scaled to --params");
            } else if overrides.missing().is_empty() {
                model.caveats.weights_assumed(
                    "--params differs from what the other dimensions give, and wins",
                );
            }
        }
        from_file_size::scale_to_parameters(&mut model.tensors, model.parameters, parameters);
        model.parameters = parameters;
        model.caveats.weights_modelled();
    }
    model.task = task(&model, &records);
    model.gguf_files = gguf::files(&records.gguf)?;
    if let Some(why) = model.unloadable_format() {
        model.caveats.add(Caveat::UnloadableFormat(why));
    }
    Ok(model)
}

fn task(model: &Model, records: &Records) -> Task {
    /// llama.cpp's `LLAMA_POOLING_TYPE_RANK`.
    const RANK: u64 = 4;
    let pooling = model.gguf_metadata.iter().find(|(key, _)| key.ends_with(".pooling_type"));
    let mut tensors = records.gguf.iter().flat_map(|it| &it.headers).flat_map(|it| &it.tensors);
    if model.architecture.as_ref().is_some_and(|it| it.ends_with("ForSequenceClassification"))
        || pooling.is_some_and(|(_, it)| *it == RANK)
        || tensors.any(|it| it.name.starts_with("cls."))
    {
        Task::Reranking
    } else if model.kind == Kind::Encoder || pooling.is_some() || records.has_pooling {
        Task::Embedding
    } else {
        Task::Generation
    }
}

impl Overrides {
    /// The model that these dimensions alone describe.
    pub(crate) fn model(&self) -> Result<Model> {
        build(Records::empty(Origin::new("typed dimensions", Source::Manual, None)), self)
    }
}
