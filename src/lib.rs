//! Will this model fit my GPU? The figure that llama.cpp, Ollama, MLX, vLLM, SGLang or
//! transformers will print.
//!
//! A [`Loader`] reads a [`Model`] from its config and headers, never its weights. [`estimate`]
//! sizes it for a [`Query`], and gives the [`Report`] that the command prints as JSON. A
//! [`Request`] can do everything else that the command can, with every option.
//!
//! ```
//! use vram_fit::{Catalog, Loader, Query, Verdict};
//!
//! // Offline, a built-in preset stands in for the Hub.
//! let model = Loader::new().offline().load("meta-llama/Llama-3.1-70B")?;
//! let rig = Catalog::built_in().rig("rtx4090")?;
//! let report = vram_fit::estimate(&model, &Query::new().quant("Q4_K_M").context(8192).rig(rig))?;
//!
//! let estimate = &report.estimates[0];
//! assert_eq!(estimate.cache_bytes.get(), 2560 << 20);
//! assert_eq!(estimate.fits[0].verdict, Verdict::Offload);
//! assert_eq!(estimate.fits[0].cards_needed, Some(2));
//! # Ok::<(), vram_fit::Error>(())
//! ```

mod advice;
#[cfg(test)]
mod calibration;
mod caveat;
#[cfg(feature = "cli")]
mod cli;
mod deployment;
#[cfg(feature = "cli")]
mod doctor;
mod engine;
mod error;
mod explain;
mod format;
mod hardware;
#[cfg(any(test, fuzzing))]
pub mod harness;
mod limits;
mod load;
mod model;
mod model_card;
mod options;
mod placement;
mod planner;
mod quant;
mod query;
mod recommend;
mod report;
mod request;
mod rules;
mod serve;
mod shell;
mod source;
mod speed;
mod text;
mod training;
mod units;

pub use crate::caveat::{Bases, Basis, Severity};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::cli::{run as run_command_line, run_with as run_command_line_with};
pub use crate::engine::{Engine, OllamaStatus};
pub use crate::error::{Error, ErrorKind};
pub use crate::hardware::{Catalog, Rig};
pub use crate::load::Loader;
pub use crate::load::request::ModelRequest;
pub use crate::model::{Download, Model, Source, Summary};
pub use crate::options::OptionInfo;
pub use crate::placement::{Device, Verdict};
pub use crate::quant::quality::{Quality, QualityLevel};
pub use crate::query::Query;
pub use crate::report::json::{Estimate, Fit, Report};
pub use crate::report::words::Warning;
pub use crate::report::{Format, Unit};
pub use crate::request::{Answer, Command, OptionGroup, Request, estimate};
#[doc(hidden)]
pub use crate::serve::{Calculator, ModelReader};
pub use crate::source::{Http, HttpFailure, HttpRequest, HttpResponse, LocalFiles, SearchHit};
pub use crate::speed::Load;
pub use crate::units::{Bytes, Tokens};
