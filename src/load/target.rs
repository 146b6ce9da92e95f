//! What the MODEL argument names.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use super::ollama;
use super::selection::Pick;
use crate::error::{Error, Result, usage};
use crate::source::hub::is_repo_id;

const HUB_HOSTS: [&str; 3] = ["huggingface.co/", "www.huggingface.co/", "hf.co/"];
/// What follows the id in the address of a folder or file.
const VIEWS: [&str; 4] = ["tree", "blob", "resolve", "raw"];
const FILE_ENDINGS: [&str; 4] = [".json", ".safetensors", ".gguf", ".md"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    #[cfg_attr(not(feature = "native"), allow(dead_code, reason = "a browser has no paths"))]
    Path(PathBuf),
    /// The name as it was typed.
    Ollama(String),
    Hub {
        id: String,
        revision: Option<String>,
        pick: Option<Pick>,
    },
}

impl Target {
    /// The address of a file (`blob`) or folder (`tree`) in a repository, as MODEL is typed.
    #[cfg(feature = "native")]
    pub(crate) fn address(id: &str, view: &str, path: &str) -> String {
        use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
        let steps =
            path.split('/').map(|step| utf8_percent_encode(step, NON_ALPHANUMERIC).to_string());
        format!("hf.co/{id}/{view}/main/{}", steps.collect::<Vec<_>>().join("/"))
    }

    /// An existing path wins over an id.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        #[cfg(feature = "native")]
        match std::path::Path::new(text) {
            path if path.exists() => return Ok(Self::Path(path.into())),
            path if path.is_symlink() => {
                return Err(Error::broken(text, "it is a link to a file that does not exist"));
            }
            _ => {}
        }
        Self::parse_name(text)
    }

    /// As [`Self::parse`], without looking at this machine's files.
    pub(crate) fn parse_name(text: &str) -> Result<Self> {
        let text = text.trim();
        if ollama::is_name(text) { Ok(Self::Ollama(text.to_owned())) } else { Self::on_hub(text) }
    }

    /// A name for `parse_name` that keeps the file or folder, without the revision or a pasted query.
    #[cfg(feature = "native")]
    pub(crate) fn hub_name(&self) -> Option<String> {
        let (id, pick) = match self {
            Self::Path(_) => return None,
            Self::Ollama(name) => return Some(name.clone()),
            Self::Hub { id, pick, .. } => (id, pick),
        };
        Some(match pick {
            Some(Pick::File(path)) => Self::address(id, "blob", path),
            Some(Pick::Folder(path)) => Self::address(id, "tree", path),
            Some(Pick::Quant(quant)) => format!("{id}:{quant}"),
            Some(Pick::Draft(_)) | None => id.clone(),
        })
    }

    /// For names that come from a repository, which must not reach this machine's files.
    pub(crate) fn on_hub(text: &str) -> Result<Self> {
        let text = text.trim();
        if has_drive_letter(text) {
            return Err(neither_path_nor_id(text));
        }
        let address = match text.split_once("://") {
            Some((_, address)) => Some(address.split_once('/').map_or("", |(_, path)| path)),
            None => HUB_HOSTS.iter().find_map(|host| text.strip_prefix(host)),
        };
        let path = address
            .map_or(text, |path| path.split(['?', '#']).next().unwrap_or(path))
            .trim_end_matches('/');
        let (path, tag) =
            path.rsplit_once(':').map_or((path, None), |(path, tag)| (path, Some(tag)));
        let steps: Vec<_> =
            path.split('/').map(|step| percent_decode_str(step).decode_utf8_lossy()).collect();
        let steps: Vec<&str> = steps.iter().map(AsRef::as_ref).collect();
        // Two steps are an id, even if the model is named `tree`.
        let id_length = match steps.iter().skip(1).position(|step| VIEWS.contains(step)) {
            Some(at) if steps.len() > 2 => at + 1,
            _ => steps.len(),
        };
        let (id, rest) = steps.split_at(id_length);
        let id = id.join("/");

        if address.is_none() && tag.is_some() && is_repo_id(&id) && !id.contains('/') {
            return Err(usage!("{text} looks like an Ollama name, not a Hub id").with_hint(format_args!(
                "find the model at https://huggingface.co/models?search={id} and give its owner/name"
            )));
        }
        let is_file = address.is_none()
            && rest.is_empty()
            && !id.contains('/')
            && FILE_ENDINGS.iter().any(|end| id.ends_with(end));
        if !is_repo_id(&id) || is_file {
            // A pasted address may carry a password or a signed query.
            return Err(neither_path_nor_id(if address.is_some() { path } else { text }));
        }
        let (revision, inside) = match rest {
            [_, "refs", kind, number, inside @ ..] => {
                (Some(format!("refs/{kind}/{number}")), inside)
            }
            [_, revision, inside @ ..] => (Some((*revision).to_owned()), inside),
            _ => (None, &[][..]),
        };
        let pick = match (rest.first(), inside.join("/")) {
            (_, inside) if inside.is_empty() || inside.ends_with(".md") => {
                tag.filter(|tag| *tag != "latest").map(|tag| Pick::Quant(tag.to_owned()))
            }
            (Some(&"tree"), folder) => Some(Pick::Folder(folder)),
            (_, file) => Some(Pick::File(file)),
        };
        Ok(Self::Hub { id, revision, pick })
    }
}

/// As in `D:\models` or `D:/models`, whose colon starts no tag.
fn has_drive_letter(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic())
}

fn neither_path_nor_id(text: &str) -> Error {
    usage!("`{text}` is neither an existing path nor a model's Hub id").with_hint(
        "give owner/name, a model's Hub address, a folder, or a .json, .safetensors or .gguf file",
    ).with_page_hint("search for the model by its name, or paste its Hugging Face address")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hub(id: &str, revision: Option<&str>, pick: Option<Pick>) -> Target {
        Target::Hub { id: id.into(), revision: revision.map(Into::into), pick }
    }

    #[test]
    fn pasted_addresses_give_id_revision_and_file() {
        let file = Some(Pick::File("a b/m.gguf".into()));
        for (text, expected) in [
            ("gpt2", hub("gpt2", None, None)),
            ("https://huggingface.co/o/tree/", hub("o/tree", None, None)),
            ("hf.co/o/n:Q4_K_M", hub("o/n", None, Some(Pick::Quant("Q4_K_M".into())))),
            ("https://huggingface.co/o/n/tree/refs%2Fpr%2F1", hub("o/n", Some("refs/pr/1"), None)),
            (
                "https://huggingface.co/o/n/resolve/v1/a%20b/m.gguf?download=true",
                hub("o/n", Some("v1"), file),
            ),
        ] {
            assert_eq!(Target::on_hub(text).unwrap(), expected);
        }
    }

    #[test]
    fn paths_and_other_kinds_of_repository_are_not_ids() {
        for text in
            ["", "../n", "./o/n", "/o/n", "missing.gguf", "https://huggingface.co/datasets/o/n"]
        {
            assert!(Target::on_hub(text).is_err(), "{text}");
        }
        for text in [r"D:\models\x.gguf", "c:/models/x"] {
            let error = Target::parse_name(text).unwrap_err().to_string();
            assert!(error.contains("existing path") && error.contains(text), "{error}");
        }
    }
}
