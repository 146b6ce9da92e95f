"""The answers, with the names of the JSON output. Sizes are whole bytes."""

# tests/python_types.rs writes this file: UPDATE_DOCS=1 cargo test
from __future__ import annotations

from typing import Literal

from vram_fit._record import Record, Result


class Warning(Record):
    """Something that the reader of an answer should know."""

    code: str
    """A stable name for the kind of warning."""
    message: str
    """The warning in words."""
    severity: Literal["footnote", "alert", "doubt", "fault"]
    """How much it matters."""


class Summary(Record):
    """A model's identity and the dimensions of its text decoder. What is unknown is `None`."""

    id: str
    """The Hub id or path."""
    source: Literal["hub", "local", "preset", "manual", "ollama"]
    """Where the description came from."""
    revision: str | None
    """The commit that was read."""
    architecture: str | None
    """The class or type that the config names."""
    parameters: int
    """With tied weights counted once, and packed ones unpacked."""
    active_parameters: int
    """Without the experts that a token does not use."""
    checkpoint_bytes: int | None
    """All tensor bytes as stored."""
    layers: int | None
    """The decoder's layers."""
    hidden_size: int | None
    """The width of the residual stream."""
    attention_heads: int | None
    """Of the first attention layer."""
    kv_heads: int | None
    """Of the first attention layer."""
    head_dim: int | None
    """Of the first attention layer; `None` for latent attention."""
    vocab_size: int | None
    """The tokens in the vocabulary."""
    max_context: int | None
    """The longest context that the model declares."""


class Bases(Record):
    """The basis of each part of an estimate."""

    weights: Literal["exact", "modelled", "assumed"]
    """What the size of the weights rests on."""
    cache: Literal["exact", "modelled", "assumed"]
    """What the size of the KV cache and recurrent state rests on."""
    compute: Literal["exact", "modelled", "assumed"]
    """What the size of the working memory rests on."""
    overhead: Literal["exact", "modelled", "assumed"]
    """What the allowance for the runtime rests on. It is always assumed."""


class Device(Record):
    """What one GPU holds."""

    gpu: str
    """The GPU's name."""
    capacity_bytes: int
    """The memory that the GPU's runtime reports in all."""
    reserved_bytes: int
    """What other programs hold."""
    weights_bytes: int
    """The model's tensors."""
    cache_bytes: int
    """The KV cache and recurrent state."""
    compute_bytes: int
    """Working memory."""
    overhead_bytes: int
    """The runtime's own memory."""
    total_bytes: int
    """The sum of the weights, cache, working memory and overhead."""


class OllamaStatus(Record):
    """What Ollama picks by itself, and what `ollama ps` then shows."""

    default_context: int
    """The context that it picks on this rig when none is set."""
    batch: int
    """Its `num_batch`: the tokens of a prompt that it reads at once."""
    ps_size_bytes: int
    """The SIZE column, which leaves some buffers out and so is less than the GPUs hold."""
    gpu_percent: int
    """The GPUs' share in the PROCESSOR column."""


class Load(Record):
    """A server whose users each send a new request as soon as their last is answered."""

    tokens_per_second: float
    """The tokens that it generates for all of them."""
    tokens_per_second_each: float
    """One user's part of that, so the time spent on prompts is in it."""
    cost_per_million_tokens: float | None
    """What a million generated tokens cost at `--price`, in its currency."""
    reply_tokens: int
    """The tokens that each request generates."""


