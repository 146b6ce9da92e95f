//! The checkpoint that a command loads for a quantization, and what that checkpoint declares.

use super::declared::Declared;
use super::options::ServingSettings;
use super::support::{Support, Trait};
use crate::caveat::Caveats;
use crate::engine::transformers::needs_remote_code;
use crate::engine::upload::ListedSize;
use crate::engine::weights::torch_sizer;
use crate::engine::{CacheType, Note, Workload};
use crate::model::{Model, Packing, Part, Place, Source, Tensor, Upload, UploadFormat};
use crate::quant::{Quant, WeightFormat};
use crate::shell::{Run, Shell};
use crate::units::Bytes;

#[derive(Clone, Debug)]
pub(in crate::engine) struct Checkpoint {
    pub quant: Quant,
    pub packing: Option<Packing>,
    pub loading: Loading,
    /// The 16- or 32-bit type that was asked for, by `--quant` or a command's `--dtype`.
    pub dtype: Option<WeightFormat>,
    /// The type that the engine takes by itself, which is the config's if that has 16 bits.
    pub default_dtype: WeightFormat,
    /// The KV cache's type that the checkpoint declares, in lower case.
    pub declared_cache: Option<String>,
    pub(super) runs_remote_code: bool,
    pub(super) is_modelopt_or_fbgemm: bool,
    pub(super) has_mxfp4_experts: bool,
    /// Why neither engine can load it.
    pub(super) refusal: Option<String>,
    stem: String,
}

/// Where the weights come from.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::engine) enum Loading {
    /// The model's own repository or folder.
    Own,
    /// The same, quantized to FP8 while it loads.
    Quantizing,
    /// This repository.
    Upload(String),
    /// No such checkpoint is known, so the command has a placeholder.
    Missing,
}

impl Checkpoint {
    pub(super) fn new(workload: &Workload, settings: &ServingSettings, support: Support) -> Self {
        let Workload { model, quant, upload, as_written, .. } = workload;
        let format = quant.format();
        let is_as_stored = format.is_some_and(|format| format.is_as_stored(model));
        let asked_dtype = format.filter(|it| {
            matches!(it, WeightFormat::Fp32 | WeightFormat::Fp16 | WeightFormat::Bf16)
        });
        let has_files = model.gguf_files.is_empty() && model.origin.source != Source::Manual;
        let is_plain = has_files && model.packing.is_none();

        let written = settings.quantization.as_deref().filter(|_| *as_written);
        let may_quantize = !as_written || written == Some("fp8");
        let loading = match upload {
            _ if (has_files && is_as_stored) || (is_plain && asked_dtype.is_some()) => Loading::Own,
            Some(upload) => Loading::Upload(upload.repository.clone()),
            None if is_plain && may_quantize && format == Some(WeightFormat::Fp8) => {
                Loading::Quantizing
            }
            None => Loading::Missing,
        };

        let declared = match upload {
            Some(upload) => Declared::of_upload(upload),
            None if is_as_stored => Declared::of_model(model),
            None => Declared::default(),
        };
        // AWQ and GPTQ checkpoints are nearly all float16, whatever the model was.
        let is_half = match declared.dtype {
            Some(dtype) => dtype == "float16",
            None => {
                Declared::of_model(model).dtype.is_some_and(|dtype| dtype == "float16")
                    || (!is_as_stored
                        && matches!(format, Some(WeightFormat::Awq | WeightFormat::Gptq)))
            }
        };

        let refusal = match (model.packing, written) {
            (Some(Packing::Mlx), _) if is_as_stored => {
                Some("it does not load MLX checkpoints".into())
            }
            (Some(_), _) if is_as_stored => model.unloadable_format(),
            (None, Some(method)) if method != "fp8" => Some(format!(
                "--quantization {method} needs a checkpoint in that format, and this one is not quantized"
            )),
            _ => None,
        };
        Self {
            stem: workload.stem.clone(),
            quant: quant.clone(),
            packing: if is_as_stored {
                model.packing
            } else {
                format.and_then(WeightFormat::packing)
            },
            loading,
            dtype: settings.dtype.filter(|_| *as_written).or(asked_dtype),
            default_dtype: if is_half { WeightFormat::Fp16 } else { WeightFormat::Bf16 },
            declared_cache: declared.cache(),
            runs_remote_code: needs_remote_code(model)
                || support.has(Trait::RemoteConfig) && model.config.top_level("auto_map").is_some(),
            is_modelopt_or_fbgemm: declared.is_modelopt_or_fbgemm(),
            has_mxfp4_experts: format == Some(WeightFormat::Mxfp4)
                || (is_as_stored
                    && model.loaded().any(|it| it.part == Part::Experts && it.dtype == "MXFP4")),
            refusal,
        }
    }

    /// The type of activations, and of a cache that is not quantized.
    pub(in crate::engine) fn compute_type(&self) -> CacheType {
        match self.dtype.unwrap_or(self.default_dtype) {
            WeightFormat::Fp32 => CacheType::F32,
            WeightFormat::Fp16 => CacheType::F16,
            _ => CacheType::Bf16,
        }
    }

