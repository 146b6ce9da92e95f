//! How Python code names the checkpoint that was sized, for `from_pretrained`.

use std::path::Path;

use super::model_type;
use crate::caveat::Code;
use crate::engine::Note;
use crate::model::{Model, Packing, Source};
use crate::shell::{Run, Shell};

/// Stands for a checkpoint that the reader has to supply.
const PLACEHOLDER: &str = "MODEL";

pub(crate) struct Pretrained {
    /// The class of transformers that loads it, if one is known.
    pub class: Option<String>,
    /// The first argument, as a Python string.
    pub name: String,
    /// The keyword arguments that find it, and the `quantization_config` that unpacks it.
    pub keywords: Vec<String>,
    /// What the reader must know or do first.
    pub notes: Vec<Note>,
}

impl Pretrained {
    /// The checkpoint with its weights as they are stored.
    pub(crate) fn as_stored(model: &Model) -> Self {
        let origin = &model.origin;
        if origin.source == Source::Manual || model.caveats.has(Code::Overridden) {
            return Self::placeholder(model, "a checkpoint with these dimensions");
        }
        if !model.gguf_files.is_empty() || origin.source == Source::Ollama {
            return Self::placeholder(model, "the checkpoint that this GGUF file was made from");
        }
        let mut checkpoint = Self::named(model, &folder_or_id(model));
        if let Some(revision) = origin.revision.as_deref().map(python_string) {
            // Given as `revision`, an adapter's revision would be asked of its base model too.
            checkpoint.keywords.push(if origin.base.is_some() && model.components.is_empty() {
                format!(r#"adapter_kwargs={{"revision": {revision}}}"#)
            } else {
                format!("revision={revision}")
            });
        }
        if let Some(subfolder) = &origin.subfolder {
            checkpoint.keywords.push(format!("subfolder={}", python_string(subfolder)));
        }
        if origin.base.is_some() {
            checkpoint.notes.push(Note::remark("Loading an adapter needs the peft package."));
        }
        checkpoint
    }

    /// A checkpoint whose weights are floating-point, which a quantized repository's are not.
    pub(crate) fn unquantized(model: &Model) -> Self {
        match model.packing {
            None => Self::as_stored(model),
            Some(packing) => {
                Self::placeholder(model, &format!("the original of this {packing} checkpoint"))
            }
        }
    }

    /// The same, but FP8 and MXFP4 are unpacked as they load. `module` is transformers' name in the code.
    pub(crate) fn dequantized(model: &Model, module: &str) -> Self {
        let method = model.config.top_level("quantization_config.quant_method");
        let config = match (model.packing, method.and_then(|method| method.as_str())) {
            (Some(Packing::Fp8), Some("fp8")) => "FineGrainedFP8Config",
            (Some(Packing::Mxfp4), Some("mxfp4")) => "Mxfp4Config",
            _ => return Self::unquantized(model),
        };
        let mut checkpoint = Self::as_stored(model);
        checkpoint.keywords.push(format!("quantization_config={module}.{config}(dequantize=True)"));
        checkpoint
    }

    fn placeholder(model: &Model, what: &str) -> Self {
        let mut checkpoint = Self::named(model, PLACEHOLDER);
        checkpoint
            .notes
            .push(Note::Placeholder { word: PLACEHOLDER.into(), stands_for: what.into() });
        checkpoint
    }

    fn named(model: &Model, name: &str) -> Self {
        let (mut keywords, mut notes) = (Vec::new(), Vec::new());
        if model_type::needs_remote_code(model) {
            keywords.push("trust_remote_code=True".into());
            notes.push(Note::RunsRemoteCode { switch: "trust_remote_code" });
        } else if let (Some(model_type), false) =
            (model.config.model_type(), model_type::is_built_in(model))
            && model.origin.source != Source::Manual
        {
            notes.push(Note::remark(format!("transformers 5.27 has no model type {model_type}, so this needs a release that does.")));
        }
        Self { class: model_type::loading_class(model), name: python_string(name), keywords, notes }
    }
}

/// `from_pretrained` takes a folder, where this program also takes a file in it.
fn folder_or_id(model: &Model) -> String {
    let origin = &model.origin;
    let mut path = Path::new(&origin.id).to_owned();
    if origin.source != Source::Local {
        return origin.id.clone();
    }
    if path.extension().is_some_and(|it| it == "json" || it == "safetensors" || it == "bin") {
        path.pop();
    }
    if path.as_os_str().is_empty() { ".".into() } else { path.display().to_string() }
}

/// JSON's escapes are Python's too.
pub(crate) fn python_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// bitsandbytes' arguments for NF4. Left to itself, it would compute in float32.
pub(crate) fn nf4_arguments(dtype: &str) -> String {
    format!(
        r#"load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype="{dtype}""#
    )
}

/// A shell command that runs the statements, and leaves Python's prompt open.
pub(super) fn interactive_python(statements: &[String], shell: Shell) -> String {
    shell.command(Run::new("python -i -c").word(statements.join("; ")))
}