class Fit(Record):
    """An estimate on one rig."""

    gpu: str
    """The rig's canonical name."""
    count: int
    """The number of its GPUs."""
    verdict: Literal["fits", "tight", "offload", "no"]
    """Whether the rig, as given, runs it."""
    reason: str
    """Why, in words."""
    cards_needed: int | None
    """The fewest such GPUs that hold everything; `None` if no number does, or none can be added."""
    longest_context: int | None
    """The longest context that fits with headroom; zero if none does."""
    devices: list[Device]
    """What lands on each GPU."""
    host_bytes: int
    """What lands in RAM."""
    gpu_layers: int | None
    """The layers on the GPUs. llama.cpp counts the output as one."""
    cpu_moe_layers: int | None
    """llama.cpp's `--n-cpu-moe`."""
    tensor_parallel: int | None
    """The tensor-parallel size, under vLLM and SGLang."""
    pipeline_parallel: int | None
    """The pipeline-parallel size, under vLLM and SGLang."""
    kv_pool_bytes: int | None
    """The KV pool on the fullest GPU, recurrent state included, under vLLM and SGLang."""
    max_sequences: int | None
    """How many sequences of this context the KV pools of all replicas hold."""
    tokens_per_second: float | None
    """The speed of generation, for one sequence with its context full. It counts a draft's gain."""
    command: str | None
    """The command that starts it with this placement."""
    kv_pool_tokens: int | None
    """The tokens that one replica's KV pool holds, under vLLM and SGLang."""
    data_parallel: int | None
    """The replicas, under vLLM and SGLang."""
    mem_fraction_static: float | None
    """SGLang's share of each GPU for the weights and the KV pool."""
    ollama: OllamaStatus | None
    """What Ollama picks, and what `ollama ps` shows."""
    notes: list[str]
    """Sentences that go with the command, such as how to make a file that it names."""
    prompt_tokens: int | None
    """The length of the prompt that the speeds are for."""
    prompt_tokens_per_second: float | None
    """The speed of reading that prompt, on an idle server."""
    load: Load | None
    """What several users get."""
    untested: str | None
    """Says which of the speeds no published run backs; `None` if all are backed."""
    prompt_seconds: float | None
    """The time that the prompt takes."""
    need: Device | None
    """All that the set-up needs, against the rig's GPUs as one. It is given where the rig does not hold the
    set-up, and `devices` have only the part that was placed, or nothing."""
    available_bytes: int
    """The memory of all of the rig's GPUs, less what other programs hold."""


class Quality(Record):
    """How much of the model's quality a quantization typically keeps."""

    level: Literal["full", "excellent", "good", "fair", "poor"]
    """In a word."""
    kld: float | None
    """The median published KL divergence from the 16-bit model, where 0 is identical."""


class Download(Record):
    """Where a quantization of a model can be downloaded."""

    repository: str
    """The Hub id of the repository, which may belong to someone other than the model's publisher."""
    file: str | None
    """The GGUF file, or its first split. `None` when the whole repository is the checkpoint."""
    bytes: int | None
    """The size of its weights, with all splits or shards. `None` if the Hub did not give it."""


class Estimate(Record):
    """The model in one quantization and at one context, on one GPU that is large enough."""

    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    """The engine whose figures these are."""
    engine_version: str
    """The release or build that is modelled."""
    quant: str
    """The quantization's canonical name."""
    context: int
    """Tokens in each sequence."""
    batch: int
    """Sequences held at once."""
    kv_type: str
    """The type of the cache."""
    weights_bytes: int
    """All tensors, a projector's included."""
    host_weights_bytes: int
    """The weights that the engine keeps in RAM in any case."""
    cache_bytes: int
    """Keys, values and recurrent state."""
    compute_bytes: int
    """Working memory."""
    overhead_bytes: int
    """The runtime's own memory, such as the CUDA context."""
    total_bytes: int
    """What the GPU holds: the weights that are not in RAM, and the three other parts."""
    basis: Bases
    """How far each part can be trusted."""
    fits: list[Fit]
    """One for each rig, in order."""
    quality: Quality | None
    """What the quantization typically costs; `None` if no measurement covers it."""
    download: Download | None
    """Where this quantization can be had, if that is not the model's own repository."""
    draft_bytes: int | None
    """What the draft model adds to the GPU. It is already counted in the totals."""


