//! `--override-tensor`: patterns over GGUF tensor names that put tensors in RAM or on one GPU.

use std::fmt;
use std::str::FromStr;

use regex_lite::Regex;

use crate::hardware::Vendor;
use crate::model::{Model, Part, Place, Role, Tensor};
use crate::text::with_commas;

/// Pairs of a pattern and a buffer type. The first pattern that matches a tensor decides.
#[derive(Clone, Debug)]
pub(in crate::engine) struct TensorOverrides(Vec<(Regex, String)>);

impl FromStr for TensorOverrides {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rules = text.split(',').map(|rule| {
            let (pattern, buffer) = rule.trim().split_once('=').ok_or("write PATTERN=CPU")?;
            let pattern = Regex::new(pattern).map_err(|error| format!("{pattern}: {error}"))?;
            let backend = backend_of(buffer);
            if target_of(buffer) != Target::Ram && !BACKENDS.contains(&backend) {
                return Err(format!(
                    "llama.cpp has no buffer type {buffer}; write CPU, or a GPU such as CUDA0"
                ));
            }
            Ok((pattern, buffer.to_owned()))
        });
        rules.collect::<Result<_, String>>().map(Self)
    }
}

impl fmt::Display for TensorOverrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = self.0.iter().map(|(pattern, buffer)| format!("{pattern}={buffer}"));
        f.write_str(&with_commas(rules))
    }
}

/// What the names of llama.cpp's devices begin with.
const BACKENDS: [&str; 10] =
    ["CUDA", "ROCm", "SYCL", "MTL", "Metal", "Vulkan", "OpenCL", "MUSA", "CANN", "RPC"];

/// The backend that llama.cpp is usually built with for a vendor's GPUs.
pub(super) fn usual_backend(vendor: Option<Vendor>) -> &'static str {
    match vendor {
        Some(Vendor::Nvidia) | None => "CUDA",
        Some(Vendor::Amd) => "ROCm",
        Some(Vendor::Intel) => "SYCL",
        Some(Vendor::Apple) => "MTL",
    }
}

fn backend_of(device: &str) -> &str {
    device.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
}

/// Where a rule puts a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Ram,
    /// By its position in the rig.
    Gpu(usize),
}

impl TensorOverrides {
    /// Where each equal part of a tensor is put, if anywhere. There are two parts where a
    /// checkpoint fuses two matrices that a GGUF file keeps apart.
    pub(super) fn targets(&self, model: &Model, tensor: &Tensor) -> Vec<Option<Target>> {
        let target = |name: String| {
            self.0.iter().find(|(pattern, _)| pattern.is_match(&name)).map(|it| target_of(&it.1))
        };
        gguf_names(model, tensor).into_iter().map(target).collect()
    }

    /// A device that a rule names, and that only another vendor's GPUs have.
    pub(super) fn foreign_device(&self, vendor: Vendor) -> Option<&str> {
        let vendors = [Vendor::Nvidia, Vendor::Amd, Vendor::Intel, Vendor::Apple];
        let is_foreign = |device: &&str| {
            vendors.iter().any(|&it| it != vendor && usual_backend(Some(it)) == backend_of(device))
        };
        self.0.iter().map(|(_, buffer)| buffer.as_str()).find(is_foreign)
    }

    /// The GPUs that the rules name.
    pub(super) fn gpus(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|(_, buffer)| match target_of(buffer) {
            Target::Gpu(gpu) => Some(gpu),
            Target::Ram => None,
        })
    }
}

fn target_of(buffer: &str) -> Target {
    if buffer.starts_with("CPU") || buffer.ends_with("_Host") {
        Target::Ram
    } else {
        Target::Gpu(gpu_number(buffer).unwrap_or(0))
    }
}

/// The number in llama.cpp's name for a device, such as `CUDA1`.
pub(super) fn gpu_number(name: &str) -> Option<usize> {
    name.trim_start_matches(|c: char| c.is_ascii_alphabetic()).parse().ok()
}

/// The names that a tensor has in a GGUF file, or would have after conversion.
fn gguf_names(model: &Model, tensor: &Tensor) -> Vec<String> {
    let block = match tensor.place {
        Place::Layer(index) => format!("blk.{index}."),
        _ => String::new(),
    };
    if !model.gguf_metadata.is_empty() {
        let suffix = if tensor.role == Role::Bias { "" } else { ".weight" };
        return vec![format!("{block}{}{suffix}", tensor.name)];
    }
    let stems: &[&str] = match tensor.role {
        Role::Embedding => &["token_embd"],
        Role::Head => &["output"],
        Role::Query => &["attn_q"],
        Role::Key => &["attn_k"],
        Role::Value => &["attn_v"],
        Role::FusedQkv => &["attn_qkv"],
        Role::AttentionOut if tensor.part == Part::Recurrent => &["ssm_out"],
        Role::AttentionOut => &["attn_output"],
        Role::QueryDown => &["attn_q_a"],
        Role::QueryUp => &["attn_q_b"],
        Role::LatentDown => &["attn_kv_a_mqa"],
        Role::LatentUp => &["attn_k_b", "attn_v_b"],
        Role::Gate => &["ffn_gate"],
        Role::Up => &["ffn_up"],
        Role::FusedGateUp => &["ffn_gate", "ffn_up"],
        Role::Down => &["ffn_down"],
        Role::Router => &["ffn_gate_inp"],
        // Norms and the like are too small for their exact names to matter.
        _ => &["other"],
    };
    let kind = match tensor.part {
        Part::Experts => "_exps",
        Part::Mlp if tensor.role != Role::Router && tensor.name.contains("shared") => "_shexp",
        _ => "",
    };
    stems.iter().map(|stem| format!("{block}{stem}{kind}.weight")).collect()
}
