//! Writes GGUF headers, from the format's specification.

use serde_json::Value;

use super::fixture::{self, Tensor};
use super::repo::File;

/// `metadata` is an object of strings, whole numbers and lists of them. Shapes are outermost first.
pub fn file(metadata: &Value, tensors: &[Tensor]) -> File {
    let pairs = metadata.as_object().unwrap();
    let mut head =
        [&b"GGUF"[..], &3u32.to_le_bytes(), &long(tensors.len()), &long(pairs.len())].concat();
    for (key, value) in pairs {
        let (kind, bytes) = encoded(value);
        head.extend([string(key), kind.to_le_bytes().into(), bytes].concat());
    }
    let mut offset = 0u64;
    for Tensor { name, dtype, shape } in tensors {
        let (id, block, block_bytes): (u32, u64, u64) = match dtype.as_str() {
            "F32" => (0, 1, 4),
            "F16" => (1, 1, 2),
            "Q4_0" => (2, 32, 18),
            "Q8_0" => (8, 32, 34),
            _ => (999, 1, 1),
        };
        head.extend(string(name));
        head.extend((shape.len() as u32).to_le_bytes());
        head.extend(shape.iter().rev().flat_map(|side| side.to_le_bytes()));
        head.extend(id.to_le_bytes());
        head.extend(offset.to_le_bytes());
        offset += (shape.iter().product::<u64>() / block * block_bytes).next_multiple_of(32);
    }
    File { size: (head.len() as u64).next_multiple_of(32) + offset, head: head.into() }
}

/// Llama 3.1 8B as llama.cpp's converter writes it, with every matrix in one type.
pub fn llama_8b(kind: &str) -> (Value, Vec<Tensor>) {
    let metadata = serde_json::json!({
        "general.architecture": "llama",
        "llama.block_count": 32,
        "llama.context_length": 131_072,
        "llama.embedding_length": 4096,
        "llama.attention.head_count": 32,
        "llama.attention.head_count_kv": 8,
        "tokenizer.ggml.tokens": vec!["token"; 20_000],
    });
    let lines = format!(
        "token_embd.weight {kind} 128256x4096\noutput.weight {kind} 128256x4096\n\
         output_norm.weight F32 4096\nrope_freqs.weight F32 64\n\
         blk.{{0-31}}.attn_norm.weight F32 4096\nblk.{{0-31}}.ffn_norm.weight F32 4096\n\
         blk.{{0-31}}.attn_q.weight {kind} 4096x4096\nblk.{{0-31}}.attn_output.weight {kind} 4096x4096\n\
         blk.{{0-31}}.attn_k.weight {kind} 1024x4096\nblk.{{0-31}}.attn_v.weight {kind} 1024x4096\n\
         blk.{{0-31}}.ffn_gate.weight {kind} 14336x4096\nblk.{{0-31}}.ffn_up.weight {kind} 14336x4096\n\
         blk.{{0-31}}.ffn_down.weight {kind} 4096x14336"
    );
    (metadata, fixture::tensors(lines.lines()))
}

pub fn llama_8b_file(kind: &str) -> File {
    let (metadata, tensors) = llama_8b(kind);
    file(&metadata, &tensors)
}

fn encoded(value: &Value) -> (u32, Vec<u8>) {
    match value {
        Value::String(text) => (8, string(text)),
        Value::Array(items) => {
            let bytes: Vec<_> = items.iter().flat_map(|item| encoded(item).1).collect();
            (9, [&encoded(&items[0]).0.to_le_bytes()[..], &long(items.len()), &bytes].concat())
        }
        number => (4, (number.as_u64().unwrap() as u32).to_le_bytes().into()),
    }
}

fn string(text: &str) -> Vec<u8> {
    [&long(text.len()), text.as_bytes()].concat()
}

fn long(count: usize) -> [u8; 8] {
    (count as u64).to_le_bytes()
}