class Alternative(Record):
    """A way to run the model."""

    change: Literal["shorter-context", "quantized-cache", "more-cards", "other-engine", "smaller-quant", "smaller-quant-and-cache", "as-asked", "best-quant", "fewer-options", "settings", "wired-limit", "fewer-gpus", "replicas", "longest-context", "offload"]
    quant: str
    bits_per_weight: float
    """The size of the weights over their count."""
    context: int
    kv_type: str
    fit: Fit
    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    label: str
    """The way in words."""
    quality: Quality | None
    options: dict[str, str | None]
    """The options that give this way when they replace the request's own. `null` leaves one out."""
    download: Download | None
    """Where this quantization can be had, if that is not the model's own repository."""
    engine_version: str
    """This and the rest are as in an estimate."""
    weights_bytes: int
    total_bytes: int
    draft_bytes: int | None
    basis: Bases


class Advice(Record):
    """What to run on one rig, and what else it could do."""

    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    quant: str
    """The table's most usual quantization."""
    context: int
    """The table's most usual context."""
    fit: Fit
    """That quantization and context on the rig."""
    choice: Alternative | None
    """The set-up that the answer is about, on this rig; `null` if nothing runs there."""
    runs_as_asked: bool
    """Whether there is a choice that keeps all that was asked for, the speed too. Otherwise it is the nearest
    that runs."""
    alternatives: list[Alternative]
    """Changes to the most usual cell that fit with headroom, in the order that a person would choose them."""
    offloads: list[Alternative]
    """Ways under another engine that run with a part of the model in RAM."""


class ListPrice(Record):
    """A cloud instance's price on demand. Other providers, and longer terms, may cost far less."""

    provider: str
    region: str
    date: str
    """The day on which the provider's list was read."""
    instance: str
    usd_per_hour: float
    """For one such instance."""


class Deployment(Record):
    """A rig and a layout that serve the users asked for."""

    asked_rig: str
    """The name of the rig that was asked about, whose kind of GPU the plan has."""
    change: Literal["shorter-context", "quantized-cache", "more-cards", "other-engine", "smaller-quant", "smaller-quant-and-cache", "as-asked", "best-quant", "fewer-options", "settings", "wired-limit", "fewer-gpus", "replicas", "longest-context", "offload"]
    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    quant: str
    kv_type: str
    context: int
    """The longest sequence."""
    average_context: int
    """The length that `sequences` counts in."""
    users: int
    servers: int
    """Independent servers behind a load balancer. `fit` and `options` describe one of them."""
    gpus: int
    """The GPUs of all servers."""
    sequences: int | None
    """The sequences that all servers hold together."""
    layout: str
    """The parallelism in words, such as `TP 8, PP 2`."""
    nodes: int
    """The machines of all servers."""
    instances: list[str]
    """Cloud instance types that are such a machine."""
    quality: Quality | None
    download: Download | None
    """Where this quantization can be had, if that is not the model's own repository."""
    options: dict[str, str]
    """The options that give `fit` when they replace the request's own."""
    fit: Fit
    load: Load | None
    """That of all servers together."""
    list_price: ListPrice | None
    """What one such machine costs to rent, where a list price is known."""
    label: str
    """The plan in words."""


class EstimateResult(Result):
    """What fits where. It serializes to what `--format json` prints."""

    schema: int
    """The version of this layout. Adding a field does not raise it."""
    warnings: list[Warning]
    """What was assumed, and what else a reader should know."""
    model: Summary
    """The model's identity and dimensions."""
    estimates: list[Estimate]
    """One for each quantization and context."""
    advice: list[Advice]
    """What to run, for each engine and rig."""
    ram_bandwidth_gbs: float
    """The RAM's speed that the speeds of offloads rest on, in GB/s."""
    plans: list[Deployment]
    """Rigs and layouts that serve the users asked for, the best first."""
    headline: list[str]
    """The verdict in sentences. Their wording may change in any release."""


