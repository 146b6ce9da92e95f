//! Ollama's manifests, which list a model's files ("layers") by their digests.

use std::fmt;

use serde::Deserialize;

use crate::limits;

const LAYER_TYPE_PREFIX: &str = "application/vnd.ollama.image.";
/// A manifest lists a few layers, or one for each tensor of a model in MLX's format.
const LONGEST_MANIFEST: usize = 8 << 20;
/// The runners that load GGUF files, in the order in which Ollama prefers them.
const GGUF_RUNNERS: [&str; 2] = ["llamacpp", "ggml"];
/// The key of a model's `params` layer among its side configs.
pub(crate) const PARAMS: &str = "params";

/// A SHA-256 digest. It can hold nothing but 64 hexadecimal digits, and so is safe in a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Digest(String);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Blob {
    pub digest: Digest,
    pub size: u64,
}

/// The files of one model that bear on its memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifest {
    pub config: Option<Blob>,
    /// The GGUF file, or its splits.
    pub model: Vec<Blob>,
    pub projector: Option<Blob>,
    pub params: Option<Blob>,
    pub adapters: Vec<Blob>,
    pub draft: Option<Blob>,
    /// The weights are safetensors for Ollama's MLX runner, one tensor to a layer.
    pub has_tensor_layers: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ManifestFile {
    Manifest(Manifest),
    /// A list of manifests, whose entry for llama.cpp is stored under this digest.
    Reference(Digest),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ManifestError {
    #[error("its manifest is not valid: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("its manifest is larger than the limit of {} MiB", LONGEST_MANIFEST >> 20)]
    TooLong,
    #[error("its manifest has the digest `{0}`, which is not `sha256:` and 64 hexadecimal digits")]
    Digest(String),
    #[error("its manifest has a layer past the limit of {}", limits::MEMORY)]
    LayerTooLarge,
    #[error("its manifest has more than {} layers", limits::SHARDS)]
    TooManyLayers,
    #[error("none of its builds is a GGUF file, and Ollama's MLX runner is not modelled")]
    NoGgufEntry,
}

/// A manifest, a list of them, or an entry of a list, which may hold a manifest inline.
#[derive(Deserialize)]
struct RawManifest {
    config: Option<RawLayer>,
    layers: Option<Vec<RawLayer>>,
    manifests: Option<Vec<RawManifest>>,
    runner: Option<String>,
    digest: Option<String>,
}

#[derive(Deserialize)]
struct RawLayer {
    #[serde(rename = "mediaType", default)]
    media_type: String,
    #[serde(default)]
    digest: String,
    #[serde(default)]
    size: u64,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<ManifestFile, ManifestError> {
    if bytes.len() > LONGEST_MANIFEST {
        return Err(ManifestError::TooLong);
    }
    let raw: RawManifest = serde_json::from_str(&crate::text::decode(bytes))?;
    let Some(entries) = raw.manifests.as_deref().filter(|entries| !entries.is_empty()) else {
        return raw.checked().map(ManifestFile::Manifest);
    };
    let for_runner = |runner| entries.iter().find(|it| it.runner.as_deref() == Some(runner));
    let entry = GGUF_RUNNERS.into_iter().find_map(for_runner).ok_or(ManifestError::NoGgufEntry)?;
    match (&entry.layers, &entry.digest) {
        (None, Some(digest)) => Digest::parse(digest).map(ManifestFile::Reference),
        _ => entry.checked().map(ManifestFile::Manifest),
    }
}

impl RawManifest {
    fn checked(&self) -> Result<Manifest, ManifestError> {
        let config = self.config.as_ref().filter(|config| !config.digest.is_empty());
        let config = config.map(RawLayer::checked).transpose()?;
        let mut manifest = Manifest { config, ..Manifest::default() };
        for layer in self.layers.iter().flatten() {
            match layer.media_type.strip_prefix(LAYER_TYPE_PREFIX) {
                Some("model") => manifest.model.push(layer.checked()?),
                // Ollama passes only the first projector to llama-server.
                Some("projector") => _ = manifest.projector.get_or_insert(layer.checked()?),
                Some("params") => manifest.params = Some(layer.checked()?),
                Some("adapter") => manifest.adapters.push(layer.checked()?),
                Some("draft") => manifest.draft = Some(layer.checked()?),
                Some("tensor") => manifest.has_tensor_layers = true,
                _ => {}
            }
        }
        if manifest.model.len() > limits::SHARDS {
            return Err(ManifestError::TooManyLayers);
        }
        Ok(manifest)
    }
}

impl RawLayer {
    fn checked(&self) -> Result<Blob, ManifestError> {
        if self.size > limits::MEMORY.get() {
            return Err(ManifestError::LayerTooLarge);
        }
        Ok(Blob { digest: Digest::parse(&self.digest)?, size: self.size })
    }
}

impl Manifest {
    /// The blobs whose content is read.
    pub(crate) fn blobs_to_read(&self) -> impl Iterator<Item = &Blob> {
        self.model.iter().chain(&self.projector).chain(&self.params).chain(&self.config)
    }
}

impl Digest {
    fn parse(text: &str) -> Result<Self, ManifestError> {
        match text.split_once([':', '-']) {
            Some(("sha256", hex))
                if hex.len() == 64 && hex.bytes().all(|c| c.is_ascii_hexdigit()) =>
            {
                Ok(Self(hex.to_owned()))
            }
            _ => Err(ManifestError::Digest(text.chars().take(80).collect())),
        }
    }

    /// Its name in the store's `blobs` folder.
    pub(crate) fn file_name(&self) -> String {
        format!("sha256-{}", self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

/// For fuzzing: parses any bytes, and panics if a digest that was accepted could leave its folder.
#[cfg(any(test, fuzzing))]
pub(crate) fn exercise(bytes: &[u8]) {
    let digests: Vec<_> = match parse(bytes) {
        Ok(ManifestFile::Manifest(manifest)) => {
            manifest.blobs_to_read().map(|it| it.digest.clone()).collect()
        }
        Ok(ManifestFile::Reference(digest)) => vec![digest],
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    for name in digests.iter().map(Digest::file_name) {
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'), "{name}");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn digest(digit: &str) -> String {
        format!("sha256:{}", digit.repeat(64))
    }

    fn with_model(digest: &str) -> Value {
        json!({"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": digest, "size": 9}]})
    }

    fn parsed(document: &Value) -> Result<ManifestFile, ManifestError> {
        exercise(document.to_string().as_bytes());
        parse(document.to_string().as_bytes())
    }

    #[test]
    fn only_sha256_and_64_digits_make_a_digest() {
        assert!(parsed(&with_model(&digest("a"))).is_ok());
        let outside = format!("sha256:../../{}", "a".repeat(58));
        for bad in ["", "sha256:abc", &outside, &digest("g"), &digest("a").replace("256", "512")] {
            assert!(matches!(parsed(&with_model(bad)), Err(ManifestError::Digest(_))), "{bad}");
        }
    }

    #[test]
    fn a_list_gives_its_entry_for_llama_cpp_inline_or_by_digest() {
        let entry = |runner, digit| json!({"runner": runner, "digest": digest(digit)});
        let list =
            json!({"manifests": [entry("mlx", "1"), entry("ggml", "2"), entry("llamacpp", "3")]});
        assert_eq!(parsed(&list).unwrap(), ManifestFile::Reference(Digest("3".repeat(64))));

        let mut inline = with_model(&digest("4"));
        let alone = parsed(&inline).unwrap();
        inline["runner"] = "ggml".into();
        assert_eq!(parsed(&json!({"manifests": [entry("mlx", "1"), inline]})).unwrap(), alone);
        assert!(matches!(
            parsed(&json!({"manifests": [entry("mlx", "1")]})),
            Err(ManifestError::NoGgufEntry)
        ));
    }
}
