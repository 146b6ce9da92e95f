//! The SIZE and PROCESSOR columns of `ollama ps`, which Ollama adds up from llama-server's log
//! (`MemorySize` in `llm/llama_server.go`).

use std::fmt;

use super::launch::Schedule;
use crate::engine::llama_cpp::model::Offload;
use crate::engine::llama_cpp::settings::ProjectorPlace;
use crate::placement::{Placement, Usage};
use crate::units::{Bytes, Tokens};

/// What Ollama picks by itself, and what `ollama ps` then shows.
#[derive(Clone, Copy, Debug, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct OllamaStatus {
    /// The context that it picks on this rig when none is set.
    pub default_context: Tokens,
    /// Its `num_batch`: the tokens of a prompt that it reads at once.
    pub batch: u64,
    /// The SIZE column, which leaves some buffers out and so is less than the GPUs hold.
    pub ps_size_bytes: Bytes,
    /// The GPUs' share in the PROCESSOR column.
    pub gpu_percent: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PsLine {
    pub size: Bytes,
    pub gpu_percent: u64,
}

impl PsLine {
    pub(super) fn of(
        launch: &Schedule,
        offload: Offload,
        placement: &Placement,
        file_size: Bytes,
    ) -> Self {
        let llama = &launch.llama;
        let (mut on_gpus, mut in_ram) = (Usage::default(), placement.host);
        placement.gpus.iter().for_each(|usage| on_gpus.add_layer(usage));

        // The projector's buffers are logged in another form, which Ollama does not read.
        let is_on_gpu = llama.settings.projector == ProjectorPlace::Gpu && !launch.gpus.is_empty();
        let holder = if is_on_gpu { &mut on_gpus } else { &mut in_ram };
        holder.weights = holder.weights - llama.projector.weights;
        holder.compute = holder.compute - llama.projector.compute;
        // The sliding layers' cache is logged second, and replaces the full layers' in Ollama's sum.
        if llama.has_sliding_layers() {
            let first_on_gpu = llama.layer_count().saturating_sub(offload.gpu_layers);
            for (layer, cache) in
                llama.full_attention_caches(launch.context).into_iter().enumerate()
            {
                let holder = if layer >= first_on_gpu { &mut on_gpus } else { &mut in_ram };
                holder.cache = holder.cache - cache;
            }
        }

        let logged = |usage: &Usage| usage.weights + usage.cache + usage.compute;
        if offload == llama.fully_on_gpus() {
            return Self { size: logged(&on_gpus), gpu_percent: 100 };
        }
        // Weights that are both mapped in RAM and copied to a GPU count once.
        in_ram.weights = in_ram.weights.min(file_size - on_gpus.weights);
        let size = logged(&on_gpus) + logged(&in_ram);
        let cpu_percent =
            (100.0 * logged(&in_ram).as_f64() / size.as_f64().max(1.0)).round() as u64;
        Self { size, gpu_percent: 100u64.saturating_sub(cpu_percent) }
    }
}

/// Both columns as Ollama prints them: in decimal units, with no fraction from 10 up.
impl fmt::Display for PsLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match self.size.as_f64() {
            bytes @ 1e12.. => (bytes / 1e12, "TB"),
            bytes @ 1e9.. => (bytes / 1e9, "GB"),
            bytes => (bytes / 1e6, "MB"),
        };
        if value >= 10.0 {
            write!(f, "{} {unit}", value.trunc())?;
        } else {
            write!(f, "{value:.1} {unit}")?;
        }
        match self.gpu_percent {
            100 => f.write_str(" and 100% GPU"),
            0 => f.write_str(" and 100% CPU"),
            gpu => write!(f, " and {}%/{gpu}% CPU/GPU", 100 - gpu),
        }
    }
}