class Report(Record):
    """What fits where. It serializes to what `--format json` prints."""

    schema: int
    """The version of this layout. Adding a field does not raise it."""
    warnings: list[Warning]
    """What was assumed, and what else a reader should know."""
    model: Summary
    """The model's identity and dimensions."""
    estimates: list[Estimate]
    """One for each quantization and context."""
    advice: list[Advice]
    """What to run, for each engine and rig."""
    ram_bandwidth_gbs: float
    """The RAM's speed that the speeds of offloads rest on, in GB/s."""
    plans: list[Deployment]
    """Rigs and layouts that serve the users asked for, the best first."""
    headline: list[str]
    """The verdict in sentences. Their wording may change in any release."""


class PlannedServer(Record):
    model: str
    """The model's id."""
    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    quant: str
    context: int
    kv_type: str
    share: float | None
    """The value of its engine's flag for a share of the memory; `null` if it needs none."""
    total_bytes: int
    """What it takes of all of its GPUs."""
    notes: list[str]
    """Sentences that go with its command."""


class ServerShare(Record):
    name: str
    bytes: int
    """With its whole KV pool. For a server that does not start, this is what it asks for."""


class SharedGpu(Record):
    """One GPU, and what each server takes of it."""

    gpu: str
    """The GPU's name."""
    capacity_bytes: int
    reserved_bytes: int
    """What other programs hold."""
    servers: list[ServerShare]
    """Those that use it, in the order in which they start."""
    total_bytes: int
    """What they take together."""


class TogetherReport(Record):
    """The models on one rig at once."""

    verdict: Literal["fits", "tight", "offload", "no"]
    """`fits`, `tight` or `no`. Nothing is offloaded."""
    commands: list[str]
    """One for each model, in order, to start one after another. There are none under `no`."""
    servers: list[PlannedServer]
    """One for each model. Under `no`, it is the smallest set-up that was tried."""
    gpus: list[SharedGpu]
    """Each GPU of the rig. There are none under `no`."""


class CompareResult(Result):
    """The answer for each of several models."""

    schema: int
    warnings: list[Warning]
    """Those of all reports. One that is not about every model starts with the names."""
    reports: list[Report]
    """One for each model that could be sized, in order."""
    headline: list[str]
    """How many of the models fit each rig, in sentences."""
    together: TogetherReport | None
    """The plan of `--together`, in which each model has less memory than in its own report."""


class LiveMemory(Record):
    """The tensors that are allocated on a GPU at one moment."""

    moment: Literal["end-of-forward", "start-of-backward", "in-a-layer", "end-of-backward", "optimizer-step"]
    weights_bytes: int
    gradients_bytes: int
    optimizer_bytes: int
    activations_bytes: int
    logits_bytes: int


class Saving(Record):
    flag: str
    options: dict[str, str]
    """The same by name, where a switch is `true`."""
    saves_bytes: int
    """What it saves on each GPU, after the changes before it."""


class TrainFit(Record):
    """An estimate on one rig."""

    gpu: str
    count: int
    verdict: Literal["fits", "tight", "offload", "no"]
    reason: str
    sharding: Literal["ddp", "zero1", "zero2", "zero3", "fsdp"] | None
    cards_needed: int | None
    """The fewest such GPUs that hold it, with or without headroom."""
    max_batch: int
    """The largest batch on each GPU that fits with headroom; 0 if none does."""
    at_peak: LiveMemory
    devices: list[Device]
    changes: list[Saving]
    """The options to add together, if it does not fit."""
    changes_suffice: bool | None
    """Whether it fits with headroom after those changes."""
    max_batch_sharding: Literal["ddp", "zero1", "zero2", "zero3", "fsdp"] | None
    """The sharding that the largest batch takes."""


