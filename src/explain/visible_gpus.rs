//! The GPUs of a rig that a command lets its program see.

use super::invocation::Invocation;
use crate::caveat::{Caveat, Caveats};
use crate::hardware::Rig;

/// The variables that hide GPUs, in the order in which they act.
pub(super) const VARIABLES: [&str; 4] = [
    "NVIDIA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
];

/// The visible GPUs in the order that the program numbers them; `None` if it sees none.
pub(super) fn of(rig: &Rig, invocation: &Invocation, caveats: &mut Caveats) -> Option<Rig> {
    let mut rig = rig.clone();
    if let Some(gpus) = &invocation.container_gpus {
        match gpus.trim_start_matches("count=").parse() {
            Ok(0) => return None,
            Ok(count) => rig.gpus.truncate(count),
            Err(_) => {
                if let Some(list) = gpus.strip_prefix("device=") {
                    rig = select(rig, list, &format!("--gpus {gpus}"), caveats)?;
                }
            }
        }
    }
    for name in VARIABLES {
        if let Some(list) = invocation.command.variable(name) {
            rig = select(rig, list, &format!("{name}={list}"), caveats)?;
        }
    }
    Some(rig)
}

fn select(mut rig: Rig, list: &str, written: &str, caveats: &mut Caveats) -> Option<Rig> {
    let mut items: Vec<_> = list.split(',').map(str::trim).collect();
    // CUDA stops reading the list at an item that is no GPU's number.
    items.truncate(items.iter().take_while(|it| !["", "-1", "none", "void"].contains(it)).count());
    if items.is_empty() {
        return None;
    }
    if items == ["all"] {
        return Some(rig);
    }
    let mut indices: Vec<usize> = Vec::new();
    for item in &items {
        match item.parse() {
            Ok(index) if index < rig.gpus.len() && !indices.contains(&index) => indices.push(index),
            _ => break,
        }
    }
    if indices.len() == items.len() {
        rig.gpus = indices.into_iter().map(|index| rig.gpus[index].clone()).collect();
        return Some(rig);
    }
    // The command was written for another machine, or names its GPUs by UUID or by a variable.
    let whole = rig.name();
    if !list.contains('$') {
        rig.gpus.truncate(items.len());
    }
    caveats.add(Caveat::VisibleGpus { written: written.into(), rig: whole, taken: rig.name() });
    Some(rig)
}
