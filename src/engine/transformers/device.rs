//! What PyTorch can do on a rig's GPUs.

use crate::caveat::Caveat;
use crate::hardware::{Rig, Vendor};

/// PyTorch's name for the rig's first device.
pub(super) fn name(rig: &Rig) -> &'static str {
    match rig.gpus[0].vendor {
        _ if rig.is_cpu() => "cpu",
        Some(Vendor::Apple) => "mps",
        Some(Vendor::Intel) => "xpu",
        // ROCm's PyTorch calls its GPUs by this name too.
        _ => "cuda",
    }
}

pub(crate) fn has_bf16(rig: &Rig) -> bool {
    rig.gpus.iter().all(|gpu| gpu.has_bf16())
}

/// The 16-bit type to compute in, where the choice is free.
pub(crate) fn half_dtype(rig: &Rig) -> &'static str {
    if has_bf16(rig) { "bfloat16" } else { "float16" }
}

/// FlashAttention 2 runs on ROCm, and on NVIDIA's GPUs from Ampere on, as bfloat16 does.
pub(crate) fn has_flash_attention(rig: &Rig) -> bool {
    name(rig) == "cuda" && has_bf16(rig)
}

pub(crate) fn no_flash_attention(rig: &Rig) -> Caveat {
    Caveat::no_effect(
        "attention flash",
        format!("FlashAttention 2 does not support {}", rig.name()),
    )
}

/// `instead` is the option that needs the same memory.
pub(crate) fn no_bf16(rig: &Rig, instead: &'static str) -> Caveat {
    Caveat::NoBf16 { rig: rig.name(), instead }
}