class TrainEstimate(Record):
    """One method at one context. Its figures are for a step on one GPU, with no sharding."""

    method: Literal["full", "lora", "qlora"]
    precision: Literal["fp32", "bf16-autocast", "mixed", "bf16", "fp16-autocast"]
    optimizer: Literal["adamw-8bit", "paged-adamw-32bit", "sgd", "sgd-momentum", "adamw", "adamw-torch", "paged-adamw-8bit"]
    attention: Literal["sdpa", "eager", "flash"]
    checkpointing: bool
    fused_loss: bool
    lora_rank: int | None
    """`None` in full tuning."""
    lora_targets: str | None
    context: int
    batch: int
    trainable_parameters: int
    weights_bytes: int
    gradients_bytes: int
    optimizer_bytes: int
    activations_bytes: int
    logits_bytes: int
    peak_bytes: int
    """PyTorch's allocated peak, which is less than the sum of the parts."""
    overhead_bytes: int
    total_bytes: int
    basis: Bases
    fits: list[TrainFit]


class Setup(Record):
    """The run that fits a rig with the fewest changes, or the smallest run if none fits."""

    gpu: str
    count: int
    verdict: Literal["fits", "tight", "offload", "no"]
    flags: list[str]
    """The options to add to those that were given."""
    options: dict[str, str]
    """The same by name, where a switch is `true`."""
    trainer: Literal["unsloth", "trainer", "trl"]
    method: Literal["full", "lora", "qlora"]
    context: int
    batch: int
    sharding: Literal["ddp", "zero1", "zero2", "zero3", "fsdp"] | None
    total_bytes: int
    """What it needs on each GPU."""
    available_bytes: int
    """What the smallest GPU has free."""
    cards_needed: int | None
    """The fewest such GPUs that hold it."""
    code: list[str]
    """Lines of Python that set the run up; empty if it does not fit."""
    estimate: TrainEstimate
    """Its figures, with one fit."""


class TrainResult(Result):
    """The memory of fine-tuning."""

    schema: int
    headline: list[str]
    """The verdict, in sentences."""
    warnings: list[Warning]
    model: Summary
    trainer: Literal["unsloth", "trainer", "trl"]
    """The library whose defaults were taken."""
    setups: list[Setup]
    """For each rig, the set-up to start from. They are for the first context."""
    estimates: list[TrainEstimate]


class GpuCount(Record):
    gpu: str
    cards_needed: int | None


class Figure(Record):
    rule: Literal["times-1.2", "accelerate", "can-it-run", "llm-vram-calculator", "vram-estimator", "adam-3x"]
    task: Literal["inference", "training", "lora"]
    quant: str
    context: int
    batch: int
    total_bytes: int
    parts: dict[str, int]
    cards_needed: int | None
    """The GPUs that the rule calls for, of the first rig's kind."""
    fits: list[GpuCount]
    own_bytes: int | None
    """This program's figure on one GPU that is large enough, and what it is for."""
    own_setup: str | None
    own_is_assumed: bool
    credit: str
    difference: str


class AccelerateRow(Record):
    dtype: str
    largest_layer_bytes: int
    total_bytes: int
    training_bytes: int


class RulesResult(Result):
    schema: int
    warnings: list[Warning]
    model: Summary
    rules: list[Figure]
    accelerate: list[AccelerateRow]


class Provenance(Record):
    parameters: str
    layers: str | None
    hidden_size: str | None
    attention_heads: str | None
    kv_heads: str | None
    vocab_size: str | None
    max_context: str | None


class LayerKind(Record):
    count: int
    first_layer: int
    mixer: str
    feed_forward: str
    cache_bytes_per_token: int


class StoredType(Record):
    dtype: str
    elements: int
    bytes: int


class InspectResult(Result):
    schema: int
    warnings: list[Warning]
    model: Summary
    kind: Literal["text-generator", "encoder", "encoder-decoder", "other"]
    derived_from: Provenance
    layer_kinds: list[LayerKind]
    stored_types: list[StoredType]
    tower_parameters: int
    unloaded_bytes: int
    """Buffers, a tied head's copy and multi-token prediction."""
    largest_layer_bytes: int
    cache_bytes_per_token: int
    """At 16 bits, while no window is full."""


