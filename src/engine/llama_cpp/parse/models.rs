//! The model, projector and draft that a command names.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::caveat::Caveat;
use crate::engine::flags::Arguments;
use crate::engine::llama_cpp::settings::{LlamaSettings, ProjectorPlace};
use crate::engine::pasted::NamedModel;
use crate::format::names;
use crate::limits;
use crate::quant::BitsPerWeight;

/// An `-ngld` from here up offloads every layer of any draft.
const WHOLE_DRAFT: u64 = 64;

pub(super) struct Named {
    pub model: Option<NamedModel>,
    pub quant: Option<String>,
    pub projector: Option<String>,
    pub draft: Option<String>,
}

pub(super) fn read(flags: &mut Arguments, settings: &mut LlamaSettings) -> Named {
    let address = flags.word("--hf-repo").filter(|it| !it.has_expansion()).unwrap_or_default().text;
    if let Some((_, id)) = address.split_once(".co/") {
        flags.refuse_but_for("--hf-repo", Some(id.into()), "it takes OWNER/NAME, and no address");
    }
    let (path, repository) = (flags.word("--model"), flags.word("--hf-repo"));
    let projector = flags.word("--mmproj").or(flags.word("--mmproj-url")).map(|it| it.text);
    let has_projector = flags.switch("--mmproj-auto") != Some(false)
        && (repository.is_some() || projector.is_some());
    settings.projector = match flags.switch("--mmproj-offload") {
        _ if !has_projector => ProjectorPlace::NotLoaded,
        Some(false) => ProjectorPlace::Ram,
        _ => ProjectorPlace::Gpu,
    };
    let draft = read_draft(flags, settings);
    if let Some(repository) = repository {
        // Beside a repository, `-m` is an older way to name the file in it.
        let file = flags.word("--hf-file").or(path).map(|it| it.text);
        let tag = repository.text.split_once(':').map(|(_, tag)| tag.to_owned());
        let quant = file.as_deref().map_or(tag, quant_in).filter(|tag| tag != "latest");
        let name = on_hub(&repository.text, file.as_deref());
        return Named {
            model: Some(NamedModel { name, ..NamedModel::new(&repository) }),
            quant,
            projector: None,
            draft,
        };
    }
    let on_disk = path.map(|path| NamedModel { is_path: true, ..NamedModel::new(&path) });
    let model = flags.word("--model-url").as_ref().map(NamedModel::new).or(on_disk);
    let quant = model.as_ref().and_then(|it| quant_in(&it.name));
    Named { model, quant, projector: projector.filter(|_| has_projector), draft }
}

fn read_draft(flags: &mut Arguments, settings: &mut LlamaSettings) -> Option<String> {
    let (repository, file) = (flags.word("-hfd"), flags.word("-md").map(|it| it.text));
    let methods = flags.all("--spec-type").join(",");
    let draft = repository.map(|id| on_hub(&id.text, file.as_deref())).or(file);
    settings.drafted_tokens = flags
        .integer("--spec-draft-n-max")
        .map(|it| it.max(0).unsigned_abs().min(limits::DRAFT_TOKENS));
    if flags
        .text("-ngld")
        .is_some_and(|it| it.parse().is_ok_and(|layers: u64| layers < WHOLE_DRAFT))
    {
        flags.unmodelled("-ngld", Some("the draft is sized whole on the model's GPUs"));
    }
    match &draft {
        // llama.cpp tells these kinds of draft by their files.
        Some(draft) if crate::text::contains_any(&draft.to_lowercase(), &["mtp", "dflash"]) => {}
        Some(_) if !methods.contains("draft-") => {
            let why = "without --spec-type, such as draft-simple, it is loaded and never used";
            flags.warnings.push(Caveat::NoEffect { option: "the draft".into(), why: why.into() });
        }
        None if methods.contains("mtp") => return Some("mtp".into()),
        None if methods.contains("draft-") => {
            let instead = "a draft file that llama.cpp finds by itself is not counted";
            flags.unmodelled("--spec-type", Some(instead));
        }
        _ => {}
    }
    draft
}

/// A repository, or one file of it, as MODEL is typed.
fn on_hub(repository: &str, file: Option<&str>) -> String {
    const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b':').add(b' ');
    let Some(file) = file else { return repository.to_owned() };
    let id = repository.split(':').next().unwrap_or(repository);
    format!("hf.co/{id}/blob/main/{}", utf8_percent_encode(file, RESERVED))
}

/// The quantization in a GGUF file's name, such as `UD-Q4_K_XL`, or the size that it is named by.
fn quant_in(path: &str) -> Option<String> {
    let name = names::last_step(path).strip_suffix(".gguf")?;
    let by_size = || name.rsplit(['-', '_']).find(|word| BitsPerWeight::parse(word).is_some());
    names::gguf_quant(name).or_else(by_size).map(str::to_owned)
}
