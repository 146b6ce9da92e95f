//! What vLLM and SGLang share: parallelism, drafts, pasted commands and plans.

mod commands;
mod drafts;
mod engines_say;
mod parallelism;
mod plans;