class Recommendation(Record):
    """A model, as it would be advised if it were asked for alone."""

    id: str
    """The Hub id."""
    name: str
    """A short name for people."""
    score: float | None
    """The published score of the unquantized model; `null` if it has none."""
    score_source: str | None
    """The score's name, date and credit."""
    released: str | None
    """The year and month of its release, if known."""
    parameters: int
    """With tied weights counted once."""
    active_parameters: int
    """Without the experts that a token does not use."""
    estimate: Estimate
    """The choice as an estimate, with one fit."""


class RigRecommendations(Record):
    """The best models for one rig."""

    gpu: str
    """The rig's canonical name."""
    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    """The engine that every model is sized for."""
    ram_bytes: int | None
    """The most RAM that a model may offload to."""
    min_speed: float
    """The fewest tokens a second that each user may get, where its speed is known."""
    models: list[Recommendation]
    """The scored models from the best down, then the most promising of the others."""


class RecommendResult(Result):
    """The best models for a rig. With several rigs, the fields outside `rigs` are those of the first."""

    schema: int
    warnings: list[Warning]
    """What was assumed, and what else a reader should know."""
    headline: list[str]
    """The answer in a few sentences."""
    gpu: str
    """The rig's canonical name."""
    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    """The engine that every model is sized for."""
    ram_bytes: int | None
    """The most RAM that a model may offload to."""
    min_speed: float
    """The fewest tokens a second that each user may get, where its speed is known."""
    models: list[Recommendation]
    """The scored models from the best down, then the most promising of the others."""
    rigs: list[RigRecommendations]
    """One for each rig, in order."""


class FlagChange(Record):
    """One difference between a command and its correction."""

    written: str | None
    """The flag or variable with its value, in its file's own form; `null` if it is not there yet."""
    corrected: str | None
    """What the correction has in its place; `null` if it is left out."""
    file: str | None
    """The file to change, unless the text was pasted."""
    line: int | None
    """Its line, or for an addition the line that it follows; `null` in a single pasted command."""
    field: str | None
    """The key that it stands under, such as `command` or `environment`."""
    server: str | None
    """The server that it is for, if there are several."""
    shared_with: list[str]
    """The other services that use that line and must keep it, so that the change is for a copy of it."""
    summary: str
    """The change in words. It is all there is where `written` and `corrected` are both `null`."""


class Correction(Record):
    """A way in which all of the servers start."""

    command: str
    """All of their commands on one line. It has the flags of a `--config` written out, and a container of a
    file as a `docker run` with only what bears on the answer."""
    changes: list[FlagChange]
    """How it differs from what was written. These are the flags to blame."""
    in_yaml: bool
    """Whether the changes are to be made in YAML, and not by running `command`."""
    verdict: Literal["fits", "tight", "offload", "no"]
    """The worst among the servers."""
    context: int
    """The first server's."""
    host_bytes: int
    """What they put in RAM."""
    quant: str | None
    """The first server's quantization, if that is another."""
    notes: list[str]
    """Sentences that go with the command."""


class OnRig(Record):
    gpu: str
    """The canonical name of the GPUs that the only command can see, or else of the whole rig."""
    starts: bool
    corrections: list[Correction]
    """Ways in which all start there if they do not as written, the nearest first."""
    gpus: list[SharedGpu]
    """Each GPU of the whole rig, divided by server."""


class ServerReport(Record):
    """One server as it is written, beside those that start before it."""

    name: str
    """Its service's, its workload's or its container's name, or else its model's."""
    file: str | None
    """The file that its command is in, unless the text was pasted."""
    line: int | None
    """Its command's line; `null` for a single pasted command."""
    starts: bool
    """Whether it starts on every rig."""
    model: Summary
    estimates: list[Estimate]
    """What the servers before it hold is in each GPU's `reserved_bytes`."""


