//! A diffusion pipeline under diffusers. Its activations depend on the size of the image, so they
//! get an allowance from published peaks, and its largest component gives a lower bound.

mod command;
mod components;

use self::command::OnGpu;
use self::components::LoadedComponent;
use super::cache::cache_type;
use super::place::{VERSION, on_the_cpu};
use super::runner::RUNTIME;
use super::settings::{ATTENTION, AttentionKernel};
use crate::caveat::{Caveats, phrase};
use crate::engine::{Note, Outcome, Profile, Reason, Runner, Workload};
use crate::error::Result;
use crate::model::{Model, Place};
use crate::placement::{Footprint, GpuBudget, Machine, Placement, Usage, Verdict, headroom};
use crate::quant::{Quant, WeightFormat};
use crate::shell::Shell;
use crate::text::contains_any;
use crate::units::{Bytes, Tokens};

/// For one 1024 x 1024 image in 16 bits. The published peaks of SDXL, SD3, SD3.5 and FLUX.1 are
/// 2.4 to 5.3 GiB above their weights.
const WORKING_PER_IMAGE: Bytes = Bytes::gib(5);
/// FLUX.1's published peak with one layer on the GPU at a time (diffusers#11682).
const WORKING_PER_IMAGE_LAYERWISE: Bytes = Bytes::mib(2458);

pub(super) struct Pipeline<'a> {
    model: &'a Model,
    quant: Quant,
    caveats: Caveats,
    components: Vec<LoadedComponent<'a>>,
    /// All components, and any adapter.
    weights: Bytes,
    largest_component: Bytes,
    value_bytes: u64,
    images: u64,
    makes_video: bool,
    shell: Shell,
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(workload: Workload<'a>) -> Result<Self> {
        let Workload { model, quant, batch: images, shell, .. } = workload;
        let mut caveats = model.caveats.clone();
        let value_bytes = quant.format().map_or(2, |format| format.activation_bytes(model));
        let kernel = workload.options.get(&ATTENTION)?;
        AttentionKernel::usable(kernel, model, value_bytes, &mut caveats);
        let components = components::loaded(model, &quant);
        if components.iter().any(|component| component.is_quantized) || quant.format().is_none() {
            caveats.weights_modelled();
        }
        let adapter = model.loaded().filter(|tensor| tensor.place == Place::Adapter);
        let sizes = components.iter().map(|component| component.bytes);
        let largest_component = sizes.clone().max().unwrap_or_default();
        let weights = sizes.chain(adapter.map(|tensor| tensor.stored)).sum();

        let pipeline_class = model.config.top_level("_class_name").and_then(|name| name.as_str());
        let mut classes = model.components.iter().map(|it| it.class.as_str()).chain(pipeline_class);
        let makes_video = classes.any(|class| contains_any(class, &["Video", "3DModel", "Motion"]));
        caveats.compute_assumed(if makes_video {
            "a video's activations are not estimated: they grow with its frames and size, so every total is a lower bound".into()
        } else {
            phrase!["a diffusion pipeline's activations are not estimated: each 1024 x 1024 image of the batch is allowed ", WORKING_PER_IMAGE, " in 16 bits"]
        });
        Ok(Self {
            model,
            quant,
            caveats,
            components,
            weights,
            largest_component,
            value_bytes,
            images,
            makes_video,
            shell,
        })
    }

    fn usage(&self, on_gpu: OnGpu) -> Usage {
        let (weights, per_image) = match on_gpu {
            OnGpu::Everything => (self.weights, WORKING_PER_IMAGE),
            OnGpu::OneComponent => (self.largest_component, WORKING_PER_IMAGE),
            OnGpu::OneLayer => (Bytes::ZERO, WORKING_PER_IMAGE_LAYERWISE),
        };
        let compute = per_image * self.images * (self.value_bytes / 2);
        Usage { weights, compute, overhead: RUNTIME, ..Usage::default() }
    }

    /// diffusers runs a pipeline on one GPU, so only the first is used.
    fn placement(usage: Usage, host: Bytes, machine: &Machine) -> Placement {
        let mut gpus = vec![Usage::default(); machine.budgets.len()];
        gpus[0] = usage;
        Placement { gpus, host: Usage { weights: host, ..Usage::default() } }
    }

    fn on_the_gpu(&self, machine: &Machine) -> (Outcome, OnGpu) {
        let placement = Self::placement(self.usage(OnGpu::Everything), Bytes::ZERO, machine);
        let mut reason = Reason::Margin(headroom::margin(&machine.budgets[..1], &placement.gpus));
        let verdict = self.verdict_without_offload(Tokens::new(1), &machine.budgets);
        if verdict.is_held() {
            if self.makes_video {
                let left = machine.budgets[0].free() - self.weights - RUNTIME;
                reason = Reason::Remark(phrase![
                    "the weights leave ",
                    left,
                    ", which may or may not hold the video"
                ]);
            }
            return (Outcome::new(verdict, reason, placement), OnGpu::Everything);
        }
        let why_not = match (machine.cannot_offload(self.weights), self.offloaded(machine)) {
            (None, Some(offloaded)) => return offloaded,
            (Some(why), _) => Reason::CannotOffload(why),
            (None, None) => Reason::Remark("no offload that diffusers has makes it fit".into()),
        };
        (Outcome::new(Verdict::No, reason, placement).and([why_not]), OnGpu::Everything)
    }

    /// The fastest offload that the first GPU may hold. RAM then holds all the weights.
    fn offloaded(&self, machine: &Machine) -> Option<(Outcome, OnGpu)> {
        let (free, largest) = (machine.budgets[0].free(), self.largest_component);
        let (by_component, by_layer) =
            (self.usage(OnGpu::OneComponent), self.usage(OnGpu::OneLayer));
        let left = free - largest - RUNTIME;
        // diffusers moves bitsandbytes' 4-bit weights only as whole components, and 8-bit ones never.
        let can_split = !self.components.iter().any(|component| component.is_quantized);
        if !can_split && self.quant.format() == Some(WeightFormat::Int8) {
            return None;
        }
        let (usage, on_gpu, how) = if by_component.total() <= free && !self.makes_video {
            (by_component, OnGpu::OneComponent, "one component at a time on the GPU".into())
        } else if left > Bytes::ZERO && (by_layer.total() <= free || !can_split) {
            let how = phrase![
                "it may run with one component at a time on the GPU, where the largest leaves ",
                left,
                " for activations"
            ];
            let compute = left.min(by_component.compute);
            (Usage { compute, ..by_component }, OnGpu::OneComponent, how)
        } else if can_split && by_layer.total() <= free {
            let how = "one layer at a time on the GPU, which is about ten times slower";
            (by_layer, OnGpu::OneLayer, how.into())
        } else {
            return None;
        };
        let reason = Reason::Offloaded { split: Some(how), ram: self.weights };
        let placement = Self::placement(usage, self.weights, machine);
        Some((Outcome::new(Verdict::Offload, reason, placement), on_gpu))
    }
}

