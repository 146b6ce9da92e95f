//! Quantized copies of a model on the Hub, and which of them to download.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

/// Quantizers whose uploads are widely used, in no order.
const WELL_KNOWN: [&str; 12] = [
    "bartowski", "ggml-org", "hugging-quants", "lmstudio-community", "mlx-community",
    "mradermacher", "neuralmagic", "nvidia", "quanttrio", "redhatai", "thebloke", "unsloth",
];

/// Where a quantization of a model can be downloaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Download {
    /// The Hub id of the repository, which may belong to someone other than the model's publisher.
    pub repository: String,
    /// The GGUF file, or its first split. `None` when the whole repository is the checkpoint.
    pub file: Option<String>,
}

/// How the weights of a safetensors upload are quantized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum UploadFormat {
    /// At 4 bits, as is `Gptq`.
    Awq,
    Gptq,
    Fp8,

    Nvfp4,
    Mxfp4,

    /// MLX's affine quantization. 16 bits is an unquantized conversion.
    Mlx {
        bits: u8,
    },
}

/// A repository that holds the model itself, quantized, and not a fine-tune of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Upload {
    pub repository: String,
    pub downloads: u64,
    /// The quantization and path of each complete GGUF file of the model.
    pub ggufs: Vec<(String, String)>,
    pub has_projector: bool,
    pub format: Option<UploadFormat>,
    /// As the Hub counts them in one of the GGUF files.
    pub gguf_parameters: Option<u64>,
}

/// A model's uploads, the most trusted first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uploads(Vec<Upload>);

impl Uploads {
    /// Ranks the model's own publisher first, then well-known quantizers, then by downloads.
    pub(crate) fn ranked(mut uploads: Vec<Upload>, model_id: &str, parameters: u64) -> Self {
        uploads.retain(|upload| upload.could_have(parameters));
        uploads.sort_by_cached_key(|upload| {
            let uploader = owner(&upload.repository);
            let is_well_known = WELL_KNOWN.contains(&uploader.as_str());
            Reverse((uploader == owner(model_id), is_well_known, upload.downloads))
        });
        Self(uploads)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The GGUF file of exactly this quantization: `Q4_K_M` does not match `UD-Q4_K_M`.
    pub(crate) fn gguf(&self, quant: &str) -> Option<Download> {
        // Uploaders shorten llama.cpp's MXFP4_MOE to MXFP4.
        let short = quant.strip_suffix("_MOE").unwrap_or(quant);
        let names = [short, &format!("{short}_MOE")];
        let is_it = |own: &str| names.iter().any(|name| name.eq_ignore_ascii_case(own));
        self.0.iter().find_map(|upload| {
            let (_, path) = upload.ggufs.iter().find(|(own, _)| is_it(own))?;
            Some(Download { repository: upload.repository.clone(), file: Some(path.clone()) })
        })
    }

    /// The repository that holds a safetensors checkpoint in this format.
    pub(crate) fn checkpoint(&self, format: UploadFormat) -> Option<Download> {
        let upload = self.0.iter().find(|upload| upload.format == Some(format))?;
        Some(Download { repository: upload.repository.clone(), file: None })
    }

    /// Whether the repository also has a projector, which llama.cpp's `-hf` loads unasked.
    pub(crate) fn has_projector(&self, download: &Download) -> bool {
        self.0.iter().any(|upload| upload.repository == download.repository && upload.has_projector)
    }
}

impl Upload {
    /// A GGUF file lacks the model's towers and may add a copy of its embedding or its prediction
    /// layer, so the counts agree only roughly.
    fn could_have(&self, parameters: u64) -> bool {
        let Some(listed) = self.gguf_parameters else { return true };
        (0.55..=1.35).contains(&(listed as f64 / parameters as f64))
    }
}

fn owner(id: &str) -> String {
    id.split_once('/').map_or("", |(owner, _)| owner).to_ascii_lowercase()
}
