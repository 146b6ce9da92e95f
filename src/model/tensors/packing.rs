//! Quantized checkpoints: each packed weight with its true shape, and its scales folded in.

use std::collections::HashMap;

use serde_json::Value;

use crate::format::json::Object;
use crate::format::safetensors::Entry;
use crate::text::contains_any;
use crate::units::Bytes;

/// Words in the names of the tensors that accompany a packed weight.
const COMPANIONS: &[&str] = &[
    "scale", "zero", "g_idx", "biases", "weight_shape", "SCB", "weight_format", "absmax", "quant_",
    "amax",
];
const WEIGHT_SUFFIXES: &[&str] = &[".weight", ".qweight", ".weight_packed", "_blocks"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub(crate) enum Packing {
    #[strum(to_string = "AWQ")]
    Awq,
    #[strum(to_string = "GPTQ")]
    Gptq,
    #[strum(to_string = "compressed-tensors integers")]
    Integers,
    #[strum(to_string = "FP8")]
    Fp8,
    #[strum(to_string = "NVFP4")]
    Nvfp4,
    #[strum(to_string = "MXFP4")]
    Mxfp4,
    #[strum(to_string = "bitsandbytes")]
    Bitsandbytes,
    #[strum(to_string = "MLX")]
    Mlx,
    #[strum(to_string = "EXL2")]
    Exl2,
    #[strum(to_string = "EXL3")]
    Exl3,
    #[strum(to_string = "an unknown packing")]
    Unknown,
}

impl Packing {
    /// The program that loads this format, if it is none of the modelled engines.
    pub(in crate::model) fn only_loader(self) -> Option<&'static str> {
        match self {
            Self::Exl2 => Some("ExLlamaV2 (as in TabbyAPI)"),
            Self::Exl3 => Some("ExLlamaV3 (as in TabbyAPI)"),
            _ => None,
        }
    }

    /// Whether the stored shapes are not decoded, so that the config must give the true ones.
    pub(in crate::model) fn hides_shapes(self) -> bool {
        matches!(self, Self::Exl2 | Self::Exl3 | Self::Unknown)
    }
}

/// A stored tensor as the model sees it.
pub(in crate::model) struct Unpacked<'a> {
    /// Without `.weight` or its packed forms.
    pub name: &'a str,
    pub entry: &'a Entry,
    pub shape: Vec<u64>,
    pub stored: Bytes,
    pub packing: Option<Packing>,
    /// bitsandbytes stores a matrix as one column.
    pub flattened: bool,
}

/// What `quantization_config` adds to the shapes.
#[derive(Clone, Copy)]
pub(in crate::model) struct Scheme<'a>(&'a Value);

impl<'a> Scheme<'a> {
    pub(in crate::model) fn of(config: &'a Object) -> Self {
        let nested = || config.get("text_config")?.get("quantization_config");
        let found = ["quantization", "quantization_config", "compression_config"]
            .iter()
            .find_map(|key| config.get(*key));
        Self(found.or_else(nested).unwrap_or(&Value::Null))
    }

    fn group_weights(self) -> &'a Value {
        let groups = self.0["config_groups"].as_object();
        groups
            .and_then(|groups| groups.values().next())
            .map_or(&Value::Null, |group| &group["weights"])
    }

    pub(in crate::model) fn bits(self) -> u64 {
        let stated = [&self.0["bits"], &self.0["w_bit"], &self.group_weights()["num_bits"]];
        let is_byte = self.packing() == Some(Packing::Fp8) || self.0["load_in_8bit"] == true;
        let stated =
            stated.into_iter().find_map(Value::as_u64).filter(|bits| (1..=16).contains(bits));
        stated.unwrap_or(if is_byte { 8 } else { 4 })
    }

    /// MLX may give a module a group size of its own.
    fn group_size(self, module: &str) -> Option<u64> {
        self.0[module]["group_size"].as_u64().or_else(|| self.0["group_size"].as_u64())
    }

    /// The packing that the config names.
    pub(in crate::model) fn packing(self) -> Option<Packing> {
        self.0.as_object()?;
        let names = [&self.0["quant_algo"], &self.0["quant_method"]];
        let method = names.into_iter().find_map(Value::as_str).unwrap_or("mlx").to_lowercase();
        let weights = self.group_weights();
        Some(match method.as_str() {
            "awq" => Packing::Awq,
            "gptq" | "auto-round" => Packing::Gptq,
            "fp8" | "fbgemm_fp8" => Packing::Fp8,
            "nvfp4" => Packing::Nvfp4,
            "mxfp4" => Packing::Mxfp4,
            "bitsandbytes" => Packing::Bitsandbytes,
            "mlx" => Packing::Mlx,
            "exl2" => Packing::Exl2,
            "exl3" => Packing::Exl3,
            "compressed-tensors" if weights["type"] != "float" => Packing::Integers,
            "compressed-tensors" if weights["num_bits"] == 4 => Packing::Nvfp4,
            "compressed-tensors" => Packing::Fp8,
            _ => Packing::Unknown,
        })
    }
}

