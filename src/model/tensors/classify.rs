//! Gives every stored tensor its place, role and orientation.

use std::collections::{BTreeMap, BTreeSet};

use super::naming;
use super::packing::Unpacked;
use super::tensor::{Part, Place, Role, Tensor};
use crate::model::config::dims::{Dims, Kind};

/// What the config says of the model that the tensors belong to.
pub(in crate::model) struct Skeleton<'a> {
    pub kind: Kind,
    pub dims: &'a Dims,
    pub layers: usize,
    pub tied: bool,
}

/// By a tensor's rank and its name within a layer, which all layers repeat.
type Roles<'a> = BTreeMap<(usize, &'a str), (Part, Role)>;

pub(in crate::model) fn classify(stored: &[Unpacked], skeleton: &Skeleton) -> Vec<Tensor> {
    let stack = decoder_stack(stored, skeleton.kind);
    let stored = stored.iter().filter(|tensor| !tensor.shape.contains(&0));
    let roles = &mut Roles::new();
    let mut tensors: Vec<_> = stored.map(|tensor| placed(tensor, stack, skeleton, roles)).collect();
    mark_recurrent_modules(&mut tensors);
    if skeleton.tied {
        unload_copies_of_the_embedding(&mut tensors);
    }
    tensors
}

/// The path of the decoder's layers: the largest numbered list of modules outside towers.
fn decoder_stack<'a>(stored: &[Unpacked<'a>], kind: Kind) -> Option<&'a str> {
    if kind == Kind::Other {
        return None;
    }
    let mut sizes: BTreeMap<&str, u64> = BTreeMap::new();
    for tensor in stored {
        if let Some((stack, ..)) = naming::split_at_layer(tensor.name) {
            let size = sizes.entry(stack).or_default();
            *size = size.saturating_add(tensor.stored.get());
        }
    }
    let rank = |(stack, size): &(&str, u64)| {
        let is_auxiliary = naming::is_in_tower(stack) || naming::is_in_prediction_module(stack);
        (!is_auxiliary, stack.contains("decoder"), *size)
    };
    sizes.into_iter().max_by_key(rank).map(|(stack, _)| stack)
}

fn placed<'a>(
    stored: &Unpacked<'a>,
    stack: Option<&str>,
    skeleton: &Skeleton,
    roles: &mut Roles<'a>,
) -> Tensor {
    let rank = if stored.flattened { 2 } else { stored.shape.len() };
    let split = naming::split_at_layer(stored.name);
    let mut in_layer =
        |name| *roles.entry((rank, name)).or_insert_with(|| naming::role_in_layer(name, rank));
    let (name, place, (part, role)) = match split {
        _ if naming::is_in_prediction_module(stored.name) => {
            (stored.name, Place::Prediction, in_layer(split.map_or(stored.name, |(.., rest)| rest)))
        }
        Some((own, index, rest)) if Some(own) == stack => {
            let place =
                if index < skeleton.layers { Place::Layer(index) } else { Place::Prediction };
            (rest, place, in_layer(rest))
        }
        _ => {
            let in_encoder =
                skeleton.kind == Kind::EncoderDecoder && stored.name.contains("encoder.");
            let in_tower = stack.is_none() || in_encoder || naming::is_in_tower(stored.name);
            let role = match naming::role_outside(stored.name, &stored.shape, skeleton.dims.vocab) {
                _ if stored.flattened => Role::Matrix,
                Role::Embedding | Role::Head if in_tower && !in_encoder => Role::Lookup,
                role => role,
            };
            let place = match role {
                Role::Embedding => Place::Input,
                _ if in_tower => Place::Tower,
                Role::Lookup | Role::Positions => Place::Input,
                _ => Place::Output,
            };
            (stored.name, place, (Part::Other, role))
        }
    };
    let (matrices, rows, cols) = match stored.shape[..] {
        [stacked, hidden] if part == Part::Experts && stacks_experts(stored, skeleton.dims) => {
            let (experts, width) = (skeleton.dims.experts, stacked / skeleton.dims.experts);
            if role == Role::Down { (experts, hidden, width) } else { (experts, width, hidden) }
        }
        _ => oriented(stored, role, skeleton.dims.hidden),
    };
    Tensor {
        name: name.to_owned(),
        place: if naming::is_buffer(stored.name, rank) { Place::Unloaded } else { place },
        part,
        role,
        rows,
        cols,
        count: matrices.saturating_mul(stored.entry.copies),
        dtype: stored
            .packing
            .map_or_else(|| stored.entry.dtype.clone(), |packing| packing.to_string()),
        stored: stored.stored,
    }
}

