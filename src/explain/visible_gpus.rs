//! The GPUs of a rig that a command lets its program see.

use super::container::{Container, GpusFlag};
use super::edit::Edit;
use super::pasted::Pasted;
use crate::caveat::Caveat;
use crate::hardware::{Rig, Vendor};
use crate::shell::Word;
use crate::text::with_commas;

/// The variables that hide GPUs, in the order in which they act.
pub(super) const VARIABLES: [&str; 4] = [
    "NVIDIA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
];

pub(super) struct Visible {
    /// In the order that the program numbers them, once `mends` are made. It may have no GPU.
    pub rig: Rig,
    pub warnings: Vec<Caveat>,
    /// What gives the command the GPUs that it means to use.
    pub mends: Vec<Edit>,
    whole: String,
}

pub(super) fn of(rig: &Rig, pasted: &Pasted) -> Visible {
    let mut visible =
        Visible { rig: rig.clone(), warnings: Vec::new(), mends: Vec::new(), whole: rig.name() };
    let server = pasted.server();
    if let Some(container) = &server.container {
        (visible.warnings, visible.mends) = (container.faults.clone(), container.mends.clone());
    }
    if rig.is_cpu() || pasted.parsed.is_cpu_build {
        visible.rig.gpus.clear();
        return visible;
    }
    if let Some(container) = &server.container {
        visible.pass_into(container);
    }
    for name in VARIABLES {
        if let Some(list) = server.command.variable(name).filter(|_| !visible.rig.gpus.is_empty()) {
            let mend = |present| Edit::Variable {
                name: name.into(),
                from: Some(list.clone()),
                to: Some(Word::new(present)),
            };
            visible.select(&list.text, format!("{name}={}", list.text), mend);
        }
    }
    visible
}

impl Visible {
    fn pass_into(&mut self, container: &Container) {
        let flags = match self.rig.gpus[0].vendor {
            // No container on a Mac gets its GPU.
            Some(Vendor::Apple) => return self.warnings.push(Caveat::NoContainerGpu),
            Some(Vendor::Amd) => "--device /dev/kfd --device /dev/dri",
            Some(Vendor::Intel) => "--device /dev/dri",
            _ if container.tool.contains("podman") => "--device nvidia.com/gpu=all",
            _ => "--gpus all",
        };
        if container.lacks_gpus {
            self.warnings.push(Caveat::NoContainerGpu);
            self.mends.push(Edit::ContainerFlags(flags));
        }
        let Some(flag @ GpusFlag { value: gpus, .. }) = &container.gpus else { return };
        let (written, mend) = (format!("--gpus {gpus}"), |_| flag.set_to("all"));
        match (gpus.trim_start_matches("count=").parse(), gpus.strip_prefix("device=")) {
            (Ok(count), _) if count <= self.rig.gpus.len() => self.rig.gpus.truncate(count),
            // Docker stops at any GPU that it does not find, where CUDA only stops reading.
            (Ok(_), _) => self.absent(written, mend(String::new())),
            (_, Some(list))
                if list.split(',').any(|it| {
                    it.parse().is_ok_and(|index: usize| index >= self.rig.gpus.len())
                }) =>
            {
                self.absent(written, mend(String::new()));
            }
            (_, Some(list)) => self.select(list, written, mend),
            _ => {}
        }
    }

    /// `mend` is given the list of as many GPUs that are there.
    fn select(&mut self, list: &str, written: String, mend: impl Fn(String) -> Edit) {
        let (whole, gpus) = (self.rig.name(), self.rig.gpus.clone());
        let items = list.split(',').map(str::trim);
        let items: Vec<_> =
            items.take_while(|it| !["", "-1", "none", "void"].contains(it)).collect();
        // CUDA stops reading the list at an item that is no GPU's number.
        let mut indices: Vec<usize> = Vec::new();
        for item in &items {
            match item.parse() {
                Ok(index) if index < gpus.len() && !indices.contains(&index) => indices.push(index),
                _ => break,
            }
        }
        let are_numbers = items.iter().all(|item| item.parse::<usize>().is_ok());
        if are_numbers && indices.is_empty() && !items.is_empty() {
            self.rig.gpus.truncate(items.len());
            return self.absent(written, mend(with_commas(0..self.rig.gpus.len())));
        } else if are_numbers {
            self.rig.gpus = indices.iter().map(|&index| gpus[index].clone()).collect();
        } else if list.contains(['$', '%']) {
            return self.warnings.push(Caveat::NotExpanded(written));
        } else if items != ["all"] {
            // It names its GPUs by UUID.
            self.rig.gpus.truncate(items.len());
        }
        if indices.len() < items.len() && items != ["all"] {
            self.warnings.push(Caveat::VisibleGpus { written, rig: whole, taken: self.rig.name() });
        }
    }

    fn absent(&mut self, written: String, mend: Edit) {
        self.warnings.push(Caveat::AbsentGpu { written, rig: self.whole.clone() });
        self.mends.push(mend);
    }
}
