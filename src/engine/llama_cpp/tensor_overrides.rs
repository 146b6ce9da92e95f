//! `--override-tensor`: patterns over GGUF tensor names that keep tensors in RAM.

use std::fmt;
use std::str::FromStr;

use regex_lite::Regex;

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

impl TensorOverrides {
    /// The share of a tensor that goes to RAM. It is a half where a checkpoint fuses two matrices
    /// that a GGUF file keeps apart, and only one of them matches.
    pub(super) fn share_in_ram(&self, model: &Model, tensor: &Tensor) -> f64 {
        let names = gguf_names(model, tensor);
        let in_ram = names.iter().filter(|name| {
            let rule = self.0.iter().find(|(pattern, _)| pattern.is_match(name));
            rule.is_some_and(|(_, buffer)| is_ram(buffer))
        });
        in_ram.count() as f64 / names.len() as f64
    }

    /// The highest number among the GPUs that the rules name.
    pub(super) fn last_gpu(&self) -> Option<usize> {
        let numbers =
            self.0.iter().map(|(_, buffer)| buffer.trim_start_matches(char::is_alphabetic));
        numbers.filter_map(|number| number.parse().ok()).max()
    }

    /// Whether a rule moves tensors to a particular GPU.
    pub(super) fn names_a_gpu(&self) -> bool {
        self.0.iter().any(|(_, buffer)| !is_ram(buffer))
    }
}

fn is_ram(buffer: &str) -> bool {
    buffer.starts_with("CPU") || buffer.ends_with("_Host")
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
