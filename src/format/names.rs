//! What the name of a file or a repository says of its weights.

/// The runs of letters and digits, in lower case.
pub(crate) fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// Where a name such as `Q4_K_M` or `UD-IQ2_XXS` stands in a file's name.
pub(crate) fn quant_span(name: &str) -> Option<(usize, usize)> {
    let name = name.to_ascii_uppercase();
    let is_quant = |word: &str| {
        let digits = ["IQ", "TQ", "Q"].iter().find_map(|prefix| word.strip_prefix(prefix));
        digits
            .is_some_and(|rest| matches!(rest.as_bytes(), [b'1'..=b'8'] | [b'1'..=b'8', b'_', ..]))
            || ["F16", "FP16", "BF16", "F32", "FP32", "MXFP4", "MXFP4_MOE", "NVFP4"].contains(&word)
    };
    let starts = [0].into_iter().chain(name.match_indices(['-', '.', '_']).map(|(at, _)| at + 1));
    let spans = starts.map(|start| {
        (start, name[start..].find(['-', '.']).map_or(name.len(), |length| start + length))
    });
    let (start, end) = spans
        .filter(|&(start, end)| is_quant(&name[start..end]))
        .max_by_key(|&(start, end)| (end, end - start))?;
    Some((name[..start].strip_suffix("UD-").map_or(start, str::len), end))
}

/// The last step of an id or a path.
pub(crate) fn last_step(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|step| !step.is_empty()).unwrap_or_default()
}

/// The quantization in a GGUF file's name or an Ollama tag, as it is spelled there.
pub(crate) fn gguf_quant(path: &str) -> Option<&str> {
    let name = last_step(path);
    quant_span(&name.replace(':', "-")).map(|(start, end)| &name[start..end])
}

/// Whether a repository's name marks it as a quantized copy.
pub(crate) fn says_quantized(id: &str) -> bool {
    const MARKS: [&str; 11] = [
        "fp8", "mxfp4", "int4", "int8", "w4a16", "w8a8", "w8a16", "awq", "gptq", "4bit",
        "quantized",
    ];
    words(last_step(id)).any(|word| MARKS.contains(&word.as_str()))
}

/// The glob for every part of a split GGUF file, if this is the path of its first.
pub(crate) fn all_splits(path: &str) -> Option<String> {
    path.contains("-00001-of-").then(|| path.replace("-00001-of-", "-*-of-"))
}
