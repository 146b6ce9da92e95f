//! Reads a `llama-server` or `llama-cli` command into this program's options.

mod flags;
mod models;
mod reader;

use self::reader::ArgumentReader;
use super::settings::{self, DEFAULT_LOGICAL_BATCH, DEFAULT_UBATCH, MAX_SEQUENCES};
use crate::engine::arguments::{ParsedCommand, ShellCommand};
use crate::engine::options::KV_TYPE;
use crate::error::Result;
use crate::limits;
use crate::options::workload::{BATCH, CONTEXT};

/// `LLAMA_MAX_LAYERS`.
const MAX_LAYERS: i64 = 512;

#[derive(Clone, Copy, PartialEq)]
enum Program {
    Server,
    /// `llama-cli` and its kin, which run one sequence unless told otherwise.
    Cli,
}

pub(super) fn parse(command: &ShellCommand) -> Option<Result<ParsedCommand>> {
    let (program, words) = program(command)?;
    let is_informational = |word: &String| flags::INFORMATIONAL.split(' ').any(|flag| flag == word);
    if words.iter().any(is_informational) {
        return None;
    }
    let mut reader = ArgumentReader::new(command, words);
    let read = models::read(&mut reader)
        .and_then(|()| read_context(&mut reader, program))
        .and_then(|()| read_attention(&mut reader))
        .and_then(|()| read_gpus(&mut reader))
        .and_then(|()| read_offload(&mut reader));
    let mut number = |flag| reader.value(flag)?.parse::<f64>().ok();
    let scales = [number(flags::ROPE_SCALE), number(flags::ROPE_FREQ_SCALE).map(f64::recip)];
    let context_factor = scales.into_iter().flatten().next();
    Some(read.map(|()| ParsedCommand { context_factor, ..reader.finish() }))
}

/// Which program the command starts, and the words that it gets.
fn program(command: &ShellCommand) -> Option<(Program, &[String])> {
    let (name, words) = (command.program.as_str(), &command.arguments[..]);
    let image_tag =
        name.split_once("llama.cpp:").map(|(_, tag)| tag.split('-').next().unwrap_or(tag));
    let first = words.first().map_or("", String::as_str);
    Some(match (image_tag.unwrap_or(name), first) {
        // `server` and `main` are the programs' names from before mid-2024.
        ("llama-server" | "server", _) => (Program::Server, words),
        ("llama-cli" | "llama-completion" | "llama-mtmd-cli" | "main" | "light", _) => {
            (Program::Cli, words)
        }
        ("llama", "serve" | "server") | ("full", "--server" | "-s") => {
            (Program::Server, &words[1..])
        }
        ("llama", "cli") | ("full", "--run" | "-r" | "--run-legacy" | "-l") => {
            (Program::Cli, &words[1..])
        }
        _ => return None,
    })
}

/// `-c` is the total over all sequences, and `--context` the length of one.
fn read_context(reader: &mut ArgumentReader, program: Program) -> Result<()> {
    let is_unified = reader.switch(flags::KV_UNIFIED) == Some(true);
    let sequences = match reader.number(flags::PARALLEL)? {
        Some(count) if count > 0 => Some(count.unsigned_abs()),
        Some(0) => {
            reader.refuse("-np is 0, and llama.cpp needs at least one sequence");
            Some(1)
        }
        _ if program == Program::Cli => Some(1),
        // The server then has its default of four sequences on one cache.
        _ => None,
    };
    if let Some(count) = sequences {
        if count > MAX_SEQUENCES {
            reader.refuse(format_args!(
                "-np is {count}, and llama.cpp runs at most {MAX_SEQUENCES} sequences"
            ));
        }
        reader.set(&BATCH, count.min(limits::BATCH))?;
        if is_unified && count > 1 {
            reader.set(&settings::KV_UNIFIED, true)?;
        }
    }
    let fits = match reader.value(flags::FIT) {
        Some(value) if !value.is_empty() => {
            reader.parsed(flags::FIT, settings::on_or_off(&value))?
        }
        _ => true,
    };
    let per_slot = reader.number(flags::CONTEXT_PER_SLOT)?.filter(|&tokens| tokens > 0);
    let slots = sequences.unwrap_or(settings::DEFAULT_SERVER_SLOTS);
    let by_slots =
        per_slot.map(|tokens| tokens.saturating_mul(slots.min(MAX_SEQUENCES).cast_signed()));
    match reader.number(flags::CONTEXT)?.or(by_slots) {
        Some(total) if total > 0 => {
            reader.set(&CONTEXT, total.unsigned_abs().div_ceil(sequences.unwrap_or(1)))?;
        }
        None if fits => {}
        // The trained length, which `--fit` may not shorten.
        _ => reader.set(&settings::FIT_CTX, limits::CONTEXT)?,
    }
    if let Some(least) = reader.number(flags::FIT_CTX)?
        && !reader.has(&settings::FIT_CTX)
    {
        reader.set(&settings::FIT_CTX, least.max(1))?;
    }
    if let Some(targets) = reader.value(flags::FIT_TARGET) {
        // There may be one for each GPU. The first is taken for all.
        reader.set(&settings::FIT_TARGET, targets.split([',', '/']).next().unwrap_or_default())?;
    }
    if !fits {
        reader.set(&settings::GPU_LAYERS, "all")?;
    }
    Ok(())
}

