//! The real binary, run as a user runs it, against a Hub inside this process.

#[path = "../support/mod.rs"]
mod support;
mod user;

mod accuracy;
mod advice;
mod cache;
mod cards;
mod catalog;
mod checkpoints;
mod faults;
mod formats;
mod gguf;
mod hub;
mod presets;
mod properties;
mod refusals;
mod rules;
mod snapshots;
mod training;

const LLAMA_8B: &str = "meta-llama/Llama-3.1-8B";
const LLAMA_70B: &str = "meta-llama/Llama-3.1-70B";
/// As on the model's Hub page.
const LLAMA_8B_PARAMETERS: u64 = 8_030_261_248;
const GIB: u64 = 1 << 30;
