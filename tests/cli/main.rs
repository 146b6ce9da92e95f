//! The real binary, run as a user runs it, against a Hub inside this process.

mod score;
#[path = "../support/mod.rs"]
mod support;
mod user;

mod accuracy;
mod advice;
mod agreement;
mod answer;
mod cache;
mod cards;
mod catalog;
mod checkpoints;
mod choice;
mod deployments;
mod docs;
mod explain;
mod faults;
mod first_run;
mod formats;
mod gguf;
mod hardware;
mod hub;
mod llama_cpp;
mod machines;
mod mlx;
mod ollama;
mod presets;
mod promises;
mod properties;
mod recommend;
mod refusals;
mod reported;
mod repositories;
mod rules;
mod serve;
mod serving;
mod sglang;
mod snapshots;
mod speed;
mod training;
mod transformers;
mod vllm;

const LLAMA_8B: &str = "meta-llama/Llama-3.1-8B";
const LLAMA_70B: &str = "meta-llama/Llama-3.1-70B";
/// As on the model's Hub page.
const LLAMA_8B_PARAMETERS: u64 = 8_030_261_248;
const GIB: u64 = 1 << 30;
