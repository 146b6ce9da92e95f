//! The Python that loads a model as it was sized.

use super::checkpoint::{Pretrained, interactive_python, nf4_arguments};
use super::device;
use super::runner::TorchRunner;
use super::settings::AttentionKernel;
use crate::engine::{Note, Outcome};
use crate::hardware::Rig;
use crate::model::Packing;
use crate::placement::Placement;
use crate::quant::WeightFormat;
use crate::units::Bytes;

impl TorchRunner<'_> {
    /// Gives the outcome its command, with the notes and warnings that go with it.
    pub(super) fn add_command(&self, outcome: &mut Outcome, rig: &Rig) {
        let (model, Some(format)) = (self.model, self.quant.format()) else { return };
        let is_as_stored = format.is_as_stored(model);
        let quantizes = !is_as_stored && matches!(format, WeightFormat::Int8 | WeightFormat::Nf4);
        let checkpoint = if is_as_stored {
            Pretrained::as_stored(model)
        } else if quantizes {
            Pretrained::unquantized(model)
        } else {
            Pretrained::dequantized(model, "t")
        };
        let Some(class) = checkpoint.class else { return };
        let mut arguments = [vec![checkpoint.name], checkpoint.keywords].concat();
        outcome.notes.extend(checkpoint.notes);

        if format == WeightFormat::Bf16 && !device::has_bf16(rig) {
            outcome.caveats.push(device::no_bf16(rig, "float16"));
        }
        let dtype = match format {
            WeightFormat::Fp32 => "float32",
            WeightFormat::Fp16 => "float16",
            _ => device::half_dtype(rig),
        };
        // With no `dtype`, transformers 5 takes the checkpoint's own.
        if !is_as_stored {
            arguments.push(format!(r#"dtype="{dtype}""#));
        }
        if self.kernel == AttentionKernel::Flash && !device::has_flash_attention(rig) {
            outcome.caveats.push(device::no_flash_attention(rig));
        } else {
            arguments.extend(self.kernel.keyword(model));
        }
        let offloads = outcome.placement.host.total() > Bytes::ZERO && !rig.is_cpu();
        if quantizes {
            let mut config = if format == WeightFormat::Nf4 {
                nf4_arguments(dtype)
            } else {
                "load_in_8bit=True".into()
            };
            if offloads {
                config.push_str(", llm_int8_enable_fp32_cpu_offload=True");
            }
            arguments.push(format!("quantization_config=t.BitsAndBytesConfig({config})"));
        }
        if is_as_stored && model.packing == Some(Packing::Mxfp4) {
            outcome.notes.push(Note::remark("Without the triton and kernels packages, transformers unpacks MXFP4 to bf16, which takes over three times the memory."));
        }
        if offloads || rig.gpus.len() > 1 {
            arguments.push(self.spread_device_map(&outcome.placement));
        } else if !rig.is_cpu() {
            arguments.push(format!(r#"device_map="{}""#, device::name(rig)));
        } else if quantizes {
            // bitsandbytes would otherwise take a GPU if the machine has one.
            arguments.push(r#"device_map="cpu""#.into());
        }
        outcome.command = Some(interactive_python(
            &[
                "import transformers as t".into(),
                format!("model = t.{class}.from_pretrained({})", arguments.join(", ")),
            ],
            self.shell,
        ));
    }

    /// Limits the weights on each GPU, which keeps room for the cache. `device_map="auto"` would
    /// even the GPUs out below these limits, and spill the rest to disk.
    fn spread_device_map(&self, placement: &Placement) -> String {
        let mib = |size: Bytes| size.get().div_ceil(Bytes::mib(1).get());
        let mut limits = Vec::new();
        for (gpu, usage) in placement.gpus.iter().enumerate() {
            let kept_free = if gpu == 0 { self.largest_layer() } else { Bytes::ZERO };
            limits.push(format!(r#"{gpu}: "{}MiB""#, mib(usage.weights + kept_free)));
        }
        let host = placement.host.total();
        if host > Bytes::ZERO {
            limits.push(format!(r#""cpu": "{}MiB""#, mib(host + self.largest_layer() * 2)));
        }
        format!(r#"device_map="sequential", max_memory={{{}}}"#, limits.join(", "))
    }
}