/// Whether one matrix holds the rows of all experts, one expert after another, as in DBRX.
fn stacks_experts(stored: &Unpacked, dims: &Dims) -> bool {
    let [rows, cols] = stored.shape[..] else { return false };
    let after_experts = stored.name.rsplit("experts.").next().unwrap_or_default();
    let names_one_expert = after_experts.contains('*')
        || after_experts.split(['.', '_']).any(|step| step.parse::<u32>().is_ok());
    !names_one_expert
        && !stored.name.ends_with("bias")
        && dims.experts > 1
        && cols == dims.hidden
        && rows > dims.experts
        && rows.is_multiple_of(dims.experts)
}

/// The number of matrices, and their output and input widths.
fn oriented(stored: &Unpacked, role: Role, hidden: u64) -> (u64, u64, u64) {
    let product =
        |sides: &[u64]| sides.iter().fold(1u64, |product, &side| product.saturating_mul(side));
    let writes_hidden = matches!(role, Role::Down | Role::AttentionOut);
    use Role::{FusedGateUp, FusedQkv, Gate, Key, Query, Up, Value};
    let reads_hidden = matches!(role, Query | Key | Value | FusedQkv | Gate | Up | FusedGateUp);
    let (count, rows, cols) = match (&stored.shape[..], role) {
        (&[elements], _) if stored.flattened && hidden > 0 && elements.is_multiple_of(hidden) => {
            (1, elements / hidden, hidden)
        }
        ([channels, inputs @ .., kernel], Role::Convolution) => {
            (product(inputs), *channels, *kernel)
        }
        (shape, Role::Vector | Role::Bias) | (shape @ ([] | [_]), _) => (1, product(shape), 1),
        ([outer @ .., rows, cols], _) => (product(outer), *rows, *cols),
    };
    // GPT-2's matrices and some fused experts are stored input first.
    let transposed = (reads_hidden && rows == hidden) || (writes_hidden && cols == hidden);
    if transposed && (writes_hidden || count > 1 || cols > rows) {
        (count, cols, rows)
    } else {
        (count, rows, cols)
    }
}

/// A module with decay rates is recurrent, even if its projections are named like attention's.
fn mark_recurrent_modules(tensors: &mut [Tensor]) {
    let module = |tensor: &Tensor| {
        (tensor.place, tensor.name.split('.').next().unwrap_or_default().to_owned())
    };
    let marks_recurrence =
        |tensor: &&Tensor| tensor.role == Role::Decay || tensor.name.starts_with("conv.");
    let recurrent: BTreeSet<_> = tensors.iter().filter(marks_recurrence).map(module).collect();
    if recurrent.is_empty() {
        return;
    }
    for tensor in tensors.iter_mut().filter(|tensor| recurrent.contains(&module(tensor))) {
        tensor.part = Part::Recurrent;
    }
}

fn unload_copies_of_the_embedding(tensors: &mut [Tensor]) {
    let is_embedding =
        |tensor: &Tensor| tensor.role == Role::Embedding && tensor.place == Place::Input;
    let Some(first) = tensors.iter().position(is_embedding) else { return };
    let original = (tensors[first].rows, tensors[first].cols, tensors[first].stored);
    for (index, tensor) in tensors.iter_mut().enumerate() {
        let is_alike = matches!(tensor.role, Role::Embedding | Role::Head)
            && (tensor.rows, tensor.cols, tensor.stored) == original;
        if index != first && is_alike {
            tensor.place = Place::Unloaded;
        }
    }
}
