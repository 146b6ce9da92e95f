//! The dimensions that hold for a whole model, and every way that configs spell them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::family::Trait;
use super::settings::{ConfigView, Keys};
use crate::limits;
use crate::text::contains_any;
use crate::units::Tokens;

pub(in crate::model) const LAYERS: Keys = &[
    "num_decoder_layers", "decoder_layers", "num_hidden_layers", "n_layer", "n_layers",
    "num_layers", "layers",
];
pub(in crate::model) const HIDDEN: Keys =
    &["hidden_size", "d_model", "n_embd", "dim", "emb_dim", "model_dim", "n_embed", "embed_dim"];
pub(in crate::model) const HEADS: Keys = &[
    "decoder_attention_heads", "num_attention_heads", "n_head", "n_heads", "num_heads",
    "attention_heads",
];
pub(in crate::model) const KV_HEADS: Keys = &[
    "num_key_value_heads", "num_kv_heads", "n_kv_heads", "n_head_kv", "multi_query_group_num",
    "attn_config.kv_n_heads",
];
pub(in crate::model) const HEAD_DIM: Keys =
    &["head_dim", "attention_head_dim", "d_kv", "kv_channels", "dim_head", "d_head"];
pub(in crate::model) const INTERMEDIATE: Keys = &[
    "intermediate_size", "decoder_ffn_dim", "ffn_hidden_size", "ffn_dim", "n_inner", "d_ff", "dff",
    "dim_ff", "hidden_dim", "ffn_config.ffn_hidden_size",
];
pub(in crate::model) const VOCAB: Keys = &["vocab_size", "padded_vocab_size"];
pub(in crate::model) const MAX_CONTEXT: Keys = &[
    "max_target_positions", "max_position_embeddings", "n_positions", "max_seq_len",
    "max_sequence_length", "seq_length", "context_length",
];
pub(in crate::model) const STATE_SIZE: Keys =
    &["mamba_d_state", "ssm_state_size", "state_size", "d_state"];
pub(in crate::model) const LINEAR_KEY_DIM: Keys =
    &["linear_key_head_dim", "linear_head_dim", "linear_attn_config.head_dim"];
pub(in crate::model) const LINEAR_VALUE_DIM: Keys =
    &["linear_value_head_dim", "linear_head_dim", "linear_attn_config.head_dim"];
pub(in crate::model) const INDEX_DIM: Keys = &["index_head_dim", "indexer_head_dim"];
const EXPERTS: Keys = &[
    "n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts", "moe.num_experts",
    "ffn_config.moe_num_experts",
];
pub(in crate::model) const ACTIVE_EXPERTS: Keys = &[
    "num_experts_per_tok", "num_experts_per_token", "experts_per_token", "top_k_experts", "moe_k",
    "moe_topk", "moe_top_k", "moe.num_experts_per_tok", "ffn_config.moe_top_k",
];

/// What kind of model it is, which decides whether it has a KV cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Kind {
    TextGenerator,
    Encoder,
    EncoderDecoder,
    /// Not a text transformer: only its weights are known.
    Other,
}

/// Zero stands for a dimension that the model does not have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dims {
    pub hidden: u64,
    pub vocab: u64,
    pub max_context: Option<Tokens>,
    pub experts: u64,
    pub active_experts: u64,
    /// The fixed length of an encoder's output; `None` if it is the input's.
    pub encoder_positions: Option<Tokens>,
    /// Learned tokens that are put before every sequence.
    pub prompt_tokens: u64,
}

/// How the layers compute, where that changes the memory and no shape shows it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mechanics {
    /// The intermediate tensors that autograd saves, if the activation is written as several operators.
    pub activation_steps: u8,
    pub peft_adapts_experts: bool,
    /// RMSNorm multiplies by its weight before it leaves float32, as Gemma's and Qwen3.5's do.
    pub norms_scale_in_f32: bool,
    /// Attention and the MLP read the same normed input.
    pub parallel_residual: bool,
    pub softcaps_logits: bool,
    pub softcaps_attention: bool,
    pub drops_residuals: bool,
    pub drops_attention: bool,
    pub rotary: bool,
    /// Llama 3's rope scaling, for which GGUF stores a tensor.
    pub rope_factors: bool,
    /// An FP8 checkpoint has a scale for each block of a matrix.
    pub scales_by_block: bool,
    pub f32_index: bool,
    pub f32_conv: bool,
    pub half_state: bool,
    /// Whether the config asks serving engines for a float32 recurrent state, if it names a type.
    pub f32_served_state: Option<bool>,
}

impl Dims {
    pub(in crate::model) fn read(settings: ConfigView) -> Self {
        let count_unless_disabled = |keys, switch| {
            let count = settings.count(keys).unwrap_or(0);
            if settings.flag(switch) == Some(false) { 0 } else { count }
        };
        let outer_vocab = || settings.config.outer.get("vocab_size")?.as_u64();
        Self {
            hidden: settings.dimension(HIDDEN, limits::DIMENSION).unwrap_or(0),
            vocab: settings.count(VOCAB).or_else(outer_vocab).unwrap_or(0).min(limits::DIMENSION),
            max_context: settings.length(MAX_CONTEXT).map(Tokens::new),
            experts: count_unless_disabled(EXPERTS, &["is_moe"]),
            active_experts: settings.count(ACTIVE_EXPERTS).unwrap_or(0),
            encoder_positions: settings.length(&["max_source_positions"]).map(Tokens::new),
            prompt_tokens: count_unless_disabled(&["prompt_length"], &["use_prompt"]),
        }
    }

