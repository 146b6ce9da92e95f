//! Finds a model's quantized copies in the Hub's list, and tells them from its fine-tunes.
//!
//! The `base_model:quantized` tag comes from the uploader's card, and fine-tunes carry it too. So a
//! copy must also have the model's own name, with nothing added but its format.

use std::time::Duration;

use super::gguf::{self, Purpose};
use super::{Loader, preset};
use crate::format::names::{quant_span, words};
use crate::model::{Model, Upload, UploadFormat, Uploads};
use crate::source::Http;
use crate::source::hub::ListedRepository;

/// How long a list is used before the Hub is asked again.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Words in an upload's name that describe its format, and not the model.
const FORMAT_WORDS: &str = "awq bf16 block bnb dynamic f16 fp16 fp4 fp8 g128 gemm ggml gguf ggufs gptq \
    hf i1 imat imatrix int4 int8 mlx model mxfp4 nf4 nvfp4 quantized w4a16 w8a8";

impl Loader {
    /// The model's uploads, from the cache if that is fresh and else from the Hub.
    pub(super) async fn find_uploads(&self, http: &dyn Http, id: &str) -> Option<Vec<Upload>> {
        if let Some((uploads, age)) = self.cache.get_dated(&self.uploads_key(id))
            && age < FRESH_FOR
        {
            return Some(uploads);
        }
        if self.offline {
            return None;
        }
        // As impatient as the model's own request, so that both share a connection.
        let hub = self.hub(http, preset::find(id).is_some()).ok()?;
        let listed = hub.quantized_from(id).await?;
        let uploads: Vec<_> = listed.iter().filter_map(|row| upload(row, id)).collect();
        self.cache.put_dated(&self.uploads_key(id), &uploads);
        Some(uploads)
    }

    /// Gives each model its uploads, for models that were built without asking the Hub.
    #[cfg(feature = "native")]
    pub(crate) fn attach_uploads(&self, models: &mut [&mut Model]) {
        use crate::source::http::{block_on, within};
        if !self.finds_uploads {
            return;
        }
        let ids: Vec<_> = models.iter().map(|model| model.origin.id.clone()).collect();
        let lists = block_on(async |http| {
            let asked = ids
                .iter()
                .map(|id| within(http, super::OPTIONAL_WAIT, self.find_uploads(http, id)));
            Ok(futures_util::future::join_all(asked).await)
        });
        for (model, found) in models.iter_mut().zip(lists.unwrap_or_default()) {
            self.set_uploads(model, found.flatten());
        }
    }

    /// Gives the model the uploads that were just found, or else the last ones, however old.
    pub(super) fn set_uploads(&self, model: &mut Model, found: Option<Vec<Upload>>) {
        let id = &model.origin.id;
        let remembered = || Some(self.cache.get_dated(&self.uploads_key(id))?.0);
        let uploads = found.or_else(remembered).unwrap_or_default();
        model.uploads = Uploads::ranked(uploads, id, model.parameters);
    }

    fn uploads_key<'a>(&'a self, id: &'a str) -> [&'a str; 3] {
        ["uploads", &self.endpoint, id]
    }
}

fn upload(row: &ListedRepository, model_id: &str) -> Option<Upload> {
    let (publisher, model_name) = model_id.split_once('/').unwrap_or(("", model_id));
    let (uploader, name) = row.id.split_once('/')?;
    let model = identity(model_name, publisher);
    // Access to someone else's gated copy would have to be asked for separately.
    let is_closed = row.is_gated() && !uploader.eq_ignore_ascii_case(publisher);
    if is_closed || identity(name, publisher) != model {
        return None;
    }
    let files = gguf::named_files(row.paths());
    let model_has_draft_word = words(model_name).any(|word| gguf::is_draft_word(&word));
    let mut ggufs: Vec<_> = files
        .iter()
        .filter(|file| file.set.missing.is_none() && !file.is_in_pieces && !file.is_projector())
        .filter(|file| model_has_draft_word || !file.has_draft_word())
        .filter(|file| {
            // `ggml-model-Q4_K_M.gguf` names no model, and so is the repository's.
            let own = identity(file.set.stem.rsplit('/').next().unwrap_or_default(), publisher);
            own == model || own.is_empty()
        })
        .map(|file| (file.quant.clone(), file.path()))
        .collect();
    ggufs.sort_by_key(|(_, path)| path.len());
    let format = format_of(row, uploader, name);
    if ggufs.is_empty() && format.is_none() {
        return None;
    }
    let gguf_parameters = match &row.gguf {
        Some(summary)
            if Purpose::of_architecture(summary.architecture.as_deref().unwrap_or_default())
                == Purpose::Model
                && !files.iter().any(|file| file.has_draft_word()) =>
        {
            summary.parameters
        }
        _ => None,
    };
    Some(Upload {
        repository: row.id.clone(),
        downloads: row.downloads,
        ggufs,
        has_projector: files.iter().any(|file| file.is_projector()),
        format,
        gguf_parameters,
    })
}