impl Runner for Pipeline<'_> {
    fn profile(&self) -> Profile {
        Profile::new(VERSION, cache_type(&self.quant, self.value_bytes), &self.caveats)
    }

    fn footprint(&self, _: Tokens) -> Footprint {
        Footprint { gpu: self.usage(OnGpu::Everything), ..Footprint::default() }
    }

    fn verdict_without_offload(&self, _: Tokens, budgets: &[GpuBudget]) -> Verdict {
        let verdict = budgets[0].judge(self.usage(OnGpu::Everything).total(), budgets[0].free());
        // Nothing shows that a video has room to spare.
        if self.makes_video { verdict.max(Verdict::Tight) } else { verdict }
    }

    fn place(&self, _: Tokens, machine: &Machine) -> Result<Outcome> {
        let (mut outcome, on_gpu) = if machine.rig.is_cpu() {
            (on_the_cpu(self.usage(OnGpu::Everything), machine), OnGpu::Everything)
        } else {
            self.on_the_gpu(machine)
        };
        let mut sizes = phrase!["Its components:"];
        for (index, it) in self.components.iter().enumerate() {
            let end = if index + 1 == self.components.len() { "." } else { "," };
            sizes.0.extend(phrase![format!(" {} ", it.name), it.bytes, end].0);
        }
        outcome.notes.push(Note::Remark(sizes));
        if machine.budgets.len() > 1 {
            outcome.notes.push(Note::IdleGpus { used: 1, all: machine.budgets.len() });
        }
        if let (Some(format), true) = (self.quant.format(), outcome.verdict != Verdict::No) {
            let rig = &machine.rig;
            let (command, notes) =
                command::command(self.model, &self.components, format, on_gpu, rig, self.shell);
            outcome.command = Some(command);
            outcome.notes.extend(notes);
            if format == WeightFormat::Bf16 && !super::device::has_bf16(rig) {
                outcome.caveats.push(super::device::no_bf16(rig, "float16"));
            }
        }
        Ok(outcome)
    }
}
