//! The Python that loads a diffusion pipeline as it was sized.

use super::components::LoadedComponent;
use crate::engine::Note;
use crate::engine::transformers::checkpoint::{Pretrained, interactive_python, python_string};
use crate::engine::transformers::device;
use crate::hardware::Rig;
use crate::model::Model;
use crate::quant::WeightFormat;
use crate::shell::Shell;

/// What diffusers keeps on the GPU.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnGpu {
    Everything,
    OneComponent,
    OneLayer,
}

/// The command, and the notes that go with it.
pub(super) fn command(
    model: &Model,
    components: &[LoadedComponent],
    format: WeightFormat,
    on_gpu: OnGpu,
    rig: &Rig,
    shell: Shell,
) -> (String, Vec<Note>) {
    let checkpoint = match format {
        WeightFormat::Native => Pretrained::as_stored(model),
        _ => Pretrained::unquantized(model),
    };
    let named = [vec![checkpoint.name], checkpoint.keywords].concat().join(", ");
    // An adapter is loaded onto its base pipeline.
    let (pipeline, adapter) = match &model.origin.base {
        Some(base) => (python_string(base), Some(format!("pipe.load_lora_weights({named})"))),
        None => (named, None),
    };
    let half = format!(
        "torch.{}",
        if format == WeightFormat::Fp16 { "float16" } else { device::half_dtype(rig) }
    );
    let in_f32 = components.iter().filter(|component| component.is_stored_in_f32);
    let in_f32: Vec<_> =
        in_f32.map(|it| format!("{}: torch.float32", python_string(it.name))).collect();
    let dtype = match format {
        WeightFormat::Fp32 => "torch.float32".to_owned(),
        WeightFormat::Native if !in_f32.is_empty() => {
            format!(r#"{{{}, "default": {half}}}"#, in_f32.join(", "))
        }
        _ => half.clone(),
    };
    let mut arguments = format!("{pipeline}, torch_dtype={dtype}");
    let quantized = components.iter().filter(|component| component.is_quantized);
    let quantized: Vec<_> = quantized.map(|component| python_string(component.name)).collect();
    if !quantized.is_empty() {
        let settings = if format == WeightFormat::Nf4 {
            format!(
                r#""bitsandbytes_4bit", {{"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True, "bnb_4bit_compute_dtype": {half}}}"#
            )
        } else {
            r#""bitsandbytes_8bit", {"load_in_8bit": True}"#.to_owned()
        };
        let quantized = quantized.join(", ");
        arguments += &format!(
            ", quantization_config=d.PipelineQuantizationConfig({settings}, [{quantized}])"
        );
    }
    let mut statements = vec![
        "import torch, diffusers as d".to_owned(),
        format!("pipe = d.DiffusionPipeline.from_pretrained({arguments})"),
    ];
    statements.extend(adapter);
    match on_gpu {
        _ if rig.is_cpu() => {}
        OnGpu::Everything => statements.push(format!(r#"pipe.to("{}")"#, device::name(rig))),
        OnGpu::OneComponent => statements.push("pipe.enable_model_cpu_offload()".into()),
        OnGpu::OneLayer => statements.push("pipe.enable_sequential_cpu_offload()".into()),
    }
    (interactive_python(&statements, shell), checkpoint.notes)
}
