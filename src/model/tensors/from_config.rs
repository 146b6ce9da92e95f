//! The tensors that a config implies, for a model whose headers cannot be read.

use serde_json::Value;

use crate::format::safetensors::Entry;
use crate::limits;
use crate::model::config::attention_span::{self, LayerType};
use crate::model::config::dims::{self, Dims, Kind};
use crate::model::config::family::Trait;
use crate::model::config::heads::{Heads, Latent};
use crate::model::config::settings::{ConfigView, Keys};
use crate::units::Bytes;

const EXPERT_WIDTH: Keys =
    &["moe_intermediate_size", "expert_intermediate_size", "expert_ffn_hidden_size"];
const SHARED_WIDTH: Keys = &[
    "shared_expert_intermediate_size",
    "moe_shared_expert_intermediate_size",
    "shared_intermediate_size",
];
const CONV_KERNEL: Keys =
    &["linear_conv_kernel_dim", "mamba_d_conv", "conv_kernel", "conv_L_cache"];

pub(in crate::model) fn entries(settings: ConfigView, dims: &Dims, kind: Kind) -> Vec<Entry> {
    let dtype =
        settings.config.outer.get("dtype").or_else(|| settings.config.outer.get("torch_dtype"));
    let (dtype, width) = match dtype.and_then(Value::as_str) {
        Some("float32") => ("F32", 4),
        Some("float16") => ("F16", 2),
        _ => ("BF16", 2),
    };
    let mut out = Builder {
        entries: Vec::new(),
        prefix: String::new(),
        dtype,
        width,
        settings,
        dims,
        hidden: dims.hidden,
    };
    out.embeddings_and_head(kind);
    for index in 0..dims::layer_count(settings) {
        out.prefix = format!("decoder.layers.{index}.");
        out.settings = settings.at_layer(index);
        out.layer(index, kind);
    }
    if kind == Kind::EncoderDecoder {
        let layers =
            settings.count(&["encoder_layers", "num_layers"]).unwrap_or(0).min(limits::LAYERS);
        for index in 0..layers as usize {
            out.prefix = format!("encoder.layers.{index}.");
            out.layer(index, Kind::Encoder);
        }
    }
    if let Some(vision) = settings.config.outer.get("vision_config") {
        out.vision_tower(vision);
    }
    out.entries
}

struct Builder<'a> {
    entries: Vec<Entry>,
    prefix: String,
    dtype: &'static str,
    width: u64,
    settings: ConfigView<'a>,
    dims: &'a Dims,
    hidden: u64,
}

#[derive(PartialEq)]
enum Mixer {
    Attention,
    Recurrent,
    Both,
    Convolution,
    None,
}