    /// The value for `--dtype`, unless the engine takes that type by itself.
    pub(in crate::engine) fn dtype_flag(&self) -> Option<&'static str> {
        let dtype = self.dtype.filter(|&dtype| dtype != self.default_dtype);
        dtype.map(|_| self.compute_type_name())
    }

    /// As PyTorch spells it.
    pub(in crate::engine) fn compute_type_name(&self) -> &'static str {
        torch_name(self.compute_type())
    }

    /// Adds the model to a command, with the flags that go with its source.
    pub(in crate::engine) fn name_in(&self, command: &mut Run, model: &Model) {
        let origin = &model.origin;
        match (&self.loading, &origin.base, &origin.subfolder) {
            (Loading::Upload(repository), ..) => command.word(repository),
            (Loading::Missing, ..) => command.word(self.placeholder()),
            (_, Some(base), _) => command.word(base),
            (_, _, Some(folder)) => command.word(format_args!("./{folder}")),
            _ => command.word(&origin.id).optional("--revision", origin.revision.as_ref()),
        };
        command.switch("--trust-remote-code", self.runs_remote_code);
        if self.loading == Loading::Quantizing {
            command.option("--quantization", WeightFormat::Fp8);
        }
    }

    /// What someone must know or do before the command starts.
    pub(in crate::engine) fn notes(&self, model: &Model, shell: Shell) -> Vec<Note> {
        let (mut notes, quant) = (Vec::new(), &self.quant);
        match (&self.loading, &model.origin.subfolder) {
            (Loading::Missing, _) => {
                let how = match (self.packing, quant) {
                    (Some(_), _) => {
                        "look under Quantizations on the model's Hub page, or make one with llm-compressor"
                    }
                    (None, Quant::Format(_)) => {
                        "use the repository with the model's original safetensors"
                    }
                    (None, _) => "no particular format has this width",
                };
                let stands_for = format!("a checkpoint in {quant}: {how}");
                notes.push(Note::Placeholder { word: self.placeholder(), stands_for });
            }
            (Loading::Own | Loading::Quantizing, Some(folder)) => {
                let mut download = Run::new("hf download");
                download
                    .word(&model.origin.id)
                    .optional("--revision", model.origin.revision.as_ref())
                    .option("--include", format_args!("{folder}/*"))
                    .option("--local-dir", ".");
                notes.push(Note::GetFiles { command: shell.command(&download) });
            }
            _ => {}
        }
        if self.runs_remote_code {
            notes.push(Note::RunsRemoteCode { switch: "--trust-remote-code" });
        }
        notes
    }

    fn placeholder(&self) -> String {
        format!("{}-{}", self.stem, self.quant.to_string().to_uppercase())
    }

    /// The largest rank of the LoRA adapter, if the model is one.
    pub(in crate::engine) fn adapter_rank(model: &Model) -> Option<u64> {
        model.origin.base.as_ref()?;
        let is_lora =
            |tensor: &&Tensor| tensor.place == Place::Adapter && tensor.name.contains("lora");
        let ranks = model.loaded().filter(is_lora).map(|tensor| tensor.rows.min(tensor.cols));
        let stated =
            model.side_configs.get("adapter_config.json").and_then(|it| it.get("r")?.as_u64());
        Some(ranks.chain(stated).max().unwrap_or(1))
    }
}

/// PyTorch's name for a type that is not quantized.
pub(in crate::engine) fn torch_name(kind: CacheType) -> &'static str {
    match kind {
        CacheType::F32 => "float32",
        CacheType::F16 => "float16",
        _ => "bfloat16",
    }
}

/// Gives what each tensor of a model takes once it is loaded in `quant`.
pub(super) fn sizer<'a>(
    model: &Model,
    quant: &'a Quant,
    upload: Option<&Upload>,
    caveats: &mut Caveats,
) -> impl Fn(&Tensor) -> Bytes + use<'a> {
    let is_quantized = model.packing.is_some();
    let stored = move |tensor: &Tensor| match tensor.dtype.as_str() {
        // Left to themselves, the engines load a float32 checkpoint at 16 bits.
        "F32" if !is_quantized => tensor.stored / 2,
        _ => tensor.stored,
    };
    let predicted = torch_sizer(model, quant, stored, caveats);
    let tensors = model.tensors.iter().map(|tensor| (tensor, predicted(tensor)));
    let listed = ListedSize::of_upload(upload, tensors, Tensor::is_loaded, caveats);
    move |tensor: &Tensor| listed.bytes(tensor, predicted(tensor))
}

pub(super) fn upload_format(format: Option<WeightFormat>) -> Option<UploadFormat> {
    Some(match format? {
        WeightFormat::Awq => UploadFormat::Awq,
        WeightFormat::Gptq => UploadFormat::Gptq,
        WeightFormat::Fp8 => UploadFormat::Fp8,
        WeightFormat::Nvfp4 => UploadFormat::Nvfp4,
        WeightFormat::Mxfp4 => UploadFormat::Mxfp4,
        _ => return None,
    })
}
