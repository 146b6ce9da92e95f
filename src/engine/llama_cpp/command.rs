//! The `llama-server` command for a layout.

use super::cache;
use super::layout::LayerSplit;
use super::model::LlamaModel;
use super::model_files::{self, Location};
use super::settings::{DEFAULT_LOGICAL_BATCH, DEFAULT_UBATCH, ProjectorPlace, cache_type_name};
use super::tensor_overrides::usual_backend;
use crate::engine::{CacheType, Note};
use crate::hardware::PCI_ORDER;
use crate::model::Task;
use crate::placement::{GpuBudget, Machine};
use crate::shell::{Run, Shell};
use crate::text::with_commas;
use crate::units::{Bytes, Tokens};

impl LlamaModel<'_> {
    /// The command, if there is a file for it to load, and the notes that go with it. Beyond the
    /// context, `-np` and `-ngl`, it has only the flags that differ from llama.cpp's defaults.
    pub(super) fn command(
        &self,
        context: Tokens,
        layout: &LayerSplit,
        machine: &Machine,
        used: &[GpuBudget],
        shell: Shell,
    ) -> (Option<String>, Vec<Note>) {
        let mut notes = Vec::new();
        let mut command = Run::new("llama-server");
        if machine.rig.has_unlike_nvidia_gpus() {
            // CUDA puts the fastest GPU first, which would give it another GPU's share.
            command.variable(PCI_ORDER.0, PCI_ORDER.1);
            notes.push(Note::remark(
                "The GPUs are taken to be in the order that nvidia-smi lists them.",
            ));
        }
        if self.name_the_model(&mut command, &mut notes, shell).is_none() {
            return (None, Vec::new());
        }
        self.add_context_flags(&mut command, context);
        self.add_placement_flags(&mut command, layout, machine);
        self.add_split_flags(&mut command, layout, used);
        if self.name_the_draft(&mut command, &mut notes, shell).is_none() {
            return (None, Vec::new());
        }
        (Some(shell.command(&command)), notes)
    }

    fn name_the_model(&self, command: &mut Run, notes: &mut Vec<Note>, shell: Shell) -> Option<()> {
        let is_projector_sized = self.projector.weights > Bytes::ZERO;
        match model_files::locate(self, shell)? {
            // `-hf ID:QUANT` takes the first file whose name has that tag, which may be another.
            Location::Hub { repository, file, has_projector } => {
                command.option("-hf", repository).option("-hff", file);
                command.switch("--no-mmproj", has_projector && !is_projector_sized);
            }
            Location::Disk { file, projector, preparation } => {
                command.option("-m", file);
                if is_projector_sized {
                    command.optional("--mmproj", projector);
                }
                notes.extend(preparation);
            }
        }
        let is_in_ram = self.settings.projector == ProjectorPlace::Ram;
        command.switch("--no-mmproj-offload", is_projector_sized && is_in_ram);
        Some(())
    }

    fn add_context_flags(&self, command: &mut Run, context: Tokens) {
        let settings = &self.settings;
        command.option("-c", context.get() * self.batch);
        // Without `-np` the server runs four sequences, which takes more memory in some models.
        if settings.server_slots.is_none() {
            command.option("-np", self.batch).switch("--kv-unified", settings.kv_unified);
        }
        let ubatch = cache::ubatch_flag(self.model, context, settings);
        if ubatch != DEFAULT_UBATCH {
            command.option("-ub", ubatch);
        }
        if ubatch > DEFAULT_LOGICAL_BATCH {
            command.option("-b", ubatch);
        }
        if !settings.flash_attn() {
            command.option("-fa", "off");
        }
        let types = settings.cache_types;
        for (flag, kind) in [("-ctk", types.keys), ("-ctv", types.values)] {
            if kind != CacheType::F16 {
                command.option(flag, cache_type_name(kind));
            }
        }
        command.switch("--swa-full", settings.swa_full);
        command.switch("--embeddings", self.model.task == Task::Embedding);
        command.switch("--reranking", self.model.task == Task::Reranking);
    }

    fn add_placement_flags(&self, command: &mut Run, layout: &LayerSplit, machine: &Machine) {
        let offload = layout.offload;
        // `all` is right whether or not the file has an MTP layer, which older uploads may lack.
        if offload.gpu_layers == self.layer_count() {
            command.option("-ngl", "all");
        } else {
            command.option("-ngl", offload.gpu_layers);
        }
        // The first rule that matches a tensor decides, and `--n-cpu-moe` is such a rule.
        if offload.overrides || !self.pinned.is_empty() {
            command.optional("-ot", self.settings.tensor_overrides.as_ref());
        }
        if offload.cpu_moe > 0 {
            command.option("--n-cpu-moe", offload.cpu_moe);
        }
        command.switch("--no-kv-offload", offload.kv_cache);
        // Metal counts all of a mapped file against its limit.
        if offload != self.fully_on_gpus() && machine.budgets.iter().any(|it| it.gpu.is_apple()) {
            self.settings.build.flags_for_no_mmap.split(' ').for_each(|it| _ = command.word(it));
        }
        if let (Some(devices), Some(first)) = (&self.settings.devices, machine.budgets.first())
            && !machine.rig.is_cpu()
        {
            let backend = usual_backend(first.gpu.vendor);
            command
                .option("-dev", with_commas(devices.iter().map(|gpu| format!("{backend}{gpu}"))));
        }
    }

    fn add_split_flags(&self, command: &mut Run, layout: &LayerSplit, used: &[GpuBudget]) {
        if self.settings.splits_tensors() {
            command.option("-sm", "tensor");
            let shares = self.tensor_shares(used);
            if shares.iter().any(|&share| share != shares[0]) {
                command.option("-ts", with_commas(shares));
            }
        } else if layout.split.len() > 1 && layout.offload.gpu_layers > 0 {
            command.option("-ts", with_commas(&layout.split));
        }
    }

    fn name_the_draft(&self, command: &mut Run, notes: &mut Vec<Note>, shell: Shell) -> Option<()> {
        let Some(draft) = &self.draft else { return Some(()) };
        if let Some(llama) = &draft.llama {
            match model_files::locate(llama, shell)? {
                Location::Hub { repository, file, .. } => {
                    command.option("-hfd", repository).option("-md", file);
                }
                Location::Disk { file, preparation, .. } => {
                    command.option("-md", file);
                    notes.extend(preparation);
                }
            }
        }
        // Without a type, llama.cpp loads a draft model and never uses it.
        command.option("--spec-type", draft.spec_type());
        command.optional("--spec-draft-n-max", self.settings.drafted_tokens);
        Some(())
    }
}
