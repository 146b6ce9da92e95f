//! Sizes for a model whose headers cannot be read, from its config and its files' size.

use super::packing::{Packing, Scheme};
use super::tensor::{Part, Place, Role, Tensor};
use crate::caveat::Caveats;
use crate::format::json::Object;
use crate::units::Bytes;

/// Sizes may differ by this share because of norms and biases that the config does not show.
const TOLERANCE: f64 = 0.02;

/// Makes tensors that were built from a config agree with the packing and the files' size.
pub(in crate::model) fn reconcile(
    tensors: &mut [Tensor],
    scheme: Scheme,
    size: Option<Bytes>,
    caveats: &mut Caveats,
) {
    /// Scales and zero points, for the usual groups of 32 to 128 weights.
    const SCALE_BITS: f64 = 0.25;
    caveats.weights_modelled();
    let total =
        |tensors: &[Tensor]| tensors.iter().map(|tensor| tensor.stored).sum::<Bytes>().as_f64();
    let parameters: u64 = tensors.iter().map(Tensor::elements).sum();
    if let Some(packing) = scheme.packing() {
        let bits = scheme.bits() as f64 + if packing == Packing::Fp8 { 0.0 } else { SCALE_BITS };
        let packed = |tensor: &&mut Tensor| {
            tensor.layer().is_some()
                && tensor.is_linear()
                && (packing != Packing::Mxfp4 || tensor.part == Part::Experts)
        };
        for tensor in tensors.iter_mut().filter(packed) {
            tensor.stored = Bytes::rounded(tensor.elements() as f64 * bits / 8.0);
            tensor.dtype = packing.to_string();
        }
        if size.is_none() || packing == Packing::Unknown {
            caveats.weights_assumed(format!(
                "the tensors of a checkpoint in {packing} were taken from its config"
            ));
        }
    }
    let Some(size) = size else { return };
    let factor = size.as_f64() / total(tensors).max(1.0);
    tensors.iter_mut().for_each(|tensor| tensor.stored = tensor.stored.scaled(factor));
    let bytes_each = size.as_f64() / parameters.max(1) as f64;
    if scheme.packing().is_none()
        && !nearly_equal(bytes_each, 2.0)
        && !nearly_equal(bytes_each, 4.0)
    {
        caveats.weights_assumed(format!(
            "the files hold {bytes_each:.2} bytes for each parameter that the config implies"
        ));
    }
}

/// A model of which only the files' size is known.
pub(in crate::model) fn single_tensor(
    size: Bytes,
    config: &Object,
    caveats: &mut Caveats,
) -> Vec<Tensor> {
    let stated =
        config.get("dtype").or_else(|| config.get("torch_dtype")).and_then(|dtype| dtype.as_str());
    let (dtype, width) =
        if stated.is_some_and(|dtype| dtype.ends_with("16")) { ("F16", 2) } else { ("F32", 4) };
    caveats.weights_assumed(format!(
        "there are no headers to read, so the files are taken as all {dtype}"
    ));
    let (name, dtype, rows) = ("weights".to_owned(), dtype.to_owned(), size.get() / width);
    vec![Tensor {
        name,
        place: Place::Tower,
        part: Part::Other,
        role: Role::Vector,
        rows,
        cols: 1,
        count: 1,
        dtype,
        stored: size,
    }]
}

pub(in crate::model) fn nearly_equal(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() <= TOLERANCE
}

/// Resizes the matrices so that the model has `parameters`, keeping their input widths.
pub(in crate::model) fn scale_to_parameters(tensors: &mut [Tensor], from: u64, parameters: u64) {
    let factor = parameters as f64 / from.max(1) as f64;
    for tensor in tensors.iter_mut().filter(|tensor| tensor.cols > 1 && tensor.is_loaded()) {
        tensor.rows = (tensor.rows as f64 * factor).round().max(1.0) as u64;
        tensor.stored = tensor.stored.scaled(factor);
    }
}