/// A name without its format and its publisher, so that `meta-llama_Llama-3.1-8B-Q4_K_M-GGUF` and
/// `Meta-Llama-3.1-8B-AWQ` give the same as `Llama-3.1-8B`.
fn identity(name: &str, publisher: &str) -> String {
    let name = match quant_span(name) {
        Some((start, end)) => format!("{}-{}", &name[..start], &name[end..]),
        None => name.to_owned(),
    };
    let publisher: Vec<_> = words(publisher).collect();
    let is_of_the_model = |word: &String| {
        !publisher.contains(word)
            && !FORMAT_WORDS.split(' ').any(|format| format == word)
            && bits_in(word).is_none()
    };
    name_words(&name).into_iter().filter(is_of_the_model).collect()
}

/// `4-bit` is one word.
fn name_words(name: &str) -> Vec<String> {
    words(&name.to_lowercase().replace("-bit", "bit")).collect()
}

/// The 4 of `4bit` or `4bits`.
fn bits_in(word: &str) -> Option<u8> {
    word.trim_end_matches('s').strip_suffix("bit")?.parse().ok()
}

/// The format of a safetensors upload, if its name or else its tags give exactly one.
fn format_of(row: &ListedRepository, uploader: &str, name: &str) -> Option<UploadFormat> {
    let has_weights = row.paths().any(|path| path.ends_with(".safetensors") && !path.contains('/'));
    if !has_weights || !row.paths().any(|path| path == "config.json") {
        return None;
    }
    let named = name_words(name);
    let tagged: Vec<_> =
        row.tags.iter().map(|tag| tag.to_lowercase().replace("-bit", "bit")).collect();
    let bits = bits_among(&named).or_else(|| bits_among(&tagged));
    let methods = match methods_among(&named, bits) {
        methods if methods.is_empty() => methods_among(&tagged, bits),
        methods => methods,
    };
    let is_mlx = uploader.eq_ignore_ascii_case("mlx-community")
        || named.iter().chain(&tagged).any(|word| word == "mlx");
    match methods[..] {
        // MLX's other modes, such as MXFP4 and AWQ, have other sizes than its default.
        [] if is_mlx => Some(UploadFormat::Mlx { bits: bits? }),
        [only] if !is_mlx => only,
        _ => None,
    }
}

fn bits_among(words: &[String]) -> Option<u8> {
    let narrow = words.iter().find_map(|word| match word.as_str() {
        "int4" | "nf4" | "w4a16" => Some(4),
        "int8" => Some(8),
        other => bits_in(other),
    });
    let is_half = words.iter().any(|word| ["bf16", "fp16"].contains(&word.as_str()));
    narrow.or(if is_half { Some(16) } else { None })
}