class ExplainResult(Result):
    """The report for a command or a deployment as it is written, and what to do if it does not start. Its
    `model` and `estimates` are those of the first server."""

    schema: int
    """The version of this layout. Adding a field does not raise it."""
    warnings: list[Warning]
    """What was assumed, and what else a reader should know."""
    model: Summary
    """The model's identity and dimensions."""
    estimates: list[Estimate]
    """One for each quantization and context."""
    advice: list[Advice]
    """What to run, for each engine and rig."""
    ram_bandwidth_gbs: float
    """The RAM's speed that the speeds of offloads rest on, in GB/s."""
    plans: list[Deployment]
    """Rigs and layouts that serve the users asked for, the best first."""
    headline: list[str]
    """The verdict in sentences. Their wording may change in any release."""
    starts: bool
    """Whether every server starts, with room for its context, on every rig."""
    certain: bool
    """False if something that decides this could not be judged. A warning says what."""
    corrected_command: str | None
    """The `command` of the nearest correction on the first rig where a server does not start."""
    rigs: list[OnRig]
    """One for each rig, in order."""
    servers: list[ServerReport]
    """In the order in which they start."""


class Check(Record):
    file: str | None
    """`None` for a claim that was given as flags."""
    line: int | None
    claim: str
    passed: bool
    doubtful: bool
    """Whether `--strict` would fail it."""
    message: str
    nearest_true_claim: str | None
    error: bool
    """Whether it could not be checked, because it makes no sense or its model cannot be read."""


class CheckResult(Result):
    schema: int
    warnings: list[Warning]
    checks: list[Check]


class Listed(Record):
    """A model of GPU."""

    name: str
    vendor: Literal["nvidia", "amd", "intel", "apple"] | None
    memory_bytes: int
    """The advertised memory."""
    capacity_bytes: int
    """The total that CUDA, ROCm or Metal reports to a program, before the runtime's own context."""
    measured: bool
    """Whether the capacity was seen in a log, and not worked out."""
    bandwidth_gbs: float | None
    compute_capability: float | None
    unified: bool
    """Whether it shares the system's memory, of which it may use only a part."""
    nvlink: bool
    """Whether several of it are normally joined by NVLink, and not by PCIe alone."""
    fp16_tflops: float | None
    """The peak rate of dense FP16 matrix products that accumulate in FP32."""
    price_per_hour: float | None
    """What it costs an hour, if a `gpus.toml` says so."""
    aliases: list[str]


class GpusResult(Result):
    schema: int
    gpus: list[Listed]


class ProposedRig(Record):
    """A rig, and how the model runs on it."""

    gpu: str
    """The rig's canonical name. With several servers, it is that of one."""
    market: Literal["desktop", "unified", "server"]
    label: str
    """The set-up in words."""
    engine: Literal["llama.cpp", "vllm", "transformers", "ollama", "mlx", "sglang"]
    quant: str
    kv_type: str
    context: int
    """The longest sequence."""
    average_context: int
    """The length that `sequences` counts in."""
    users: int
    servers: int
    """Independent servers behind a load balancer. `fit` and `options` describe one of them."""
    gpus: int
    """The GPUs of all servers."""
    sequences: int | None
    """The sequences that all servers hold together."""
    layout: str
    """The parallelism in words, such as `TP 8, PP 2`."""
    nodes: int
    """The machines of all servers."""
    instances: list[str]
    """Cloud instance types that are such a machine."""
    quality: Quality | None
    download: Download | None
    """Where this quantization can be had, if that is not the model's own repository."""
    options: dict[str, str]
    """The options that give `fit` when they replace the request's own."""
    fit: Fit
    load: Load | None
    """That of all servers together."""
    list_price: ListPrice | None
    """What one such machine costs to rent, where a list price is known."""


class HardwareResult(Result):
    """The rigs that run a model well."""

    schema: int
    warnings: list[Warning]
    """What was assumed, and what else a reader should know."""
    model: Summary
    """The model's identity and dimensions."""
    headline: list[str]
    """The answer in a few sentences."""
    min_speed: float
    """The fewest tokens a second that each user gets, where the speed is known."""
    rigs: list[ProposedRig]
    """By market, and in each from the smallest up."""
