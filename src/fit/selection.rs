//! Which engine sizes which quantization.

use strum::VariantArray;

use super::Query;
use crate::caveat::Caveats;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::{Kind, Model, Packing};
use crate::quant::Format::{
    self, Awq, Bf16, Fp8, Fp16, Fp32, Gptq, Int8, Mxfp4, Native, Nf4, Nvfp4,
};
use crate::quant::{BitsPerWeight, Quant, Recipe};
use crate::text;

/// The quantizations to size, by engine, in the order asked.
pub(super) fn tables(
    model: &Model,
    query: &Query,
    notes: &mut Caveats,
) -> Result<Vec<(Engine, Vec<Quant>)>> {
    let chosen = query.engine.or((!model.gguf_files.is_empty()).then_some(Engine::LlamaCpp));
    let usual = chosen.unwrap_or_else(|| usual_engine(model));
    if query.quants.is_empty() {
        return Ok(vec![(usual, ladder(model, usual))]);
    }
    let mut tables: Vec<(Engine, Vec<Quant>)> = Vec::new();
    for name in query.quants.iter().map(|name| name.trim()) {
        let engine = chosen.or_else(|| selected_by(name)).unwrap_or(usual);
        let quants = if name.eq_ignore_ascii_case("all") {
            all(model, engine)
        } else {
            vec![named(model, engine, name)?]
        };
        for quant in quants {
            if matches!(quant, Quant::Recipe(_)) && !model.gguf_files.is_empty() {
                notes.note(
                    "no-such-file",
                    format_args!(
                        "there is no {quant} file here; its size is what llama-quantize would make"
                    ),
                );
            }
            match tables.iter_mut().find(|(known, _)| *known == engine) {
                Some((_, listed)) if listed.contains(&quant) => {}
                Some((_, listed)) => listed.push(quant),
                None => tables.push((engine, vec![quant])),
            }
        }
    }
    Ok(tables)
}

fn usual_engine(model: &Model) -> Engine {
    match (model.kind, model.packing) {
        // vLLM cannot load it, and its users have cards that vLLM cannot run on.
        (_, Some(Packing::Mlx)) => Engine::Transformers,
        (Kind::TextGenerator, Some(_)) => Engine::Vllm,
        (Kind::TextGenerator, None) => Engine::LlamaCpp,
        _ => Engine::Transformers,
    }
}

fn selected_by(name: &str) -> Option<Engine> {
    match name.to_lowercase().as_str() {
        "fp8" | "awq" | "gptq" | "int4" | "nvfp4" => Some(Engine::Vllm),
        "fp32" | "float32" | "fp16" | "float16" | "bf16" | "bfloat16" | "int8" | "nf4" => {
            Some(Engine::Transformers)
        }
        _ => name.parse::<Recipe>().is_ok().then_some(Engine::LlamaCpp),
    }
}

/// The default rows, from the most bits to the fewest.
pub(super) fn ladder(model: &Model, engine: Engine) -> Vec<Quant> {
    let formats: &[_] = match engine {
        Engine::LlamaCpp if model.gguf_files.is_empty() => {
            return Recipe::LADDER.iter().copied().map(Quant::Recipe).collect();
        }
        Engine::LlamaCpp => return files(model),
        _ if model.packing.is_some() => &[Native],
        Engine::Vllm => &[Bf16, Fp8, Awq],
        Engine::Transformers => &[Fp32, Bf16, Int8, Nf4],
    };
    formats.iter().copied().map(Quant::Format).collect()
}

fn all(model: &Model, engine: Engine) -> Vec<Quant> {
    match engine {
        Engine::LlamaCpp if !model.gguf_files.is_empty() => files(model),
        Engine::LlamaCpp => Recipe::VARIANTS.iter().copied().map(Quant::Recipe).collect(),
        _ => formats(model, engine).map(Quant::Format).collect(),
    }
}

fn files(model: &Model) -> Vec<Quant> {
    let mut files: Vec<_> = model.gguf_files.iter().enumerate().collect();
    files.sort_by_key(|(_, file)| std::cmp::Reverse(file.tensor_bytes));
    files.into_iter().map(|(index, file)| Quant::File(index, file.quant.clone())).collect()
}

/// The formats that an engine can hold this model in.
fn formats(model: &Model, engine: Engine) -> impl Iterator<Item = Format> {
    let formats: &[_] = match engine {
        Engine::LlamaCpp => &[],
        Engine::Vllm => &[Native, Fp32, Bf16, Fp16, Fp8, Nvfp4, Mxfp4, Gptq, Awq],
        Engine::Transformers => &[Native, Fp32, Bf16, Fp16, Int8, Nf4],
    };
    formats.iter().copied().filter(|format| match format {
        Native => model.gguf_files.is_empty(),
        Mxfp4 => model.dims.experts > 0,
        _ => true,
    })
}

fn named(model: &Model, engine: Engine, name: &str) -> Result<Quant> {
    let file = |name: &str| {
        files(model).into_iter().find(|file| file.to_string().eq_ignore_ascii_case(name))
    };
    let format = match (name.to_lowercase().as_str(), engine) {
        ("int4", Engine::Vllm) => Some(Awq),
        ("int4", _) => Some(Nf4),
        _ => name.parse().ok(),
    };
    let found = match engine {
        Engine::LlamaCpp => file(name).or_else(|| {
            let recipe: Recipe = name.parse().ok()?;
            Some(file(recipe.into()).unwrap_or(Quant::Recipe(recipe)))
        }),
        _ => formats(model, engine).find(|&known| Some(known) == format).map(Quant::Format),
    };
    found
        .or_else(|| BitsPerWeight::parse(name).map(Quant::Bits))
        .ok_or_else(|| unknown(model, engine, name))
}

fn unknown(model: &Model, engine: Engine, name: &str) -> Error {
    let own: Vec<_> = all(model, engine).iter().map(Quant::to_string).collect();
    if selected_by(name).is_some() || name.parse::<Format>().is_ok() {
        let error = Error::usage(format_args!(
            "--quant {name}: {engine} has no such format for this model"
        ));
        return error
            .with_hint(format_args!("choose another --engine, or one of {}", own.join(", ")));
    }
    let others =
        Engine::VARIANTS.iter().flat_map(|&other| all(model, other)).map(|quant| quant.to_string());
    let names: Vec<_> = others.collect();
    let nearest = text::nearest(name, names.iter().map(|name| (name.as_str(), name.as_str())));
    Error::usage(format_args!("--quant {name}: no such quantization is known")).with_hint(
        format_args!("the nearest are {nearest}; `all` and a width such as 4.25bpw work too"),
    )
}