fn read_attention(reader: &mut ArgumentReader) -> Result<()> {
    let positive = |number: Option<i64>| number.filter(|&it| it > 0).map(i64::unsigned_abs);
    let batch = positive(reader.number(flags::BATCH)?).unwrap_or(DEFAULT_LOGICAL_BATCH);
    let ubatch = reader.number(flags::UBATCH)?;
    let ubatch = if ubatch.is_some() { positive(ubatch).unwrap_or(batch) } else { DEFAULT_UBATCH };
    reader.set(&settings::UBATCH, ubatch.min(batch))?;
    if reader.switch(flags::SWA_FULL) == Some(true) {
        reader.set(&settings::SWA_FULL, true)?;
    }

    let mut cache_type = |flag| {
        let name = reader.value(flag).unwrap_or_else(|| "f16".into());
        reader.parsed(flag, settings::cache_type(&name))
    };
    let (keys, values) = (cache_type(flags::CACHE_TYPE_K)?, cache_type(flags::CACHE_TYPE_V)?);
    if keys == values && settings::CACHE_TYPES.contains(&keys) {
        reader.set(&KV_TYPE, keys)?;
    } else {
        reader.set(&settings::CACHE_TYPE_K, keys)?;
        reader.set(&settings::CACHE_TYPE_V, values)?;
    }
    match reader.value(flags::FLASH_ATTN).as_deref() {
        None => {}
        Some("") => reader.note_removed("-fa without a value", "write -fa on"),
        Some(value) if reader.parsed(flags::FLASH_ATTN, settings::on_or_off(value))? => {}
        Some(_) if values.is_quantized() => {
            reader.refuse(format_args!("-ctv {values} needs flash attention, and -fa is off"));
        }
        Some(_) => reader.set(&settings::FLASH_ATTN, "off")?,
    }
    Ok(())
}

/// Which GPUs are used, and how the layers are split over them.
fn read_gpus(reader: &mut ArgumentReader) -> Result<()> {
    let main_gpu = reader.number(flags::MAIN_GPU)?.unwrap_or(0);
    let mut devices = reader.value(flags::DEVICE);
    let mut shares = reader.value(flags::TENSOR_SPLIT).map(|shares| shares.replace('/', ","));
    if devices.as_ref().is_some_and(|names| names.contains("RPC")) {
        reader.note_unmodelled("--device RPC", "the layers are split over this rig's GPUs");
        (devices, shares) = (None, None);
    }
    match reader.value(flags::SPLIT_MODE).as_deref() {
        None | Some("layer") => {}
        Some("none") => {
            // `-mg` counts among the devices that `-dev` leaves, and a negative one leaves none.
            let listed =
                devices.as_ref().and_then(|all| all.split(',').nth(main_gpu.try_into().ok()?));
            let by_number = if main_gpu < 0 { "none".into() } else { main_gpu.to_string() };
            (devices, shares) = (Some(listed.map_or(by_number, str::to_owned)), None);
        }
        Some(mode @ ("row" | "tensor")) => {
            reader.note_unmodelled(
                format_args!("--split-mode {mode}"),
                "the model is split by layers",
            );
        }
        Some(other) => reader.refuse(format_args!("--split-mode has no mode `{other}`")),
    }
    let is_zero = |share: &str| share.trim().parse() == Ok(0.0);
    if let Some(shares) = shares.filter(|shares| !shares.split(',').all(is_zero)) {
        reader.set(&settings::TENSOR_SPLIT, shares)?;
    }
    match reader.value(flags::GPU_LAYERS).as_deref() {
        _ if devices.as_deref() == Some("none") => return reader.set(&settings::GPU_LAYERS, 0),
        None | Some("auto" | "-1") => {}
        Some("-2") => reader.set(&settings::GPU_LAYERS, "all")?,
        Some(layers) => reader.set(&settings::GPU_LAYERS, layers)?,
    }
    devices.map_or(Ok(()), |devices| reader.set(&settings::DEVICE, devices))
}

/// The tensors and caches that stay in RAM although their layer is on a GPU.
fn read_offload(reader: &mut ArgumentReader) -> Result<()> {
    if reader.switch(flags::KV_OFFLOAD) == Some(false) {
        reader.set(&settings::NO_KV_OFFLOAD, true)?;
    }
    // A count of zero overrides no tensor, and so leaves `--fit` on.
    let expert_layers = reader.number(flags::N_CPU_MOE)?.filter(|&layers| layers != 0);
    if reader.switch(flags::CPU_MOE) == Some(true) {
        reader.set(&settings::N_CPU_MOE, "all")?;
    } else if let Some(layers) = expert_layers {
        reader.set(&settings::N_CPU_MOE, layers)?;
    }
    let mut overrides = reader.values(flags::OVERRIDE_TENSOR);
    if let Some(layers) = reader.number(flags::N_CPU_FFN)?.filter(|&layers| layers > 0) {
        let blocks: Vec<_> = (0..layers.min(MAX_LAYERS)).map(|block| block.to_string()).collect();
        overrides.push(format!(r"blk\.({})\.ffn_(up|down|gate)\.=CPU", blocks.join("|")));
    }
    if !overrides.is_empty() {
        reader.set(&settings::OVERRIDE_TENSOR, overrides.join(","))?;
    }
    Ok(())
}
