//! What transformers knows of a model type, and the class that loads a checkpoint with its head.

use crate::model::{Kind, Model};

const MODEL_TYPES: &str = include_str!("model_types.txt");
const NO_SDPA: &str = "no-sdpa";
/// The heads whose Auto class has the same ending as a text model's own class.
const TEXT_HEADS: [&str; 7] = [
    "ForCausalLM", "ForMaskedLM", "ForSequenceClassification", "ForTokenClassification",
    "ForQuestionAnswering", "ForMultipleChoice", "ForPreTraining",
];
/// PEFT's task types that put another head on the base model.
const ADAPTER_TASKS: [(&str, &str); 4] = [
    ("SEQ_CLS", "AutoModelForSequenceClassification"),
    ("TOKEN_CLS", "AutoModelForTokenClassification"),
    ("QUESTION_ANS", "AutoModelForQuestionAnswering"),
    ("FEATURE_EXTRACTION", "AutoModel"),
];

/// The words after the model's type in the list; `None` if transformers does not have the type.
fn listed(model: &Model) -> Option<impl Iterator<Item = &'static str>> {
    let model_type = model.config.model_type()?;
    MODEL_TYPES.lines().find_map(|line| {
        let mut words = line.split(' ');
        (words.next() == Some(model_type)).then_some(words)
    })
}

pub(in crate::engine) fn is_built_in(model: &Model) -> bool {
    listed(model).is_some()
}

/// Whether transformers falls back to eager attention for it.
pub(super) fn lacks_sdpa(model: &Model) -> bool {
    listed(model).is_some_and(|mut words| words.any(|word| word == NO_SDPA))
}

/// Many repositories keep their own code after transformers has gained the type. That code is
/// usually too old to run, so it is used only when there is no other.
pub(in crate::engine) fn needs_remote_code(model: &Model) -> bool {
    model.config.top_level("auto_map").is_some() && !is_built_in(model)
}

/// The class of transformers that loads all of the checkpoint; `None` if none is known.
pub(super) fn loading_class(model: &Model) -> Option<String> {
    let task = model.side_configs.get("adapter_config.json").and_then(|it| it.get("task_type"));
    if let Some((_, class)) =
        ADAPTER_TASKS.iter().find(|(name, _)| task.is_some_and(|it| it == name))
    {
        return Some((*class).to_owned());
    }
    let architectures = model.config.top_level("architectures");
    let own = architectures.and_then(|list| list[0].as_str()).filter(|name| is_identifier(name));
    if needs_remote_code(model) {
        return remote_class(model, own);
    }
    if model.kind == Kind::Other {
        return if is_built_in(model) { own.map(str::to_owned) } else { None };
    }
    let own = own.unwrap_or_default();
    let generating = listed(model).and_then(|mut words| words.find(|word| *word != NO_SDPA));
    let head = TEXT_HEADS.iter().find(|head| own.ends_with(*head));
    // The name of a class with no head ends in Model, but so does GPT2LMHeadModel.
    let is_headless = own.ends_with("Model") && !own.contains("LMHead");
    Some(match (head, generating, model.kind) {
        (Some(&"ForCausalLM"), Some(auto), Kind::TextGenerator) if has_vision(model) => {
            format!("AutoModelFor{auto}")
        }
        (Some(head), ..) => format!("AutoModel{head}"),
        _ if own.ends_with("EncoderModel") => own.to_owned(),
        (_, Some(auto), _) if !is_headless || model.kind == Kind::EncoderDecoder => {
            format!("AutoModelFor{auto}")
        }
        _ if is_headless => "AutoModel".to_owned(),
        _ if own.contains("For") && is_built_in(model) => own.to_owned(),
        (.., Kind::Encoder) => "AutoModel".to_owned(),
        (.., Kind::EncoderDecoder) => "AutoModelForSeq2SeqLM".to_owned(),
        _ if has_vision(model) => "AutoModelForImageTextToText".to_owned(),
        _ => "AutoModelForCausalLM".to_owned(),
    })
}

/// Only the Auto classes in the repository's `auto_map` load its code. The best is one that leads
/// to the checkpoint's own class, and then one with a head.
fn remote_class(model: &Model, own: Option<&str>) -> Option<String> {
    let classes = model.config.top_level("auto_map")?.as_object()?.iter();
    let loaders = classes.filter(|(auto, _)| auto.starts_with("AutoModel") && is_identifier(auto));
    let best = loaders.min_by_key(|(auto, target)| {
        let is_own = own.is_some() && target.as_str().and_then(|it| it.rsplit('.').next()) == own;
        (!is_own, *auto != "AutoModelForCausalLM", *auto == "AutoModel")
    });
    best.map(|(auto, _)| auto.clone())
}

fn has_vision(model: &Model) -> bool {
    model.config.top_level("vision_config").is_some()
}

/// A name from a repository goes into Python code unquoted, so it must be nothing but a name.
fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