impl Builder<'_> {
    fn add(&mut self, name: &str, shape: &[u64]) {
        let (name, dtype) = (format!("{}{name}", self.prefix), self.dtype.to_owned());
        let bytes = Bytes::product(shape) * self.width;
        self.entries.push(Entry { name, dtype, shape: shape.to_vec(), copies: 1, bytes });
    }

    fn linear(&mut self, name: &str, rows: u64, cols: u64, bias: bool) {
        self.add(name, &[rows, cols]);
        if bias {
            self.add(&format!("{name}.bias"), &[rows]);
        }
    }

    fn norm(&mut self, name: &str) {
        self.add(name, &[self.hidden]);
        if self.settings.has(Trait::MlpBias) && self.settings.has(Trait::PlainMlp) {
            self.add(&format!("{name}.bias"), &[self.hidden]);
        }
    }

    fn count(&self, keys: Keys) -> u64 {
        self.settings.count(keys).unwrap_or(0)
    }

    fn embeddings_and_head(&mut self, kind: Kind) {
        self.add("embed_tokens", &[self.dims.vocab, self.hidden]);
        if let Some(positions) = self.dims.max_context
            && self.settings.has(Trait::LearnedPositions)
        {
            self.add("embed_positions", &[positions.get(), self.hidden]);
        }
        self.norm("norm");
        if kind != Kind::Encoder && dims::ties_embeddings(self.settings) != Some(true) {
            self.add("lm_head", &[self.dims.vocab, self.hidden]);
        }
    }

    fn layer(&mut self, index: usize, kind: Kind) {
        // In Nemotron-H a layer is a mixer or an MLP, never both.
        let letter = self
            .settings
            .text(&["hybrid_override_pattern"])
            .and_then(|all| all.as_bytes().get(index));
        let mixer = match letter {
            Some(b'M') => Mixer::Recurrent,
            Some(b'*') => Mixer::Attention,
            Some(_) => Mixer::None,
            None => self.mixer(index),
        };
        if matches!(mixer, Mixer::Attention | Mixer::Both) {
            self.attention("self_attn", index);
        }
        if matches!(mixer, Mixer::Recurrent | Mixer::Both) {
            self.recurrent();
        }
        if mixer == Mixer::Convolution {
            self.add("conv.conv", &[self.hidden, 1, self.count(CONV_KERNEL)]);
            self.add("conv.in_proj", &[3 * self.hidden, self.hidden]);
            self.add("conv.out_proj", &[self.hidden, self.hidden]);
        }
        if kind == Kind::EncoderDecoder {
            self.attention("encoder_attn", index);
        }
        let has_one_module =
            self.settings.config.family.norms == Some(1) && self.count(dims::STATE_SIZE) > 0;
        if !has_one_module && letter.is_none() && !self.is_pure_mamba() {
            self.feed_forward(self.is_sparse(index));
        } else if mixer == Mixer::None {
            let is_moe =
                self.settings.item(attention_span::LAYER_TYPES).is_some_and(|kind| kind == "moe");
            self.feed_forward(letter.map_or(is_moe, |&letter| letter == b'E'));
        }
        for norm in 0..self.settings.config.family.norms.unwrap_or(2) {
            self.norm(&format!("norm_{norm}"));
        }
    }

    fn is_pure_mamba(&self) -> bool {
        self.count(&["state_size"]) > 0 && self.settings.value(&["num_attention_heads"]).is_none()
    }

    fn mixer(&self, index: usize) -> Mixer {
        let settings = self.settings;
        let by_period = settings
            .count(&["attn_layer_period"])
            .map(|period| Some(index % period as usize) == settings.index(&["attn_layer_offset"]));
        let listed = || settings.lists_layer(&["attn_layer_indices", "full_attn_idxs"]);
        let interval = || settings.count(&["full_attention_interval"]);
        let by_interval = || Some((index as u64 + 1).is_multiple_of(interval()?));
        let attends = by_period.or_else(listed).or_else(by_interval);
        let convolves = self.count(&["conv_L_cache"]) > 0;
        match (attention_span::layer_type(settings), attends) {
            (Some(Ok(LayerType::Recurrent)), _) => Mixer::Recurrent,
            (Some(Ok(LayerType::Convolution)), _) => Mixer::Convolution,
            (Some(Ok(LayerType::NoMixer)), _) => Mixer::None,
            (None, Some(false)) if convolves => Mixer::Convolution,
            (None, Some(false)) => Mixer::Recurrent,
            (None, None) if self.is_pure_mamba() => Mixer::Recurrent,
            (None, None) if self.count(dims::STATE_SIZE) > 0 => Mixer::Both,
            _ => Mixer::Attention,
        }
    }

    fn attention(&mut self, module: &str, index: usize) {
        let (settings, hidden) = (self.settings, self.hidden);
        let Some(heads) = Heads::read(settings, attention_span::of_layer(settings, index).0) else {
            return;
        };
        let name = |leaf: &str| format!("{module}.{leaf}");
        if let Some(rank) = settings.count(&["kv_lora_rank"]) {
            return self.latent_attention(heads.query, rank);
        }
        let dim = heads.dim.unwrap_or(hidden / heads.query);
        let value_dim = settings.count(&["v_head_dim"]).unwrap_or(dim);
        let (queries, keys, values) = (heads.query * dim, heads.kv * dim, heads.kv * value_dim);
        let stated_bias = settings.flag(&["attention_bias"]);
        let bias = stated_bias.unwrap_or(settings.has(Trait::QkvBias));
        if settings.has(Trait::FusedQkv) {
            self.linear(&name("qkv_proj"), queries + keys + values, hidden, bias);
        } else {
            // Gated-delta hybrids put an output gate in the query's projection.
            let gated = self.count(dims::LINEAR_KEY_DIM) > 0 && settings.has(Trait::QkNorm);
            self.linear(&name("q_proj"), queries * (1 + u64::from(gated)), hidden, bias);
            self.linear(&name("k_proj"), keys, hidden, bias);
            self.linear(&name("v_proj"), values, hidden, bias);
        }
        let has_bias = settings.has(Trait::OutputBias);
        self.linear(&name("o_proj"), hidden, heads.query * value_dim, has_bias);
        if settings.has(Trait::QkNorm) {
            self.add(&name("q_norm"), &[dim]);
            self.add(&name("k_norm"), &[dim]);
        }
    }

    fn latent_attention(&mut self, heads: u64, rank: u64) {
        let (head, hidden) = (Latent::read(self.settings), self.hidden);
        let queries = heads * (head.nope_dim + head.rope_dim);
        let query_rank = self.count(&["q_lora_rank"]);
        if query_rank > 0 {
            self.add("self_attn.q_a_proj", &[query_rank, hidden]);
            self.add("self_attn.q_a_layernorm", &[query_rank]);
            self.add("self_attn.q_b_proj", &[queries, query_rank]);
        } else {
            self.add("self_attn.q_proj", &[queries, hidden]);
        }
        self.add("self_attn.kv_a_proj_with_mqa", &[rank + head.rope_dim, hidden]);
        self.add("self_attn.kv_a_layernorm", &[rank]);
        self.add("self_attn.kv_b_proj", &[heads * (head.nope_dim + head.value_dim), rank]);
        self.add("self_attn.o_proj", &[hidden, heads * head.value_dim]);
        let index_dim = self.count(dims::INDEX_DIM);
        if index_dim > 0
            && self.settings.item(&["indexer_types"]).is_none_or(|kind| kind != "shared")
        {
            self.add("self_attn.indexer.wk", &[index_dim, hidden]);
            self.add(
                "self_attn.indexer.wq_b",
                &[self.count(&["index_n_heads"]) * index_dim, query_rank],
            );
        }
    }

    fn recurrent(&mut self) {
        let (hidden, kernel, state) =
            (self.hidden, self.count(CONV_KERNEL), self.count(dims::STATE_SIZE));
        let delta_heads = self.count(&["linear_num_value_heads"]);
        let mamba2_heads = self.count(&["mamba_n_heads", "mamba_num_heads", "num_heads"]);
        let by_heads = self.settings.count(&["mamba_head_dim"]).map(|dim| dim * mamba2_heads);
        let expanded = self.count(&["mamba_expand", "expand"]) * hidden;
        let mut inner = self.settings.count(&["mamba_d_ssm"]).or(by_heads).unwrap_or(expanded);
        let channels;
        if delta_heads > 0 {
            inner = delta_heads * self.count(dims::LINEAR_VALUE_DIM);
            channels = inner
                + 2 * self.count(&["linear_num_key_heads"]) * self.count(dims::LINEAR_KEY_DIM);
            self.add("mixer.in_proj_qkv", &[channels, hidden]);
            self.add("mixer.in_proj_z", &[inner, hidden]);
            self.add("mixer.in_proj_ba", &[2 * delta_heads, hidden]);
            self.add("mixer.A_log", &[delta_heads]);
        } else if mamba2_heads > 0 {
            channels = inner + 2 * self.count(&["mamba_n_groups", "n_groups"]) * state;
            self.add("mixer.in_proj", &[inner + channels + mamba2_heads, hidden]);
            self.add("mixer.A_log", &[mamba2_heads]);
        } else {
            channels = inner;
            let step_rank =
                self.settings.value(&["mamba_dt_rank", "time_step_rank"]).and_then(Value::as_u64);
            let step_rank = step_rank.unwrap_or(hidden.div_ceil(16)).min(limits::DIMENSION);
            self.add("mixer.in_proj", &[2 * inner, hidden]);
            self.add("mixer.x_proj", &[step_rank + 2 * state, inner]);
            self.add("mixer.dt_proj", &[inner, step_rank]);
            self.add("mixer.A_log", &[inner, state]);
        }
        self.add("mixer.conv1d", &[channels, 1, kernel]);
        self.add("mixer.out_proj", &[hidden, inner]);
    }

    fn is_sparse(&self, index: usize) -> bool {
        let settings = self.settings;
        if let Some(kind) = settings.item(&["mlp_layer_types"]) {
            return kind != "dense";
        }
        if let Some(period) = settings.count(&["expert_layer_period"]) {
            return Some(index % period as usize) == settings.index(&["expert_layer_offset"]);
        }
        let step =
            settings.count(&["interleave_moe_layer_step", "decoder_sparse_step"]).unwrap_or(1);
        index as u64
            >= self.count(&["first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"])
            && (index as u64 + 1).is_multiple_of(step)
            && settings.lists_layer(&["mlp_only_layers"]) != Some(true)
    }

    fn feed_forward(&mut self, sparse: bool) {
        let usual = self.settings.count(dims::INTERMEDIATE).unwrap_or(4 * self.hidden);
        // Llama 4 gives its dense layers' width apart, and has one shared expert.
        let dense = self.settings.count(&["intermediate_size_mlp"]);
        if !sparse || self.dims.experts < 2 {
            return self.mlp("mlp", &[], self.hidden, dense.unwrap_or(usual));
        }
        let width = self.settings.count(EXPERT_WIDTH).unwrap_or(usual);
        self.add("mlp.router", &[self.dims.experts, self.hidden]);
        // Nemotron 3's experts work in a space that is narrower than the hidden size.
        let latent = self.settings.count(&["moe_latent_size"]);
        if let Some(latent) = latent {
            self.add("mlp.fc1_latent_proj", &[latent, self.hidden]);
            self.add("mlp.fc2_latent_proj", &[self.hidden, latent]);
        }
        self.mlp("mlp.experts", &[self.dims.experts], latent.unwrap_or(self.hidden), width);
        let shared_experts =
            self.count(&["n_shared_experts", "num_shared_experts", "moe_num_shared_experts"]);
        let has_dense_mlp =
            dense.is_some() || self.settings.flag(&["enable_moe_block"]) == Some(true);
        let shared = if has_dense_mlp { usual } else { shared_experts * width };
        let width = self.settings.count(SHARED_WIDTH).unwrap_or(shared);
        self.mlp("mlp.shared_experts", &[], self.hidden, width);
    }

    fn mlp(&mut self, module: &str, experts: &[u64], hidden: u64, width: u64) {
        let is_gated =
            self.settings.text(&["feed_forward_proj"]).map(|kind| kind.starts_with("gated"));
        let inputs: &[_] = match is_gated.unwrap_or(!self.settings.has(Trait::PlainMlp)) {
            true if self.settings.has(Trait::FusedGateUp) => &[("gate_up_proj", 2 * width, hidden)],
            true => &[("gate_proj", width, hidden), ("up_proj", width, hidden)],
            false => &[("up_proj", width, hidden)],
        };
        if width == 0 {
            return;
        }
        for &(leaf, rows, cols) in inputs.iter().chain(&[("down_proj", hidden, width)]) {
            self.add(&format!("{module}.{leaf}"), &[experts, &[rows, cols]].concat());
            if self.settings.has(Trait::MlpBias) {
                self.add(&format!("{module}.{leaf}.bias"), &[experts, &[rows]].concat());
            }
        }
    }

    /// A plain vision transformer and a linear projector; towers differ little from that in size.
    fn vision_tower(&mut self, vision: &Value) {
        let read = |keys: &[&str]| {
            keys.iter().find_map(|key| vision[key].as_u64()).unwrap_or(0).min(limits::DIMENSION)
        };
        let (hidden, layers) =
            (read(&["embed_dim", "hidden_size"]), read(&["num_hidden_layers", "depth"]));
        let (patch, width) = (read(&["patch_size"]), read(&["intermediate_size"]));
        let width = if width > 0 { width } else { 4 * hidden };
        let side = read(&["image_size"]).checked_div(patch).unwrap_or(0);
        self.prefix = "vision_tower.".to_owned();
        self.add("patch_embedding", &[hidden, 3, patch, patch]);
        self.add("position_embedding", &[side * side, hidden]);
        self.add("attention", &[layers * 4 * hidden, hidden]);
        let projections = if vision["hidden_act"] == "silu" { 3 } else { 2 };
        self.add("mlp", &[layers * projections * width, hidden]);
        self.add("biases_and_norms", &[layers * (9 * hidden + width) + 4 * hidden]);
        self.add("projector", &[self.hidden, hidden]);
    }
}