pub(in crate::model) fn unpack<'a>(entries: &'a [Entry], scheme: Scheme) -> Vec<Unpacked<'a>> {
    let is_companion =
        |entry: &Entry| contains_any(entry.name.rsplit('.').next().unwrap_or_default(), COMPANIONS);
    let packed = entries.iter().filter(|entry| is_packed_dtype(entry) && !is_companion(entry));
    let mut companions: HashMap<&str, Vec<&Entry>> =
        packed.map(|entry| (module_of(entry), Vec::new())).collect();

    let mut weights = Vec::new();
    for entry in entries {
        let owner = entry.name.rmatch_indices(['.', '_']).map(|(at, _)| entry.name.split_at(at));
        let owner = owner.take(6).find(|(module, rest)| {
            companions.contains_key(module) && contains_any(rest, COMPANIONS)
        });
        match owner.and_then(|(module, _)| companions.get_mut(module)) {
            Some(list) => list.push(entry),
            None => weights.push(entry),
        }
    }
    let unpacked = weights.into_iter().map(|entry| {
        let name = module_of(entry);
        // Experts in several shards may be listed twice, but their scales count once.
        let with = if is_packed_dtype(entry) { companions.get_mut(name) } else { None };
        let scales = with.iter().flat_map(|with| with.iter());
        let stored: Bytes = scales.map(|it| it.bytes / it.copies * entry.copies).sum();
        let (packing, shape) = match with {
            Some(with) => unpacked_shape(entry, with, scheme),
            None => (None, entry.shape.clone()),
        };
        let flattened = packing == Some(Packing::Bitsandbytes) && shape.len() == 1;
        Unpacked { name, entry, shape, stored: entry.bytes + stored, packing, flattened }
    });
    unpacked.collect()
}

/// The packing that holds most of the packed bytes.
pub(in crate::model) fn dominant(tensors: &[Unpacked]) -> Option<Packing> {
    let mut bytes: Vec<(Packing, Bytes)> = Vec::new();
    for (packing, stored) in
        tensors.iter().filter_map(|tensor| Some((tensor.packing?, tensor.stored)))
    {
        match bytes.iter_mut().find(|(known, _)| *known == packing) {
            Some((_, sum)) => *sum += stored,
            None => bytes.push((packing, stored)),
        }
    }
    let all: Bytes = tensors.iter().map(|tensor| tensor.stored).sum();
    // A few integer tables do not make a checkpoint a quantized one.
    let (packing, sum) = bytes.into_iter().max_by_key(|(_, sum)| *sum)?;
    (sum > all / 20).then_some(packing)
}

fn is_packed_dtype(entry: &Entry) -> bool {
    let narrow = ["U8", "I8", "I16", "U16", "I32", "U32", "F4"].contains(&entry.dtype.as_str());
    let is_mask = entry.shape.starts_with(&[1, 1]);
    (narrow || entry.dtype.starts_with("F8_")) && entry.shape.len() >= 2 && !is_mask
}

fn module_of(entry: &Entry) -> &str {
    WEIGHT_SUFFIXES.iter().find_map(|suffix| entry.name.strip_suffix(suffix)).unwrap_or(&entry.name)
}

fn unpacked_shape(
    weight: &Entry,
    companions: &[&Entry],
    scheme: Scheme,
) -> (Option<Packing>, Vec<u64>) {
    let companion = |suffix: &str| companions.iter().find(|entry| entry.name.ends_with(suffix));
    let scales = ["scales", "weight_scale", "scale"].into_iter().find_map(companion);
    let [outer @ .., rows, last] = &weight.shape[..] else { return (None, weight.shape.clone()) };
    let with_cols = |cols: u64| [outer, &[*rows, cols]].concat();
    let in_words = |words: u64| words * 32 / scheme.bits();

    let (packing, shape) = match weight.dtype.as_str() {
        // Early EXL2 uploads have no `quantization_config`, so the names must tell.
        "I32" if weight.name.ends_with(".q_weight") => (Packing::Exl2, weight.shape.clone()),
        "I16" if weight.name.ends_with(".trellis") => (Packing::Exl3, weight.shape.clone()),
        _ if companion("absmax").is_some() => {
            (Packing::Bitsandbytes, vec![weight.bytes.get() / weight.copies * 2])
        }
        "I8" if companion("SCB").is_some() => (Packing::Bitsandbytes, weight.shape.clone()),
        // GPTQ packs along the input, AWQ along the output. Both store the input first.
        "I32" if weight.name.ends_with(".qweight") => match scales
            .and_then(|scales| scales.shape.last())
        {
            Some(out) if out == last => (
                Packing::Gptq,
                vec![*out, companion("g_idx").map_or(in_words(*rows), |order| order.elements())],
            ),
            Some(out) if *out == in_words(*last) => (Packing::Awq, vec![*out, *rows]),
            _ => (Packing::Awq, with_cols(in_words(*last))),
        },
        "I32" if weight.name.ends_with(".weight_packed") => {
            (Packing::Integers, with_cols(in_words(*last)))
        }
        "U32" if scales.is_some() => {
            let groups = scales.and_then(|scales| scales.shape.last());
            let cols = groups
                .zip(scheme.group_size(module_of(weight)))
                .map(|(n, size)| n.saturating_mul(size));
            (Packing::Mlx, with_cols(cols.unwrap_or(in_words(*last))))
        }
        "U8" if weight.name.ends_with("_blocks") => {
            (Packing::Mxfp4, [outer, &[rows.saturating_mul(*last) * 2]].concat())
        }
        "U8" | "I8" => match scales.map(|scales| scales.dtype.as_str()) {
            Some("F8_E4M3") => (Packing::Nvfp4, with_cols(last * 2)),
            Some("F8_E8M0" | "U8") => (Packing::Mxfp4, with_cols(last * 2)),
            Some(_) if weight.dtype == "I8" => (Packing::Integers, weight.shape.clone()),
            _ => (Packing::Unknown, weight.shape.clone()),
        },
        "F4" => (Packing::Nvfp4, weight.shape.clone()),
        float if float.starts_with("F8_") => (Packing::Fp8, weight.shape.clone()),
        _ => (Packing::Unknown, weight.shape.clone()),
    };
    (Some(packing), shape)
}
