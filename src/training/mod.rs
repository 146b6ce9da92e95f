//! Fine-tuning under transformers and PEFT: a step's peak memory, and what makes it fit.
//!
//! `choices` turns the options into `settings`, and `step` sizes a step with them. `fit` judges
//! the step on a rig, `remedy` finds options that make it fit, and `estimate` gathers the answer.

mod activations;
mod answer;
mod choices;
mod code;
mod estimate;
mod fit;

pub(crate) mod options;
mod recurrent;
mod remedy;
mod settings;
mod sharding;
mod step;
mod trainable;

pub(crate) use self::answer::{TrainEstimate, TrainFit, TrainSetup, Training};
pub(crate) use self::choices::Choices;
pub(crate) use self::estimate::estimate;
pub(crate) use self::settings::{Method, Optimizer, Precision, Trainer};
pub(crate) use self::step::TrainStep;
