//! The builds that are modelled, and every rule in which they differ.

use crate::model::GgufArchitecture;

#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct Build {
    pub number: &'static str,
    /// Whether its `LLM_ARCH_NAMES` has the architectures that came after May 2026.
    has_late_architectures: bool,
    /// Its converter writes the MTP layers of every class that registers them, and fuses a dense
    /// Qwen3.5's gate with its queries, keys and values.
    pub has_late_converter: bool,
    pub has_q2_0: bool,
    pub has_fp8_cache: bool,
    /// Sparse attention caches an indexer's key beside each token (`llama-kv-cache-dsa.cpp`).
    pub has_sparse_attention: bool,
    /// Logits are reserved for a whole micro-batch, and the graph reuses less of its buffer. The
    /// F16 copy of a quantized cache is then in a pool that no log shows.
    pub has_wide_compute_buffer: bool,
    /// An encoder's input must fit one micro-batch.
    pub encodes_whole_input: bool,
    pub reserves_projector_buffer: bool,
    /// What makes it read the file, and not map it.
    pub flags_for_no_mmap: &'static str,
    /// The architectures for which `llama_init_from_model` turns flash attention off.
    pub without_flash_attention: &'static [&'static str],
}

/// November 2026, and then May 2026.
pub(super) const BUILDS: [Build; 2] = [
    Build {
        number: "12651",
        has_late_architectures: true,
        has_late_converter: true,
        has_q2_0: true,
        has_fp8_cache: true,
        has_sparse_attention: true,
        has_wide_compute_buffer: false,
        encodes_whole_input: true,
        reserves_projector_buffer: true,
        flags_for_no_mmap: "--load-mode none",
        without_flash_attention: &["grok"],
    },
    Build {
        number: "9222",
        has_late_architectures: false,
        has_late_converter: false,
        has_q2_0: false,
        has_fp8_cache: false,
        has_sparse_attention: false,
        has_wide_compute_buffer: true,
        encodes_whole_input: false,
        reserves_projector_buffer: false,
        flags_for_no_mmap: "--no-mmap",
        without_flash_attention: &[],
    },
];

impl Default for Build {
    fn default() -> Self {
        BUILDS[0]
    }
}

impl Build {
    /// A build's number, with or without the `b` of its tag.
    pub(super) fn named(text: &str) -> Result<Self, String> {
        let found = BUILDS.into_iter().find(|it| it.number == text.trim().trim_start_matches('b'));
        let known = || BUILDS.map(|build| build.number).join(" and ");
        found.ok_or_else(|| format!("llama.cpp's modelled builds are {}", known()))
    }

    pub(super) fn loads(self, architecture: &GgufArchitecture) -> bool {
        architecture.is_known(self.has_late_architectures)
    }
}
