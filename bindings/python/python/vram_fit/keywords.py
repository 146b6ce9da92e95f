"""The keywords of each function, for editors and type checkers."""

# tests/python_types.rs writes this file: UPDATE_DOCS=1 cargo test
from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Literal, TypedDict, Union

Value = Union[str, int, float, "os.PathLike[str]"]


class HardwareOptions(TypedDict, total=False):
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    context: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    ctx: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    batch: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    users: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    parallel: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    quant: Value | Iterable[Value] | None
    """Q4_K_M, bf16, awq, 4bit, native, 4.25bpw or all, or a list [default: the engine's usual ones]"""
    engine: Value | None
    """llama.cpp, ollama, mlx, vllm, sglang or transformers [default: from the flags, the quantization or the
    model]"""
    kv_type: Value | None
    """The cache's type: f16, bf16, fp8, q8_0, q4_0, ..."""
    ram: Value | None
    """The RAM that is installed, which limits offloading: 32 or 32GB"""
    ram_bandwidth: Value | None
    """The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    ubatch: Value | None
    """Tokens in a micro-batch [default: 512]"""
    flash_attn: Value | None
    """Flash attention [default: on]"""
    gpu_layers: Value | None
    """Fix the layers on the GPUs (-ngl)"""
    fit_target: Value | None
    """Place layers as llama.cpp's --fit does, leaving this much free on each GPU"""
    cache_type_k: Value | None
    """The type of the cached keys alone"""
    cache_type_v: Value | None
    """The type of the cached values alone"""
    swa_full: bool | None
    """Give sliding-window layers a full-length KV cache"""
    kv_unified: bool | None
    """One KV cache of context x batch for all sequences"""
    no_kv_offload: bool | None
    """Keep the KV cache in RAM"""
    mmproj: Value | None
    """A projector to size with a local GGUF model"""
    no_mmproj: bool | None
    """Leave out a GGUF repository's projector"""
    no_mmproj_offload: bool | None
    """Keep the projector in RAM"""
    n_cpu_moe: Value | None
    """Fix the layers whose experts stay in RAM"""
    override_tensor: Value | Iterable[Value] | None
    """Put the tensors with matching GGUF names in RAM, or on a GPU such as CUDA1 (-ot)"""
    tensor_split: Value | Iterable[Value] | None
    """Fix each GPU's share of the model, such as 3,1"""
    split_mode: Value | None
    """Deal whole layers to the GPUs, or a part of every layer (-sm) [default: layer]"""
    device: Value | Iterable[Value] | None
    """Use only these GPUs of the rig, such as 0,2"""
    fit_ctx: Value | None
    """The least that --fit shortens an explained command's context to [default: 4096]"""
    engine_version: Value | None
    """An older release or build, where its figures differ [default: the current one]"""
    draft: Value | None
    """A draft model for speculative decoding, a draft file of the repository, or mtp"""
    draft_tokens: Value | None
    """Tokens that --draft proposes in each step [default: 3]"""
    gpu_memory_utilization: Value | None
    """The share of each GPU that vLLM may use [default: the release's]"""
    kv_cache_memory: Value | None
    """Fix the KV pool on each GPU"""
    max_num_seqs: Value | None
    """The most sequences in a step [default: by the GPU's size]"""
    max_num_batched_tokens: Value | None
    """The most tokens in a step [default: by the GPU's size]"""
    enforce_eager: bool | None
    """Capture no CUDA graphs"""
    language_model_only: bool | None
    """Load no vision or audio encoder"""
    decode_context_parallel: Value | None
    """Share a KV cache among N of the GPUs that would each hold a copy"""
    cpu_offload_gb: Value | None
    """Fix the GiB of each GPU's weights that stay in RAM"""
    no_prefix_caching: bool | None
    """Keep no prefixes, and so fewer copies of a recurrent state"""
    tensor_parallel: Value | None
    """Fix the GPUs that share each layer"""
    tp: Value | None
    """Fix the GPUs that share each layer"""
    pipeline_parallel: Value | None
    """Fix the pipeline's stages"""
    pp: Value | None
    """Fix the pipeline's stages"""
    data_parallel: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    dp: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    expert_parallel: bool | None
    """Give each GPU whole experts, not a slice of each"""
    average_context: Value | None
    """Tokens in a typical sequence, where --context is the longest [default: --context]"""
    attention: Literal["sdpa", "eager", "flash"] | None
    """The attention kernel [default: sdpa]"""
    server_context: Value | None
    """The OLLAMA_CONTEXT_LENGTH that the server has, which replaces its default context"""
    sched_spread: bool | None
    """Use every GPU, even if one would do (OLLAMA_SCHED_SPREAD)"""
    prefill_step_size: Value | None
    """Tokens of a prompt that are read at once [default: 2048, or fewer if that makes it fit]"""
    prompt_concurrency: Value | None
    """Prompts of a batch that are read at once [default: 1]"""
    quantized_kv_start: Value | None
    """The context from which --kv-type applies [default: 0]"""
    draft_quant: Value | None
    """The draft model's quantization [default: the target's, or native if it is quantized]"""
    mem_fraction_static: Value | None
    """The share of each GPU for weights and the KV pool [default: SGLang's, raised if need be]"""
    chunked_prefill_size: Value | None
    """The most prompt tokens in a step [default: by the GPU's size]"""
    cuda_graph_max_bs: Value | None
    """The largest batch that has a CUDA graph [default: by the GPU's size]"""
    max_running_requests: Value | None
    """The most sequences in a step"""
    dp_attention: bool | None
    """Replicate only attention --data-parallel times, within the tensor-parallel GPUs"""
    max_mamba_cache_size: Value | None
    """Fix the slots of recurrent state, of which a running request takes up to 5"""
    mamba_full_memory_ratio: Value | None
    """The recurrent state's memory for each byte of KV cache [default: 0.9]"""
    mamba_ssm_dtype: Value | None
    """The type of the recurrent state [default: the config's, or float32]"""
    swa_full_tokens_ratio: Value | None
    """The sliding layers' pool, as a share of the full layers' tokens [default: 0.8]"""
    prompt: Value | None
    """The length of a request's prompt [default: 7/8 of a typical sequence]"""
    reply: Value | None
    """The tokens that a request generates [default: the rest of the sequence]"""
    min_speed: Value | None
    """The tokens a second that each user must get [default: 8, where that can be had]"""
    price: Value | None
    """What one GPU costs an hour, in any currency, for the cost of a million tokens"""
    params: Value | None
    """Parameters, such as 7B; wins over what the other dimensions give"""
    layers: Value | None
    """Decoder layers"""
    hidden: Value | None
    """Hidden size"""
    heads: Value | None
    """Attention heads"""
    kv_heads: Value | None
    """Key and value heads"""
    intermediate: Value | None
    """Width of the MLP"""
    vocab: Value | None
    """Vocabulary size"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""
    shell: Literal["posix", "powershell", "cmd"] | None
    """Write commands for posix (sh, bash, zsh), powershell or cmd [default: this system's]"""


class EstimateOptions(TypedDict, total=False):
    gpu: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    vram: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    context: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    ctx: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    batch: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    users: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    parallel: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    quant: Value | Iterable[Value] | None
    """Q4_K_M, bf16, awq, 4bit, native, 4.25bpw or all, or a list [default: the engine's usual ones]"""
    engine: Value | None
    """llama.cpp, ollama, mlx, vllm, sglang or transformers [default: from the flags, the quantization or the
    model]"""
    kv_type: Value | None
    """The cache's type: f16, bf16, fp8, q8_0, q4_0, ..."""
    ram: Value | None
    """The RAM that is installed, which limits offloading: 32 or 32GB"""
    ram_bandwidth: Value | None
    """The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    ubatch: Value | None
    """Tokens in a micro-batch [default: 512]"""
    flash_attn: Value | None
    """Flash attention [default: on]"""
    gpu_layers: Value | None
    """Fix the layers on the GPUs (-ngl)"""
    fit_target: Value | None
    """Place layers as llama.cpp's --fit does, leaving this much free on each GPU"""
    cache_type_k: Value | None
    """The type of the cached keys alone"""
    cache_type_v: Value | None
    """The type of the cached values alone"""
    swa_full: bool | None
    """Give sliding-window layers a full-length KV cache"""
    kv_unified: bool | None
    """One KV cache of context x batch for all sequences"""
    no_kv_offload: bool | None
    """Keep the KV cache in RAM"""
    mmproj: Value | None
    """A projector to size with a local GGUF model"""
    no_mmproj: bool | None
    """Leave out a GGUF repository's projector"""
    no_mmproj_offload: bool | None
    """Keep the projector in RAM"""
    n_cpu_moe: Value | None
    """Fix the layers whose experts stay in RAM"""
    override_tensor: Value | Iterable[Value] | None
    """Put the tensors with matching GGUF names in RAM, or on a GPU such as CUDA1 (-ot)"""
    tensor_split: Value | Iterable[Value] | None
    """Fix each GPU's share of the model, such as 3,1"""
    split_mode: Value | None
    """Deal whole layers to the GPUs, or a part of every layer (-sm) [default: layer]"""
    device: Value | Iterable[Value] | None
    """Use only these GPUs of the rig, such as 0,2"""
    fit_ctx: Value | None
    """The least that --fit shortens an explained command's context to [default: 4096]"""
    engine_version: Value | None
    """An older release or build, where its figures differ [default: the current one]"""
    draft: Value | None
    """A draft model for speculative decoding, a draft file of the repository, or mtp"""
    draft_tokens: Value | None
    """Tokens that --draft proposes in each step [default: 3]"""
    gpu_memory_utilization: Value | None
    """The share of each GPU that vLLM may use [default: the release's]"""
    kv_cache_memory: Value | None
    """Fix the KV pool on each GPU"""
    max_num_seqs: Value | None
    """The most sequences in a step [default: by the GPU's size]"""
    max_num_batched_tokens: Value | None
    """The most tokens in a step [default: by the GPU's size]"""
    enforce_eager: bool | None
    """Capture no CUDA graphs"""
    language_model_only: bool | None
    """Load no vision or audio encoder"""
    decode_context_parallel: Value | None
    """Share a KV cache among N of the GPUs that would each hold a copy"""
    cpu_offload_gb: Value | None
    """Fix the GiB of each GPU's weights that stay in RAM"""
    no_prefix_caching: bool | None
    """Keep no prefixes, and so fewer copies of a recurrent state"""
    tensor_parallel: Value | None
    """Fix the GPUs that share each layer"""
    tp: Value | None
    """Fix the GPUs that share each layer"""
    pipeline_parallel: Value | None
    """Fix the pipeline's stages"""
    pp: Value | None
    """Fix the pipeline's stages"""
    data_parallel: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    dp: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    expert_parallel: bool | None
    """Give each GPU whole experts, not a slice of each"""
    average_context: Value | None
    """Tokens in a typical sequence, where --context is the longest [default: --context]"""
    attention: Literal["sdpa", "eager", "flash"] | None
    """The attention kernel [default: sdpa]"""
    server_context: Value | None
    """The OLLAMA_CONTEXT_LENGTH that the server has, which replaces its default context"""
    sched_spread: bool | None
    """Use every GPU, even if one would do (OLLAMA_SCHED_SPREAD)"""
    prefill_step_size: Value | None
    """Tokens of a prompt that are read at once [default: 2048, or fewer if that makes it fit]"""
    prompt_concurrency: Value | None
    """Prompts of a batch that are read at once [default: 1]"""
    quantized_kv_start: Value | None
    """The context from which --kv-type applies [default: 0]"""
    draft_quant: Value | None
    """The draft model's quantization [default: the target's, or native if it is quantized]"""
    mem_fraction_static: Value | None
    """The share of each GPU for weights and the KV pool [default: SGLang's, raised if need be]"""
    chunked_prefill_size: Value | None
    """The most prompt tokens in a step [default: by the GPU's size]"""
    cuda_graph_max_bs: Value | None
    """The largest batch that has a CUDA graph [default: by the GPU's size]"""
    max_running_requests: Value | None
    """The most sequences in a step"""
    dp_attention: bool | None
    """Replicate only attention --data-parallel times, within the tensor-parallel GPUs"""
    max_mamba_cache_size: Value | None
    """Fix the slots of recurrent state, of which a running request takes up to 5"""
    mamba_full_memory_ratio: Value | None
    """The recurrent state's memory for each byte of KV cache [default: 0.9]"""
    mamba_ssm_dtype: Value | None
    """The type of the recurrent state [default: the config's, or float32]"""
    swa_full_tokens_ratio: Value | None
    """The sliding layers' pool, as a share of the full layers' tokens [default: 0.8]"""
    together: bool | None
    """Plan the models side by side on one rig, with a share and a port for each"""
    prompt: Value | None
    """The length of a request's prompt [default: 7/8 of a typical sequence]"""
    reply: Value | None
    """The tokens that a request generates [default: the rest of the sequence]"""
    min_speed: Value | None
    """The tokens a second that each user must get [default: 8, where that can be had]"""
    price: Value | None
    """What one GPU costs an hour, in any currency, for the cost of a million tokens"""
    params: Value | None
    """Parameters, such as 7B; wins over what the other dimensions give"""
    layers: Value | None
    """Decoder layers"""
    hidden: Value | None
    """Hidden size"""
    heads: Value | None
    """Attention heads"""
    kv_heads: Value | None
    """Key and value heads"""
    intermediate: Value | None
    """Width of the MLP"""
    vocab: Value | None
    """Vocabulary size"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""
    shell: Literal["posix", "powershell", "cmd"] | None
    """Write commands for posix (sh, bash, zsh), powershell or cmd [default: this system's]"""


class TrainOptions(TypedDict, total=False):
    gpu: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    vram: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    context: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    ctx: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    batch: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    users: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    parallel: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    trainer: Literal["trainer", "trl", "unsloth"] | None
    """Whose defaults to take: transformers' Trainer, TRL or Unsloth [default: trainer]"""
    precision: Literal["fp32", "mixed", "bf16", "bf16-autocast", "fp16-autocast"] | None
    """mixed is fp32 weights under 16-bit autocast [default: mixed; bf16-autocast for LoRA]"""
    optimizer: Literal["adamw", "adamw-torch", "adamw-8bit", "paged-adamw-8bit", "paged-adamw-32bit", "sgd", "sgd-momentum"] | None
    """The optimizer [default: adamw]"""
    method: Literal["full", "lora", "qlora"] | None
    """Which weights are trained [default: all three, side by side]"""
    attention: Literal["sdpa", "eager", "flash"] | None
    """The attention kernel [default: sdpa]"""
    checkpointing: bool | None
    """Recompute each layer in the backward pass"""
    no_checkpointing: bool | None
    """Turn off the checkpointing that TRL and Unsloth default to"""
    fused_loss: bool | None
    """Compute the loss in chunks, as Liger does"""
    lora_rank: Value | None
    """The adapters' rank [default: 16]"""
    lora_targets: Value | None
    """all-linear, qv, or module names [default: all-linear]"""
    sharding: Literal["ddp", "zero1", "zero2", "zero3", "fsdp"] | None
    """How several GPUs share the work [default: ddp if that fits, else fsdp]"""
    bf16: bool | None
    """Autocast to bfloat16, as is the default where the GPU can"""
    no_bf16: bool | None
    """No autocast, unless --fp16"""
    fp16: bool | None
    """Autocast to float16"""
    use_peft: bool | None
    """Train adapters: LoRA, or QLoRA where 4 bits are the default"""
    no_use_peft: bool | None
    """No adapters"""
    load_in_4bit: bool | None
    """The same as --method qlora"""
    no_load_in_4bit: bool | None
    """Not QLoRA"""
    full_finetuning: bool | None
    """The same as --method full"""
    no_full_finetuning: bool | None
    """Only adapters"""
    params: Value | None
    """Parameters, such as 7B; wins over what the other dimensions give"""
    layers: Value | None
    """Decoder layers"""
    hidden: Value | None
    """Hidden size"""
    heads: Value | None
    """Attention heads"""
    kv_heads: Value | None
    """Key and value heads"""
    intermediate: Value | None
    """Width of the MLP"""
    vocab: Value | None
    """Vocabulary size"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""


class RulesOptions(TypedDict, total=False):
    gpu: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    vram: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    context: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    ctx: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    batch: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    users: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    parallel: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    quant: Value | Iterable[Value] | None
    """Q4_K_M, bf16, awq, 4bit, native, 4.25bpw or all, or a list [default: the engine's usual ones]"""
    engine: Value | None
    """llama.cpp, ollama, mlx, vllm, sglang or transformers [default: from the flags, the quantization or the
    model]"""
    kv_type: Value | None
    """The cache's type: f16, bf16, fp8, q8_0, q4_0, ..."""
    ram: Value | None
    """The RAM that is installed, which limits offloading: 32 or 32GB"""
    ram_bandwidth: Value | None
    """The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    ubatch: Value | None
    """Tokens in a micro-batch [default: 512]"""
    flash_attn: Value | None
    """Flash attention [default: on]"""
    gpu_layers: Value | None
    """Fix the layers on the GPUs (-ngl)"""
    fit_target: Value | None
    """Place layers as llama.cpp's --fit does, leaving this much free on each GPU"""
    cache_type_k: Value | None
    """The type of the cached keys alone"""
    cache_type_v: Value | None
    """The type of the cached values alone"""
    swa_full: bool | None
    """Give sliding-window layers a full-length KV cache"""
    kv_unified: bool | None
    """One KV cache of context x batch for all sequences"""
    no_kv_offload: bool | None
    """Keep the KV cache in RAM"""
    mmproj: Value | None
    """A projector to size with a local GGUF model"""
    no_mmproj: bool | None
    """Leave out a GGUF repository's projector"""
    no_mmproj_offload: bool | None
    """Keep the projector in RAM"""
    n_cpu_moe: Value | None
    """Fix the layers whose experts stay in RAM"""
    override_tensor: Value | Iterable[Value] | None
    """Put the tensors with matching GGUF names in RAM, or on a GPU such as CUDA1 (-ot)"""
    tensor_split: Value | Iterable[Value] | None
    """Fix each GPU's share of the model, such as 3,1"""
    split_mode: Value | None
    """Deal whole layers to the GPUs, or a part of every layer (-sm) [default: layer]"""
    device: Value | Iterable[Value] | None
    """Use only these GPUs of the rig, such as 0,2"""
    fit_ctx: Value | None
    """The least that --fit shortens an explained command's context to [default: 4096]"""
    engine_version: Value | None
    """An older release or build, where its figures differ [default: the current one]"""
    draft: Value | None
    """A draft model for speculative decoding, a draft file of the repository, or mtp"""
    draft_tokens: Value | None
    """Tokens that --draft proposes in each step [default: 3]"""
    gpu_memory_utilization: Value | None
    """The share of each GPU that vLLM may use [default: the release's]"""
    kv_cache_memory: Value | None
    """Fix the KV pool on each GPU"""
    max_num_seqs: Value | None
    """The most sequences in a step [default: by the GPU's size]"""
    max_num_batched_tokens: Value | None
    """The most tokens in a step [default: by the GPU's size]"""
    enforce_eager: bool | None
    """Capture no CUDA graphs"""
    language_model_only: bool | None
    """Load no vision or audio encoder"""
    decode_context_parallel: Value | None
    """Share a KV cache among N of the GPUs that would each hold a copy"""
    cpu_offload_gb: Value | None
    """Fix the GiB of each GPU's weights that stay in RAM"""
    no_prefix_caching: bool | None
    """Keep no prefixes, and so fewer copies of a recurrent state"""
    tensor_parallel: Value | None
    """Fix the GPUs that share each layer"""
    tp: Value | None
    """Fix the GPUs that share each layer"""
    pipeline_parallel: Value | None
    """Fix the pipeline's stages"""
    pp: Value | None
    """Fix the pipeline's stages"""
    data_parallel: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    dp: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    expert_parallel: bool | None
    """Give each GPU whole experts, not a slice of each"""
    average_context: Value | None
    """Tokens in a typical sequence, where --context is the longest [default: --context]"""
    attention: Literal["sdpa", "eager", "flash"] | None
    """The attention kernel [default: sdpa]"""
    server_context: Value | None
    """The OLLAMA_CONTEXT_LENGTH that the server has, which replaces its default context"""
    sched_spread: bool | None
    """Use every GPU, even if one would do (OLLAMA_SCHED_SPREAD)"""
    prefill_step_size: Value | None
    """Tokens of a prompt that are read at once [default: 2048, or fewer if that makes it fit]"""
    prompt_concurrency: Value | None
    """Prompts of a batch that are read at once [default: 1]"""
    quantized_kv_start: Value | None
    """The context from which --kv-type applies [default: 0]"""
    draft_quant: Value | None
    """The draft model's quantization [default: the target's, or native if it is quantized]"""
    mem_fraction_static: Value | None
    """The share of each GPU for weights and the KV pool [default: SGLang's, raised if need be]"""
    chunked_prefill_size: Value | None
    """The most prompt tokens in a step [default: by the GPU's size]"""
    cuda_graph_max_bs: Value | None
    """The largest batch that has a CUDA graph [default: by the GPU's size]"""
    max_running_requests: Value | None
    """The most sequences in a step"""
    dp_attention: bool | None
    """Replicate only attention --data-parallel times, within the tensor-parallel GPUs"""
    max_mamba_cache_size: Value | None
    """Fix the slots of recurrent state, of which a running request takes up to 5"""
    mamba_full_memory_ratio: Value | None
    """The recurrent state's memory for each byte of KV cache [default: 0.9]"""
    mamba_ssm_dtype: Value | None
    """The type of the recurrent state [default: the config's, or float32]"""
    swa_full_tokens_ratio: Value | None
    """The sliding layers' pool, as a share of the full layers' tokens [default: 0.8]"""
    precision: Literal["fp32", "mixed", "bf16", "bf16-autocast", "fp16-autocast"] | None
    """mixed is fp32 weights under 16-bit autocast [default: mixed; bf16-autocast for LoRA]"""
    optimizer: Literal["adamw", "adamw-torch", "adamw-8bit", "paged-adamw-8bit", "paged-adamw-32bit", "sgd", "sgd-momentum"] | None
    """The optimizer [default: adamw]"""
    params: Value | None
    """Parameters, such as 7B; wins over what the other dimensions give"""
    layers: Value | None
    """Decoder layers"""
    hidden: Value | None
    """Hidden size"""
    heads: Value | None
    """Attention heads"""
    kv_heads: Value | None
    """Key and value heads"""
    intermediate: Value | None
    """Width of the MLP"""
    vocab: Value | None
    """Vocabulary size"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""


class InspectOptions(TypedDict, total=False):
    params: Value | None
    """Parameters, such as 7B; wins over what the other dimensions give"""
    layers: Value | None
    """Decoder layers"""
    hidden: Value | None
    """Hidden size"""
    heads: Value | None
    """Attention heads"""
    kv_heads: Value | None
    """Key and value heads"""
    intermediate: Value | None
    """Width of the MLP"""
    vocab: Value | None
    """Vocabulary size"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""


class RecommendOptions(TypedDict, total=False):
    limit: Value | None
    """The most models to list [default: 10]"""
    trending: bool | None
    """Add the models that are trending on the Hub"""
    gpu: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    vram: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    context: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    ctx: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    batch: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    users: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    parallel: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    engine: Value | None
    """llama.cpp, ollama, mlx, vllm, sglang or transformers [default: from the flags, the quantization or the
    model]"""
    kv_type: Value | None
    """The cache's type: f16, bf16, fp8, q8_0, q4_0, ..."""
    ram: Value | None
    """The RAM that is installed, which limits offloading: 32 or 32GB"""
    ram_bandwidth: Value | None
    """The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    prompt: Value | None
    """The length of a request's prompt [default: 7/8 of a typical sequence]"""
    reply: Value | None
    """The tokens that a request generates [default: the rest of the sequence]"""
    min_speed: Value | None
    """The tokens a second that each user must get [default: 8, where that can be had]"""
    price: Value | None
    """What one GPU costs an hour, in any currency, for the cost of a million tokens"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""
    shell: Literal["posix", "powershell", "cmd"] | None
    """Write commands for posix (sh, bash, zsh), powershell or cmd [default: this system's]"""


class ExplainOptions(TypedDict, total=False):
    model: Value | Iterable[Value] | None
    """Size this model in the place of the command's, such as a file that is not here"""
    service: Value | Iterable[Value] | None
    """Explain only these services or workloads of a file [default: those that start]"""
    quant: Value | None
    """The quantization, if the command does not show it"""
    draft: Value | None
    """Size this draft model in the place of the command's"""
    batch: Value | None
    """Sequences that a server must hold at once, if the command does not say [default: 1]"""
    users: Value | None
    """Sequences that a server must hold at once, if the command does not say [default: 1]"""
    engine_version: Value | None
    """The release or build that runs it [default: the image's, or the current one]"""
    strict: bool | None
    """Exit with 1 unless the command is known to start and to do what it says"""
    gpu: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    vram: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    ram: Value | None
    """The RAM that is installed, which limits offloading: 32 or 32GB"""
    ram_bandwidth: Value | None
    """The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    prompt: Value | None
    """The length of a request's prompt [default: 7/8 of a typical sequence]"""
    reply: Value | None
    """The tokens that a request generates [default: the rest of the sequence]"""
    price: Value | None
    """What one GPU costs an hour, in any currency, for the cost of a million tokens"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""
    shell: Literal["posix", "powershell", "cmd"] | None
    """Write commands for posix (sh, bash, zsh), powershell or cmd [default: this system's]"""


class CheckOptions(TypedDict, total=False):
    max_vram: Value | None
    """Claim that the total is at most this"""
    expect: Value | None
    """The verdict that is claimed: fits, tight, offload or no [default: fits]"""
    strict: bool | None
    """Also fail what is tight, or rests on an assumed figure"""
    model: Value | Iterable[Value] | None
    """Size this model in the place of the command's, such as a file that is not here"""
    service: Value | Iterable[Value] | None
    """Explain only these services or workloads of a file [default: those that start]"""
    gpu: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    vram: Value | Iterable[Value] | None
    """rtx4090, 2xh100, rtx5090+rtx3090, 24GB, p5.48xlarge, cpu or auto; repeatable [default: 8gb, rtx4090,
    rtx5090, h100]"""
    macos: Value | None
    """A Mac's macOS, which sets how much memory its GPU may use [default: 26]"""
    wired_limit: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    gtt_size: Value | None
    """The memory that a Mac's or an integrated Radeon's GPU may use, if its limit was raised"""
    context: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    ctx: Value | Iterable[Value] | None
    """Tokens in each sequence: 8192, 8k or max, or a list"""
    batch: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    users: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    parallel: Value | None
    """Sequences held at once; not llama.cpp's -b [default: 1]"""
    reserve: Value | None
    """What other programs hold on each card: 2GB or 10%"""
    quant: Value | Iterable[Value] | None
    """Q4_K_M, bf16, awq, 4bit, native, 4.25bpw or all, or a list [default: the engine's usual ones]"""
    engine: Value | None
    """llama.cpp, ollama, mlx, vllm, sglang or transformers [default: from the flags, the quantization or the
    model]"""
    kv_type: Value | None
    """The cache's type: f16, bf16, fp8, q8_0, q4_0, ..."""
    ram: Value | None
    """The RAM that is installed, which limits offloading: 32 or 32GB"""
    ram_bandwidth: Value | None
    """The RAM's speed: 51.2, ddr4-3200 in two channels, or 8xddr5-4800 in eight [default: 64]"""
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    ubatch: Value | None
    """Tokens in a micro-batch [default: 512]"""
    flash_attn: Value | None
    """Flash attention [default: on]"""
    gpu_layers: Value | None
    """Fix the layers on the GPUs (-ngl)"""
    fit_target: Value | None
    """Place layers as llama.cpp's --fit does, leaving this much free on each GPU"""
    cache_type_k: Value | None
    """The type of the cached keys alone"""
    cache_type_v: Value | None
    """The type of the cached values alone"""
    swa_full: bool | None
    """Give sliding-window layers a full-length KV cache"""
    kv_unified: bool | None
    """One KV cache of context x batch for all sequences"""
    no_kv_offload: bool | None
    """Keep the KV cache in RAM"""
    mmproj: Value | None
    """A projector to size with a local GGUF model"""
    no_mmproj: bool | None
    """Leave out a GGUF repository's projector"""
    no_mmproj_offload: bool | None
    """Keep the projector in RAM"""
    n_cpu_moe: Value | None
    """Fix the layers whose experts stay in RAM"""
    override_tensor: Value | Iterable[Value] | None
    """Put the tensors with matching GGUF names in RAM, or on a GPU such as CUDA1 (-ot)"""
    tensor_split: Value | Iterable[Value] | None
    """Fix each GPU's share of the model, such as 3,1"""
    split_mode: Value | None
    """Deal whole layers to the GPUs, or a part of every layer (-sm) [default: layer]"""
    device: Value | Iterable[Value] | None
    """Use only these GPUs of the rig, such as 0,2"""
    fit_ctx: Value | None
    """The least that --fit shortens an explained command's context to [default: 4096]"""
    engine_version: Value | None
    """An older release or build, where its figures differ [default: the current one]"""
    draft: Value | None
    """A draft model for speculative decoding, a draft file of the repository, or mtp"""
    draft_tokens: Value | None
    """Tokens that --draft proposes in each step [default: 3]"""
    gpu_memory_utilization: Value | None
    """The share of each GPU that vLLM may use [default: the release's]"""
    kv_cache_memory: Value | None
    """Fix the KV pool on each GPU"""
    max_num_seqs: Value | None
    """The most sequences in a step [default: by the GPU's size]"""
    max_num_batched_tokens: Value | None
    """The most tokens in a step [default: by the GPU's size]"""
    enforce_eager: bool | None
    """Capture no CUDA graphs"""
    language_model_only: bool | None
    """Load no vision or audio encoder"""
    decode_context_parallel: Value | None
    """Share a KV cache among N of the GPUs that would each hold a copy"""
    cpu_offload_gb: Value | None
    """Fix the GiB of each GPU's weights that stay in RAM"""
    no_prefix_caching: bool | None
    """Keep no prefixes, and so fewer copies of a recurrent state"""
    tensor_parallel: Value | None
    """Fix the GPUs that share each layer"""
    tp: Value | None
    """Fix the GPUs that share each layer"""
    pipeline_parallel: Value | None
    """Fix the pipeline's stages"""
    pp: Value | None
    """Fix the pipeline's stages"""
    data_parallel: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    dp: Value | None
    """Replicas, each with its own KV pool [default: 1]"""
    expert_parallel: bool | None
    """Give each GPU whole experts, not a slice of each"""
    average_context: Value | None
    """Tokens in a typical sequence, where --context is the longest [default: --context]"""
    attention: Literal["sdpa", "eager", "flash"] | None
    """The attention kernel [default: sdpa]"""
    server_context: Value | None
    """The OLLAMA_CONTEXT_LENGTH that the server has, which replaces its default context"""
    sched_spread: bool | None
    """Use every GPU, even if one would do (OLLAMA_SCHED_SPREAD)"""
    prefill_step_size: Value | None
    """Tokens of a prompt that are read at once [default: 2048, or fewer if that makes it fit]"""
    prompt_concurrency: Value | None
    """Prompts of a batch that are read at once [default: 1]"""
    quantized_kv_start: Value | None
    """The context from which --kv-type applies [default: 0]"""
    draft_quant: Value | None
    """The draft model's quantization [default: the target's, or native if it is quantized]"""
    mem_fraction_static: Value | None
    """The share of each GPU for weights and the KV pool [default: SGLang's, raised if need be]"""
    chunked_prefill_size: Value | None
    """The most prompt tokens in a step [default: by the GPU's size]"""
    cuda_graph_max_bs: Value | None
    """The largest batch that has a CUDA graph [default: by the GPU's size]"""
    max_running_requests: Value | None
    """The most sequences in a step"""
    dp_attention: bool | None
    """Replicate only attention --data-parallel times, within the tensor-parallel GPUs"""
    max_mamba_cache_size: Value | None
    """Fix the slots of recurrent state, of which a running request takes up to 5"""
    mamba_full_memory_ratio: Value | None
    """The recurrent state's memory for each byte of KV cache [default: 0.9]"""
    mamba_ssm_dtype: Value | None
    """The type of the recurrent state [default: the config's, or float32]"""
    swa_full_tokens_ratio: Value | None
    """The sliding layers' pool, as a share of the full layers' tokens [default: 0.8]"""
    params: Value | None
    """Parameters, such as 7B; wins over what the other dimensions give"""
    layers: Value | None
    """Decoder layers"""
    hidden: Value | None
    """Hidden size"""
    heads: Value | None
    """Attention heads"""
    kv_heads: Value | None
    """Key and value heads"""
    intermediate: Value | None
    """Width of the MLP"""
    vocab: Value | None
    """Vocabulary size"""
    revision: Value | None
    """A branch, tag or commit"""
    token: Value | None
    """For gated and private models [default: HF_TOKEN, or the stored login]"""
    offline: bool | None
    """Make no request, and answer from the caches"""
    timeout: Value | None
    """How long a request may go without progress [default: 10]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""


class GpusOptions(TypedDict, total=False):
    catalog: Value | None
    """A gpus.toml of your own [default: vram-fit/gpus.toml in your config folder]"""
    units: Literal["gib", "mib", "gb"] | None
    """The unit of sizes; JSON and CSV are always in bytes [default: gib]"""
