//! What a tensor's name says that it is, over the spellings of all families and of GGUF.

use super::tensor::{Part, Role};
use crate::text::contains_any;

/// Splits `model.layers.3.mlp.up_proj` into `model.layers`, 3 and `mlp.up_proj`.
pub(in crate::model) fn split_at_layer(name: &str) -> Option<(&str, usize, &str)> {
    name.match_indices('.').find_map(|(at, _)| {
        let (number, rest) = name[at + 1..].split_once('.')?;
        Some((&name[..at], number.parse().ok()?, rest))
    })
}

/// Whether the tensor belongs to a vision or audio tower, or to its projector.
pub(in crate::model) fn is_in_tower(name: &str) -> bool {
    const TOWERS: &[&str] = &[
        "vision", "visual", "vit", "vpm", "audio", "image", "img", "speech", "video",
        "multi_modal", "multimodal", "mm_", "projector", "connector", "resampler", "qformer",
        "perceiver", "vqmodel", "talker", "token2wav", "code2wav",
    ];
    let path = split_at_layer(name).map_or(name, |(stack, ..)| stack);
    path.split('.')
        .any(|step| TOWERS.iter().any(|word| step.starts_with(word) || step.ends_with(word)))
}

/// Whether the tensor is a buffer, which is stored and is not a parameter.
pub(in crate::model) fn is_buffer(name: &str, rank: usize) -> bool {
    const BUFFERS: &[&str] = &[
        "masked_bias", "causal_mask", "inv_freq", "cos_cached", "sin_cached", "position_ids",
        "token_type_ids", "relative_position_index", "tid2eid", "diagonal_decay", "key_decay",
        "query_decay", "slope_rate", "num_batches_tracked", "running_mean", "running_var",
        "_float_tensor",
    ];
    let leaf = name.rsplit('.').next().unwrap_or_default();
    BUFFERS.contains(&leaf) || (leaf == "bias" && rank == 4)
}

/// Whether the tensor belongs to a multi-token-prediction (MTP) module.
pub(in crate::model) fn is_in_prediction_module(name: &str) -> bool {
    name.split('.').any(|step| step == "mtp" || step.starts_with("mtp_") || step == "nextn")
}

fn part_in_layer(name: &str) -> Part {
    let name = name.to_ascii_lowercase();
    let has = |words: &[&str]| contains_any(&name, words);
    let lists_experts = name.split('.').any(|step| step == "experts" || step == "switch_mlp");
    let cross =
        ["encoder_attn", "encdecattention", "crossattention", "cross_attn", "cross_attention"];
    let mlp = [
        "mlp", "ffn", "feed_forward", "moe", "shared_expert", "densereludense", "intermediate",
        "output.", "fc", "router",
    ];
    let cases = [
        (has(&["compressor"]), Part::Compressor),
        (has(&["indexer", ".index_k", ".index_q"]), Part::Indexer),
        (has(&cross), Part::CrossAttention),
        (has(&["_exps"]) || (lists_experts && !has(&["shared"])), Part::Experts),
        (has(&["hyper_connection", "hc_", "_hc"]), Part::Other),
        (has(&["attn", "attention", "self_att"]) && !has(&["ffn."]), Part::Attention),
        (has(&mlp), Part::Mlp),
    ];
    cases.into_iter().find(|(applies, _)| *applies).map_or(Part::Other, |(_, part)| part)
}