    /// The share of the routed experts that a token uses.
    pub(crate) fn active_share(&self) -> f64 {
        if self.active_experts < self.experts {
            self.active_experts as f64 / self.experts as f64
        } else {
            1.0
        }
    }
}

impl Mechanics {
    pub(in crate::model) fn read(settings: ConfigView) -> Self {
        let positive =
            |keys| settings.value(keys).and_then(Value::as_f64).is_some_and(|value| value > 0.0);
        let activation = settings.text(&["hidden_activation", "hidden_act", "activation_function"]);
        let rope = settings
            .text(&["rope_scaling.rope_type", "rope_scaling.type", "rope_parameters.rope_type"]);
        let state_type = settings.text(&["mamba_ssm_dtype", "mamba_ssm_cache_dtype"]);
        Self {
            activation_steps: match activation {
                Some("gelu_new") => 3,
                Some("gelu_fast") => 6,
                _ => 0,
            },
            peft_adapts_experts: settings.has(Trait::AdaptedExperts),
            norms_scale_in_f32: settings
                .value(&["query_pre_attn_scalar", "hidden_activation", "linear_key_head_dim"])
                .is_some(),
            parallel_residual: settings.config.family.norms == Some(1),
            softcaps_logits: positive(&["final_logit_softcapping"]),
            softcaps_attention: positive(&["attn_logit_softcapping"]),
            drops_residuals: positive(&[
                "resid_pdrop", "hidden_dropout", "residual_dropout", "dropout",
            ]),
            drops_attention: positive(&["attn_pdrop", "attention_dropout"]),
            rotary: !settings.has(Trait::LearnedPositions),
            rope_factors: rope == Some("llama3"),
            scales_by_block: settings
                .config
                .outer
                .get("quantization_config")
                .is_some_and(|it| it["weight_block_size"].is_array()),
            f32_index: settings.has(Trait::F32Index),
            f32_conv: settings.has(Trait::F32Conv),
            half_state: settings.has(Trait::HalfState),
            f32_served_state: state_type.map(|name| name == "float32"),
        }
    }
}

pub(in crate::model) fn layer_count(settings: ConfigView) -> usize {
    let listed = || Some(settings.list(&["layer_types", "layers_block_type"])?.len() as u64);
    let layers = settings.dimension(LAYERS, limits::LAYERS).or_else(listed);
    layers.unwrap_or(0).min(limits::LAYERS) as usize
}

/// The multi-token-prediction (MTP) layers that the config declares.
pub(in crate::model) fn prediction_layers(settings: ConfigView) -> usize {
    let stated =
        settings.value(&["num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"]);
    stated.and_then(Value::as_u64).unwrap_or(0).min(limits::LAYERS) as usize
}

pub(in crate::model) fn ties_embeddings(settings: ConfigView) -> Option<bool> {
    let outer = settings.config.outer.get("tie_word_embeddings").and_then(Value::as_bool);
    let stated = outer
        .or_else(|| settings.flag(&["tie_word_embeddings", "tie_embedding", "tied_embeddings"]));
    if settings.has(Trait::NeverTied) { None } else { stated }
}

/// What the config says that the model is.
pub(in crate::model) fn kind(settings: ConfigView, dims: &Dims) -> Kind {
    let class = settings.config.class().unwrap_or_default();
    let outer_flag = |key| settings.config.outer.get(key).is_some_and(|flag| *flag == true);
    let masks = |class: &str| class.ends_with("ForMaskedLM");
    let encodes = masks(class)
        || class.ends_with("EncoderModel")
        || settings.config.family.classes.iter().any(|class| masks(class))
        || settings.count(&["type_vocab_size"]).is_some();
    if layer_count(settings) == 0 || dims.hidden == 0 || dims.vocab == 0 {
        Kind::Other
    } else if contains_any(class, &["ForCausalLM", "LMHeadModel"])
        && !outer_flag("is_encoder_decoder")
    {
        Kind::TextGenerator
    } else if (outer_flag("is_encoder_decoder")
        || settings.flag(&["is_encoder_decoder"]) == Some(true))
        && !class.ends_with("EncoderModel")
    {
        Kind::EncoderDecoder
    } else if encodes && settings.flag(&["is_decoder"]) != Some(true) {
        Kind::Encoder
    } else if settings.config.is_known
        || contains_any(class, &["LM", "Generation", "Chat"])
        || class.is_empty()
    {
        Kind::TextGenerator
    } else if settings.value(KV_HEADS).is_some() {
        // A decoder that was saved without its head.
        Kind::TextGenerator
    } else {
        Kind::Other
    }
}