/// Each quantization method that the words name; `None` for one that no engine is sent to download.
fn methods_among(words: &[String], bits: Option<u8>) -> Vec<Option<UploadFormat>> {
    let has = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
    let at_4_bits = |format| bits.is_none_or(|bits| bits == 4 || bits >= 16).then_some(format);
    let methods = [
        (has(&["awq"]), at_4_bits(UploadFormat::Awq)),
        (has(&["gptq"]) || (has(&["w4a16"]) && !has(&["awq"])), at_4_bits(UploadFormat::Gptq)),
        (has(&["fp8"]), Some(UploadFormat::Fp8)),
        (has(&["w8a8"]) && !has(&["fp8"]), None),
        (has(&["nvfp4", "fp4"]), Some(UploadFormat::Nvfp4)),
        (has(&["mxfp4"]), Some(UploadFormat::Mxfp4)),
        (has(&["bnb", "bitsandbytes"]), None),
    ];
    methods.into_iter().filter(|(is_named, _)| *is_named).map(|(_, format)| format).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const MODEL: &str = "meta-llama/Llama-3.1-8B-Instruct";

    fn listed(id: &str, files: &[&str]) -> Option<Upload> {
        let siblings: Vec<_> = files.iter().map(|path| json!({"rfilename": path})).collect();
        upload(&serde_json::from_value(json!({"id": id, "siblings": siblings})).unwrap(), MODEL)
    }

    #[test]
    fn a_checkpoints_format_is_read_from_its_name() {
        use UploadFormat::{Awq, Fp8, Gptq, Mlx, Nvfp4};
        for (id, format) in [
            ("hugging-quants/Meta-Llama-3.1-8B-Instruct-AWQ-INT4", Some(Awq)),
            ("hugging-quants/Meta-Llama-3.1-8B-Instruct-GPTQ-INT4", Some(Gptq)),
            ("a/Llama-3.1-8B-Instruct-GPTQ-8-bit", None),
            ("RedHatAI/Meta-Llama-3.1-8B-Instruct-FP8-dynamic", Some(Fp8)),
            ("RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8", None),
            ("nvidia/Llama-3.1-8B-Instruct-NVFP4", Some(Nvfp4)),
            ("unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit", None),
            ("mlx-community/Meta-Llama-3.1-8B-Instruct-8bit", Some(Mlx { bits: 8 })),
            ("mlx-community/Meta-Llama-3.1-8B-Instruct-bf16", Some(Mlx { bits: 16 })),
            ("a/Llama-3.1-8B-Instruct-MLX-4bit", Some(Mlx { bits: 4 })),
            ("mlx-community/Llama-3.1-8B-Instruct-4bit-AWQ", None),
            ("a/Llama-3.1-8B-Instruct-AWQ-8bit", None),
            ("unsloth/Llama-3.1-8B-Instruct-unsloth-bnb-4bit", None),
            ("a/Llama-3.1-8B-Instruct-abliterated-AWQ", None),
            ("a/Llama-3.1-8B-AWQ", None),
        ] {
            let found = listed(id, &["config.json", "model.safetensors"]);
            assert_eq!(found.and_then(|upload| upload.format), format, "{id}");
        }
    }

    #[test]
    fn only_whole_files_of_the_model_itself_are_offered() {
        let files = [
            "Meta-Llama-3.1-8B-Instruct.i1-Q4_K_M.gguf",
            "Q8_0/Llama-3.1-8B-Instruct-Q8_0-00001-of-00002.gguf",
            "Q8_0/Llama-3.1-8B-Instruct-Q8_0-00002-of-00002.gguf",
            "Llama-3.1-8B-Instruct-Q6_K-00001-of-00002.gguf",
            "Llama-3.1-8B-Instruct-F16.gguf.part1of2",
            "Llama-3.1-8B-Instruct-F16.gguf.part2of2",
            "Llama-3.1-8B-Instruct-Q5_K_M-uncensored.gguf",
            "Llama-3.2-1B-Instruct-Q4_0.gguf",
            "MTP/Llama-3.1-8B-Instruct-BF16.gguf",
            "mmproj-F32.gguf",
        ];
        let upload = listed("a/meta-llama_Llama-3.1-8B-Instruct-GGUF", &files).unwrap();
        let offered: Vec<_> =
            upload.ggufs.iter().map(|(quant, path)| (&**quant, &**path)).collect();
        assert_eq!(offered, [("Q4_K_M", files[0]), ("Q8_0", files[1])]);
    }
}
