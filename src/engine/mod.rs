//! The engines that run models. Each is whole in its own folder, behind the [`Backend`] trait.

mod backend;
mod cache_type;
mod choice;
pub(crate) mod flags;
mod llama_cpp;
mod mlx;
mod ollama;
pub(crate) mod options;
mod outcome;
mod pasted;
mod serving;
mod sglang;
pub(crate) mod transformers;
mod upload;
mod vllm;
mod weights;

pub(crate) use self::backend::{
    Audience, Backend, Capabilities, Profile, Quants, Runner, ServerFlags, Suitability, Workload,
};
pub(crate) use self::cache_type::CacheType;
pub(crate) use self::choice::ENGINE;
pub use self::ollama::OllamaStatus;
pub(crate) use self::ollama::is_in_library as is_in_ollamas_library;
pub(crate) use self::outcome::{Details, Note, Outcome, Reason};
pub(crate) use self::pasted::{Files, ParsedCommand, ShellCommand, Stated};
pub(crate) use self::serving::{GPUS_PER_NODE, Pool};

/// Makes [`Engine`] from the list below: a variant, its name in JSON, its name for people, any
/// other spellings, and its [`Backend`], in the folder that also declares its [`Capabilities`].
macro_rules! engines {
    ($($variant:ident($id:literal, $name:literal $(, $alias:literal)*) => $folder:ident::$backend:ident,)*) => {
        /// A program that runs models.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[strum(ascii_case_insensitive)]
        #[non_exhaustive]
        pub enum Engine {$(
            #[doc = $name]
            #[serde(rename = $id)]
            #[strum(to_string = $name $(, serialize = $alias)*)]
            $variant,
        )*}

        impl Engine {
            /// The name that `--engine` takes and that JSON has.
            pub(crate) fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            pub(crate) fn backend(self) -> &'static dyn Backend {
                match self { $(Self::$variant => &$folder::$backend,)* }
            }

            pub(crate) fn capabilities(self) -> &'static Capabilities {
                match self { $(Self::$variant => &$folder::CAPABILITIES,)* }
            }
        }
    };
}

// Where several engines suit a request equally, the first of them is taken.
engines! {
    LlamaCpp("llama.cpp", "llama.cpp", "llama-cpp", "llamacpp") => llama_cpp::LlamaCpp,
    Vllm("vllm", "vLLM") => vllm::BACKEND,
    Transformers("transformers", "transformers") => transformers::Transformers,
    Ollama("ollama", "Ollama") => ollama::Ollama,
    Mlx("mlx", "MLX", "mlx-lm", "mlx_lm") => mlx::Mlx,
    Sglang("sglang", "SGLang") => sglang::BACKEND,
}