/// The part and role of a layer's tensor. Some roles imply a part that the name does not give.
pub(in crate::model) fn role_in_layer(name: &str, rank: usize) -> (Part, Role) {
    let (leaf, part) = (leaf(name), part_in_layer(name));
    let attends = !matches!(part, Part::Mlp | Part::Experts);
    let stem = leaf.trim_end_matches("_weight").trim_end_matches("_exps");
    let is_in_attention =
        matches!(part, Part::Attention | Part::CrossAttention | Part::Indexer | Part::Compressor);
    let role = match stem.trim_end_matches("_shexp") {
        "a_log" | "ssm_a" | "time_decay" | "recurrent_param" | "fgate_preact" => Role::Decay,
        bias if bias.ends_with("bias") => Role::Bias,
        _ if rank < 2 || leaf.contains("norm") => Role::Vector,
        conv if conv.contains("conv") && !conv.ends_with("proj") => Role::Convolution,
        "q_a_proj" | "wq_a" | "attn_q_a" => Role::QueryDown,
        "q_b_proj" | "wq_b" | "attn_q_b" => Role::QueryUp,
        "kv_a_proj_with_mqa" | "wkv_a" | "wkv_a_with_mqa" | "attn_kv_a_mqa" => Role::LatentDown,
        "kv_b_proj" | "wkv_b" | "attn_kv_b" => Role::LatentUp,
        "q_proj" | "query" | "wq" | "q" | "project_q" | "q_lin" if attends => Role::Query,
        "q_attn" | "attn_q" | "to_q" | "query_proj" | "wq_du" if attends => Role::Query,
        "k_proj" | "key" | "wk" | "k" | "project_k" | "k_lin" | "wkv" if attends => Role::Key,
        "kv_proj" | "attn_k" | "to_k" | "key_proj" | "wk_dv" if attends => Role::Key,
        "index_k_proj" => Role::Key,
        "v_proj" | "value" | "wv" | "v" | "project_v" | "v_lin" | "to_v" if attends => Role::Value,
        "attn_v" | "value_proj" | "wv_dv" if attends => Role::Value,
        "v_proj_current" | "v_proj_delayed" if attends => Role::Value,
        "c_attn" | "query_key_value" | "w_pack" | "att_proj" => Role::FusedQkv,
        fused if fused.contains("qkv") => Role::FusedQkv,
        "o_proj" | "out_proj" | "o" | "attention_out" | "out_lin" if attends => Role::AttentionOut,
        "attn_output" | "attn_out" | "to_out" | "wo_ud" if attends => Role::AttentionOut,
        "dense" | "c_proj" | "wo" | "wo_b" | "o_b_proj" | "proj" if part == Part::Attention => {
            Role::AttentionOut
        }
        _ if is_in_attention => Role::Matrix,
        "gate" | "router" | "wg" | "ffn_gate_inp" | "shared_expert_gate" => Role::Router,
        _ if name.contains("router") => Role::Router,
        "gate_up_proj" | "w13" | "input_linear" | "ffn_gate_up" => Role::FusedGateUp,
        "gate_proj" | "proj_up_gate" | "w1" | "wi_0" | "w_0" | "ffn_gate" => Role::Gate,
        "up_proj" | "w3" | "v1" | "wi" | "wi_1" | "w_1" | "fc1" | "c_fc" | "fc_in" | "lin1" => {
            Role::Up
        }
        "dense_h_to_4h" | "proj_up" | "ffn_up" => Role::Up,
        "down_proj" | "w2" | "wo" | "w_out" | "fc2" | "c_proj" | "fc_out" | "lin2" => Role::Down,
        "dense_4h_to_h" | "proj_down" | "output_linear" | "ffn_down" => Role::Down,
        "dense" if name.contains("intermediate") => Role::Up,
        "dense" if part == Part::Mlp => Role::Down,
        _ => Role::Matrix,
    };
    let part = match (part, role) {
        (_, Role::Router) => Part::Mlp,
        (Part::Mlp, Role::Gate | Role::Up | Role::FusedGateUp | Role::Down)
            if rank > 2 && !name.contains("shared") =>
        {
            Part::Experts
        }
        (Part::Other, Role::Gate | Role::Up | Role::FusedGateUp | Role::Down) => Part::Mlp,
        (Part::Other, Role::Query | Role::Key | Role::Value | Role::FusedQkv) => Part::Attention,
        _ => part,
    };
    (part, role)
}

/// The role of a tensor outside the decoder's layers.
pub(in crate::model) fn role_outside(name: &str, shape: &[u64], vocab: u64) -> Role {
    let leaf = leaf(name);
    // Tables are often padded past the vocabulary.
    let spans_vocabulary =
        shape.first().is_some_and(|&rows| vocab > 0 && rows.abs_diff(vocab) <= vocab / 8);
    let is_table = contains_any(&leaf, &["emb", "wte", "wpe", "token_types"])
        && !contains_any(name, &["proj", "mapping"]);
    match leaf.as_str() {
        "bias" => Role::Bias,
        _ if shape.len() < 2 => Role::Vector,
        _ if shape.len() > 2 => Role::Convolution,
        "lm_head" | "head" | "embed_out" | "unembed" | "output" | "output_layer"
        | "output_projection" | "proj_out" | "decoder" | "lm_loss" | "ff_out"
            if spans_vocabulary =>
        {
            Role::Head
        }
        _ if is_table && contains_any(&leaf, &["pos", "wpe", "type", "segment"]) => Role::Positions,
        _ if is_table && (!spans_vocabulary || leaf.contains("per_layer")) => Role::Lookup,
        _ if spans_vocabulary && (is_table || matches!(leaf.as_str(), "shared" | "w")) => {
            Role::Embedding
        }
        _ => Role::Matrix,
    }
}

/// The last component of a name that is not a wrapper or an index, in lower case.
fn leaf(name: &str) -> String {
    let is_wrapper = |step: &str| {
        matches!(step, "linear" | "layer" | "base_layer" | "*") || step.parse::<u32>().is_ok()
    };
    name.rsplit('.').find(|step| !is_wrapper(step)).unwrap_or(name).to_ascii_lowercase()
}
