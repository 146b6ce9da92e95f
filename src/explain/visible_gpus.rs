//! The GPUs of a rig that a command lets its program see.

use super::container::Container;
use super::edit::Edit;
use super::invocation::Invocation;
use crate::caveat::Caveat;
use crate::hardware::{CUDA_VISIBLE_DEVICES, Rig, Vendor};
use crate::shell::Word;
use crate::text::with_commas;

const NVIDIA_VISIBLE_DEVICES: &str = "NVIDIA_VISIBLE_DEVICES";

/// The variables that hide GPUs, in the order in which they act.
pub(super) const VARIABLES: [&str; 4] =
    [NVIDIA_VISIBLE_DEVICES, "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", CUDA_VISIBLE_DEVICES];

pub(super) struct Visible<'r> {
    /// The rig's numbers, in the order in which the program sees them once `mends` are made. There may be none.
    pub gpus: Vec<usize>,
    /// How many of the rig's GPUs its container has to itself.
    pub owned: usize,
    pub warnings: Vec<Caveat>,
    /// What gives the command the GPUs that it means to use.
    pub mends: Vec<Edit>,
    whole: &'r Rig,
}

/// Where each container has its GPUs to itself, `owned` is how many the others have.
pub(super) fn of<'r>(
    whole: &'r Rig,
    server: &Invocation,
    is_cpu_build: bool,
    owned: Option<usize>,
) -> Visible<'r> {
    let gpus = Vec::from_iter(0..whole.gpus.len());
    let mut visible = Visible { gpus, owned: 0, warnings: Vec::new(), mends: Vec::new(), whole };
    if let Some(container) = &server.container {
        (visible.warnings, visible.mends) = (container.faults.clone(), container.mends.clone());
    }
    if whole.is_cpu() || is_cpu_build {
        visible.gpus.clear();
        return visible;
    }
    match (&server.container, owned) {
        (Some(container), Some(owned)) => visible.give_to(container, owned),
        (Some(container), None) => visible.pass_into(container),
        (None, _) => {}
    }
    // Docker and Kubernetes set NVIDIA's variable themselves for the GPUs that they grant.
    let is_granted = server.container.as_ref().is_some_and(|it| it.gpus.is_some());
    for name in VARIABLES.into_iter().filter(|&it| !is_granted || it != NVIDIA_VISIBLE_DEVICES) {
        if let Some(list) = server.command.variable(name).filter(|_| !visible.gpus.is_empty()) {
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

impl Visible<'_> {
    pub(super) fn rig(&self) -> Rig {
        self.whole.part(&self.gpus)
    }

    /// As Kubernetes does: so many of the GPUs that no other container has.
    fn give_to(&mut self, container: &Container, owned: usize) {
        let left = self.gpus.len().saturating_sub(owned);
        let wanted = container.gpus.as_ref().and_then(|it| it.count());
        if left > 0 {
            self.gpus.drain(..owned);
        }
        self.gpus.truncate(wanted.unwrap_or(usize::MAX));
        match wanted {
            Some(wanted) if wanted <= left => return self.owned = wanted,
            Some(wanted) => self.warnings.push(Caveat::NoGpuLeft { wanted, left }),
            None => self.warnings.push(Caveat::NoContainerGpu),
        }
        self.mends = container.granting(&left.max(1).to_string());
    }

    fn pass_into(&mut self, container: &Container) {
        let flags = match self.whole.gpus[0].vendor {
            // No container on a Mac gets its GPU.
            Some(Vendor::Apple) => return self.warnings.push(Caveat::NoContainerGpu),
            Some(Vendor::Amd) => "--device /dev/kfd --device /dev/dri",
            Some(Vendor::Intel) => "--device /dev/dri",
            _ if container.tool.contains("podman") => "--device nvidia.com/gpu=all",
            _ => "--gpus all",
        };
        if container.lacks_gpus {
            self.warnings.push(Caveat::NoContainerGpu);
            self.mends.push(Edit::container_flags(flags));
        }
        let named = container.named_gpus.join(",");
        if !named.is_empty() && container.gpus.is_none() {
            self.select(&named, format!("--device nvidia.com/gpu={named}"), |_| {
                Edit::ContainerFlags(Vec::new())
            });
        }
        let Some(flag) = &container.gpus else { return };
        let (written, mend) = (format!("--gpus {}", flag.value), |_| flag.set_to("all"));
        let is_absent = |it: &str| it.parse().is_ok_and(|index: usize| index >= self.gpus.len());
        match (flag.count(), flag.value.strip_prefix("device=")) {
            (Some(count), _) if count <= self.gpus.len() => self.gpus.truncate(count),
            // Docker stops at any GPU that it does not find, where CUDA only stops reading.
            (Some(_), _) => self.absent(written, mend(String::new())),
            (_, Some(list)) if list.split(',').any(is_absent) => {
                self.absent(written, mend(String::new()))
            }
            (_, Some(list)) => self.select(list, written, mend),
            _ if flag.value.contains('$') => self.warnings.push(Caveat::NotExpanded(written)),
            _ => {}
        }
    }

    /// `mend` is given the list of as many GPUs that are there.
    fn select(&mut self, list: &str, written: String, mend: impl Fn(String) -> Edit) {
        let (whole, gpus) = (self.rig().name(), self.gpus.clone());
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
            self.gpus.truncate(items.len());
            return self.absent(written, mend(with_commas(0..self.gpus.len())));
        } else if are_numbers {
            self.gpus = indices.iter().map(|&index| gpus[index]).collect();
        } else if list.contains(['$', '%']) {
            return self.warnings.push(Caveat::NotExpanded(written));
        } else if items != ["all"] {
            // It names its GPUs by UUID.
            self.gpus.truncate(items.len());
        }
        if indices.len() < items.len() && items != ["all"] {
            self.warnings.push(Caveat::VisibleGpus {
                written,
                rig: whole,
                taken: self.rig().name(),
            });
        }
    }

    fn absent(&mut self, written: String, mend: Edit) {
        self.warnings.push(Caveat::AbsentGpu { written, rig: self.whole.name() });
        self.mends.push(mend);
    }
}
