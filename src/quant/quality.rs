//! What a quantization costs in quality, from published measurements.
//!
//! The divergences are the medians over 13 models of 0.8B to 122B parameters, measured by
//! Thireus, the GGUF Tool Suite and its contributors (github.com/Thireus/GGUF-Tool-Suite, August
//! 2026). One type varies 7 to 21 times between models, so they give an order and no more.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Quant, WeightFormat};
use crate::model::{Model, Packing};

/// The line of credit that the measurements' licence asks for wherever they are shown.
pub(crate) const CREDIT: &str = "Quality is typical, from KL divergences measured by Thireus, the GGUF Tool Suite and its contributors.";

/// The median KL divergence from the 16-bit model, by the start of a GGUF quantization's name.
const DIVERGENCES: [(&str, f64); 12] = [
    ("Q8_0", 0.0014),
    ("Q6_K", 0.0038),
    ("Q5_K", 0.012),
    ("Q4_K", 0.025),
    ("IQ4_XS", 0.026),
    ("Q4_0", 0.037),
    ("IQ3_S", 0.075),
    ("Q3_K", 0.087),
    ("IQ3_XXS", 0.13),
    ("Q2_K", 0.27),
    ("IQ2_XXS", 0.64),
    ("IQ1_M", 1.1),
];

/// How much of the model's quality a quantization typically keeps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Quality {
    /// In a word.
    pub level: QualityLevel,
    /// The median published KL divergence from the 16-bit model, where 0 is identical.
    pub kld: Option<f64>,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[derive(Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum QualityLevel {
    /// The weights as the model's makers released them.
    Full,
    /// 6 to 8 bits: hard to tell from the original.
    Excellent,
    /// 4 to 5 bits: a small loss, and what most people run.
    Good,
    /// 3 bits: a loss that can be noticed.
    Fair,
    /// 2 bits or fewer: a large loss.
    Poor,
}

impl QualityLevel {
    /// The level of the measured types whose weights have this many bits, not counting scales.
    pub(crate) fn of_width(bits: u32) -> Self {
        match bits {
            16.. => Self::Full,
            6.. => Self::Excellent,
            4.. => Self::Good,
            3 => Self::Fair,
            _ => Self::Poor,
        }
    }
}

impl Quality {
    /// Whether it rests on the measurements, so that [`CREDIT`] must be shown with it.
    pub(crate) fn needs_credit(self) -> bool {
        self.kld.is_some()
    }

    /// `None` where no measurement covers the format.
    pub(crate) fn of(model: &Model, quant: &Quant) -> Option<Self> {
        let name = quant.to_string().to_uppercase();
        let name = name.trim_start_matches("UD-");
        let bits = width(model, quant)?;
        // A model that was released in MXFP4 loses nothing by staying in it.
        let level = match model.packing {
            Some(Packing::Mxfp4) if quant.is_mxfp4() || *quant == Quant::NATIVE => {
                QualityLevel::Full
            }
            _ => QualityLevel::of_width(bits),
        };
        let measured = DIVERGENCES.iter().find(|(start, _)| name.starts_with(start));
        Some(Self { level, kld: measured.map(|&(_, divergence)| divergence) })
    }
}

/// The bits of a quantization's weights, not counting their scales.
pub(crate) fn width(model: &Model, quant: &Quant) -> Option<u32> {
    Some(match quant {
        Quant::Recipe(_) | Quant::File(..) => {
            gguf_width(quant.to_string().to_uppercase().trim_start_matches("UD-"))?
        }
        Quant::Format(WeightFormat::Native) => packed_width(model)?,
        Quant::Format(WeightFormat::Fp32) => 32,
        Quant::Format(WeightFormat::Fp16 | WeightFormat::Bf16) => 16,
        Quant::Format(WeightFormat::Fp8 | WeightFormat::Int8) => 8,
        Quant::Format(_) => 4,
        Quant::Named(_, width) => width.get() as u32,
        Quant::Bits(_) => return None,
    })
}

/// GGUF's first formats, which lose more than a K-quant of their width.
pub(crate) fn is_legacy(quant: &Quant) -> bool {
    ["Q4_0", "Q4_1", "Q5_0", "Q5_1"]
        .iter()
        .any(|it| quant.to_string().to_uppercase().starts_with(it))
}

/// The number in a name such as `Q4_K_M`, `IQ3_XS` or `BF16`.
fn gguf_width(name: &str) -> Option<u32> {
    let prefixes = ["IQ", "TQ", "Q", "MXFP", "NVFP", "BF", "F"];
    let rest = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The bits of a stored checkpoint's quantized matrices, rounded down to leave their scales out.
fn packed_width(model: &Model) -> Option<u32> {
    match model.packing {
        None => return Some(16),
        Some(Packing::Unknown | Packing::Exl2 | Packing::Exl3) => return None,
        Some(_) => {}
    }
    let matrices = model.loaded().filter(|tensor| tensor.layer().is_some() && tensor.is_linear());
    let largest = matrices.max_by_key(|tensor| tensor.elements())?;
    Some((8.0 * largest.stored.as_f64() / largest.elements().max(1) as f64) as u32)
}
