//! What llama.cpp (build 12651) knows of an architecture that its files do not say.

use crate::format::gguf::Header;

/// Which layers have sliding or chunked attention, when a file does not list them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::model) struct Windows {
    /// One layer in this many is full; 0 if the file always lists them.
    pub period: u64,
    /// The full layer starts each period, and does not end it.
    pub full_first: bool,
    /// The size of a chunk, where attention is chunked and not sliding.
    pub chunk: Option<u64>,
    /// Later layers share the caches of this many.
    pub caching_layers: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct GgufArchitecture {
    name: String,
    /// The name in the file, if it is one that only Ollama understands.
    ollama_name: Option<String>,
    /// Whether the converter registers the model's class as one that keeps its MTP layers.
    converter_keeps_mtp: bool,
}

impl GgufArchitecture {
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ollama_name: None, converter_keeps_mtp: false }
    }

    /// What `convert_hf_to_gguf.py` makes of the first of these classes that it registers.
    /// `scripts/engines/update` writes the table.
    pub(in crate::model) fn of_classes(classes: &[String]) -> Option<Self> {
        classes.iter().find_map(|class| {
            let mut lines = include_str!("converter.txt").lines();
            let row =
                lines.find_map(|line| line.strip_prefix(class.as_str())?.strip_prefix(' '))?;
            let name = row.trim_end_matches(" mtp");
            Some(Self { converter_keeps_mtp: name != row, ..Self::named(name) })
        })
    }

    /// Translates Ollama's own architecture names, as its `llama-ollama-compat.cpp` does.
    pub(super) fn of_header(stated: &str, header: &Header) -> Self {
        let has_tensor = |name: &str| header.tensors.iter().any(|tensor| tensor.name == name);
        let name = match stated {
            "gptoss" => "gpt-oss",
            "qwen25vl" => "qwen2vl",
            "olmo3" => "olmo2",
            "deepseekocr" => "deepseek2-ocr",
            "glmocr" => "glm4",
            "glm4moelite" => "deepseek2",
            "nemotron_h_omni" => "nemotron_h_moe",
            "gemma3" if has_tensor("dense.0.weight") => "gemma-embedding",
            _ => return Self::named(stated),
        };
        Self { ollama_name: Some(stated.to_owned()), ..Self::named(name) }
    }

    /// llama.cpp's name for it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn ollama_name(&self) -> Option<&str> {
        self.ollama_name.as_deref()
    }

    /// Whether the header describes latent attention as if every head were cached.
    pub(super) fn hides_latent_attention(&self) -> bool {
        self.ollama_name() == Some("glm4moelite")
    }

    /// From `load_arch_hparams` in `src/models/`. Any other architecture's window is ignored,
    /// Mistral's and Phi-3's among them.
    pub(in crate::model) fn windows(&self) -> Option<Windows> {
        let every =
            |period| Windows { period, full_first: false, chunk: None, caching_layers: None };
        Some(match self.name.as_str() {
            "gemma2" | "gpt-oss" => every(2),
            "afmoe" | "cohere2" | "exaone4" | "exaone-moe" | "olmo2" | "limite" | "mellum"
            | "muse-glimmer" => every(4),
            "ricursive" => every(5),
            "gemma3" | "gemma-embedding" | "gemma-embedding2" => every(6),
            "plamo3" => every(8),
            "gemma3n" => Windows { caching_layers: Some(20), ..every(5) },
            "llama4" => Windows { chunk: Some(8192), ..every(4) },
            "smallthinker" | "cohere2moe" | "laguna" => Windows { full_first: true, ..every(4) },
            "modern-bert" => Windows { full_first: true, ..every(3) },
            "gemma4" | "mimo2" | "step35" | "lfm2" | "beam" | "deepseek4" | "deepseek41"
            | "dflash" | "domynedge" | "dots3note" | "flint" | "gemma4-assistant"
            | "granite_swa" | "inkling2" | "inkling2_loop" | "kolibri1" | "lfm3"
            | "maion-coder" | "maple" | "muse-spark" | "spark2_5" => every(0),
            _ => return None,
        })
    }

    /// EXAONE 4 slides only in its 32B size, which llama.cpp knows by its layers.
    pub(crate) fn honours_windows(&self, layers: usize) -> bool {
        self.windows().is_some() && (self.name != "exaone4" || layers == 64)
    }

    /// Whether any window in the config makes layers slide, whichever layers the config names.
    pub(crate) fn imposes_windows(&self) -> bool {
        self.name == "laguna"
    }

    /// Whether its latent attention caches every head's key and value.
    pub(crate) fn expands_latent(&self) -> bool {
        matches!(self.name(), "minicpm3" | "plm")
    }

    pub(crate) fn fuses_mixer_gate(&self) -> bool {
        self.name == "qwen35"
    }

    /// Whether conversion writes the MTP layers. Older converters do not do so `for_all` that have them.
    pub(crate) fn keeps_prediction_layers(&self, for_all: bool) -> bool {
        let always = ["glm4", "glm4moe", "glm-dsa", "exaone-moe", "bailingmoe2", "mimo2"];
        always.contains(&self.name())
            || (for_all && (self.converter_keeps_mtp || self.name == "cohere2moe"))
    }

    /// Whether conversion splits a fused attention matrix into Q, K and V.
    pub(crate) fn splits_fused_qkv(&self) -> bool {
        matches!(self.name(), "baichuan" | "bailingmoe" | "internlm2" | "hrm_text")
    }

    /// Whether `create_memory` gives it a kind of cache that is not modelled: compressed or
    /// looped attention, an unusual recurrent state, or a speech model's.
    pub(crate) fn has_unmodelled_cache(&self) -> bool {
        const NAMES: &str = "bailingmoe3 clef deepseek4 deepseek41 dflash dots3note gemma4-assistant \
            glm5-next graniteswitch hrm_text hy_v4 inkling2 inkling2_loop kimi-k3 kimi-k31 kokoro \
            lfm3 metis16 minimax-01 minimax-m3 mistral-large4 moshi nanbeige pockettts qwen3tts \
            qwen4exp tiny-voca vllm-decision2 zaya1 zonos3";
        self.is_among(NAMES)
    }

    /// Whether speculative decoding keeps snapshots of its recurrent state
    /// (`llm_arch_supports_rs_rollback`).
    pub(crate) fn rolls_back_state(&self) -> bool {
        let families = [
            "qwen35", "qwen4", "clover", "nemotron_h", "lfm", "kimi-k3", "glm5", "bailingmoe3",
            "inkling2",
        ];
        families.iter().any(|start| self.name.starts_with(start))
    }

    /// Whether it is a draft that borrows the embedding of the model that it drafts for.
    pub(super) fn is_draft_head(&self) -> bool {
        matches!(self.name(), "eagle3" | "dflash")
    }

    /// Whether it writes a tied head, where the checkpoint stores one.
    pub(crate) fn keeps_tied_head(&self) -> bool {
        !["gemma", "deepseek2", "pangu", "hunyuan"].iter().any(|start| self.name.starts_with(start))
    }

    /// Whether its recurrent layers state the attention layers' heads too, and not none.
    pub(crate) fn states_heads_once(&self) -> bool {
        self.name.starts_with("qwen")
    }

    /// Falcon has exceptions of its own in the quantization recipes.
    pub(crate) fn is_falcon(&self) -> bool {
        self.name == "falcon"
    }

    /// Whether the model is labelled 70B, which earns its values more bits.
    pub(crate) fn is_70b(&self, layers: usize, groups_queries: bool) -> bool {
        match self.name.as_str() {
            "llama" => layers == 80 && groups_queries,
            "qwen2" | "olmo" | "deci" => layers == 80,
            _ => false,
        }
    }

    pub(in crate::model) fn is_encoder(&self) -> bool {
        self.name.contains("bert")
            || self.name.starts_with("gemma-embedding")
            || self.name.ends_with("encoder")
    }

    /// Whether it is in `LLM_ARCH_NAMES`: that of May 2026, or `with_late` additions.
    pub(crate) fn is_known(&self, with_late: bool) -> bool {
        self.is_among(include_str!("architectures_9222.txt"))
            || (with_late && self.is_among(include_str!("architectures_12651.txt")))
    }

    /// Whether it runs under `--split-mode tensor`.
    pub(crate) fn splits_tensors(&self) -> bool {
        !self.is_among(include_str!("no_tensor_split.txt"))
    }

    fn is_among(&self, names: &str) -> bool {
        names.split_whitespace().any(|name| name == self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_architecture_that_the_converter_writes_is_one_that_llama_cpp_loads() {
        for line in include_str!("converter.txt").lines() {
            let class = line.split(' ').next().unwrap().to_owned();
            let architecture = GgufArchitecture::of_classes(&[class]).unwrap();
            assert!(architecture.is_known(true), "{line}");
        }
    }
}
