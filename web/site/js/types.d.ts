// The library's JSON, with the words that `words=true` adds under `shown`.
// src/serve/typescript.rs writes this file: UPDATE_DOCS=1 cargo test

export type Replies = {
  estimate: Report;
  explain: ExplainReport;
  train: TrainReport;
  rules: RulesReport;
  recommend: Recommendations;
  hardware: HardwareReport;
  gpus: GpuList;
  options: Described;
  rig: RigFacts;
  redact: Redacted;
  search: Found;
  forget: null;
};

export type Report = {
  schema: number;
  warnings: Array<Warning>;
  model: Summary;
  estimates: Array<Estimate>;
  advice: Array<Advice>;
  ram_bandwidth_gbs: number;
  plans: Array<Deployment>;
  headline: Array<string>;
};

export type Warning = {
  code: string;
  message: string;
  severity: Severity;
  shown: {
    message: string;
  };
};

export type Severity = "footnote" | "alert" | "doubt" | "fault";

export type Summary = {
  id: string;
  source: Source;
  revision: string | null;
  architecture: string | null;
  parameters: number;
  active_parameters: number;
  checkpoint_bytes: Bytes | null;
  layers: number | null;
  hidden_size: number | null;
  attention_heads: number | null;
  kv_heads: number | null;
  head_dim: number | null;
  vocab_size: number | null;
  max_context: Tokens | null;
  shown: {
    parameters: string;
    active_parameters: string;
    checkpoint_bytes: string | null;
    max_context: string | null;
  };
};

export type Source = "hub" | "local" | "preset" | "manual" | "ollama";

export type Bytes = number;

export type Tokens = number;

export type Estimate = {
  engine: Engine;
  engine_version: string;
  quant: string;
  context: Tokens;
  batch: number;
  kv_type: string;
  weights_bytes: Bytes;
  host_weights_bytes: Bytes;
  cache_bytes: Bytes;
  compute_bytes: Bytes;
  overhead_bytes: Bytes;
  total_bytes: Bytes;
  basis: Bases;
  fits: Array<Fit>;
  quality: Quality | null;
  download: Download | null;
  draft_bytes: Bytes | null;
  shown: {
    engine: string;
    context: string;
    weights_bytes: string;
    host_weights_bytes: string;
    cache_bytes: string;
    compute_bytes: string;
    overhead_bytes: string;
    total_bytes: string;
    draft_bytes: string | null;
  };
};

export type Engine = "llama.cpp" | "vllm" | "transformers" | "ollama" | "mlx" | "sglang";

export type Bases = {
  weights: Basis;
  cache: Basis;
  compute: Basis;
  overhead: Basis;
};

export type Basis = "exact" | "modelled" | "assumed";

export type Fit = {
  gpu: string;
  count: number;
  verdict: Verdict;
  reason: string;
  cards_needed: number | null;
  longest_context: Tokens | null;
  devices: Array<Device>;
  host_bytes: Bytes;
  gpu_layers: number | null;
  cpu_moe_layers: number | null;
  tensor_parallel: number | null;
  pipeline_parallel: number | null;
  kv_pool_bytes: Bytes | null;
  max_sequences: number | null;
  tokens_per_second: number | null;
  command: string | null;
  kv_pool_tokens: Tokens | null;
  data_parallel: number | null;
  mem_fraction_static: number | null;
  ollama: OllamaStatus | null;
  notes: Array<string>;
  prompt_tokens: Tokens | null;
  prompt_tokens_per_second: number | null;
  load: Load | null;
  untested: string | null;
  prompt_seconds: number | null;
  need: Device | null;
  available_bytes: Bytes;
  shown: {
    reason: string;
    longest_context: string | null;
    host_bytes: string;
    kv_pool_bytes: string | null;
    tokens_per_second: string | null;
    prompt_tokens: string | null;
    prompt_seconds: string | null;
    available_bytes: string;
  };
};

export type Verdict = "fits" | "tight" | "offload" | "no";

export type Device = {
  gpu: string;
  capacity_bytes: Bytes;
  reserved_bytes: Bytes;
  weights_bytes: Bytes;
  cache_bytes: Bytes;
  compute_bytes: Bytes;
  overhead_bytes: Bytes;
  total_bytes: Bytes;
  shown: {
    capacity_bytes: string;
    reserved_bytes: string;
    weights_bytes: string;
    cache_bytes: string;
    compute_bytes: string;
    overhead_bytes: string;
    total_bytes: string;
  };
};

export type OllamaStatus = {
  default_context: Tokens;
  batch: number;
  ps_size_bytes: Bytes;
  gpu_percent: number;
  shown: {
    ps_size_bytes: string;
  };
};

export type Load = {
  tokens_per_second: number;
  tokens_per_second_each: number;
  cost_per_million_tokens: number | null;
  reply_tokens: Tokens;
  shown: {
    tokens_per_second: string;
    tokens_per_second_each: string;
    cost_per_million_tokens: string | null;
    reply_tokens: string;
  };
};

export type Quality = {
  level: QualityLevel;
  kld: number | null;
};

export type QualityLevel = "full" | "excellent" | "good" | "fair" | "poor";

export type Download = {
  repository: string;
  file: string | null;
  bytes: Bytes | null;
  shown: {
    bytes: string | null;
  };
};

export type Advice = {
  engine: Engine;
  quant: string;
  context: Tokens;
  fit: Fit;
  choice: Alternative | null;
  runs_as_asked: boolean;
  alternatives: Array<Alternative>;
  offloads: Array<Alternative>;
  shown: {
    engine: string;
    context: string;
  };
};

export type Alternative = {
  change: Change;
  quant: string;
  bits_per_weight: number;
  context: Tokens;
  kv_type: string;
  fit: Fit;
  engine: Engine;
  label: string;
  quality: Quality | null;
  options: Record<string, string | null>;
  download: Download | null;
  engine_version: string;
  weights_bytes: Bytes;
  total_bytes: Bytes;
  draft_bytes: Bytes | null;
  basis: Bases;
  shown: {
    context: string;
    engine: string;
    weights_bytes: string;
    total_bytes: string;
    draft_bytes: string | null;
  };
};

export type Change = "shorter-context" | "quantized-cache" | "more-cards" | "other-engine" | "smaller-quant" | "smaller-quant-and-cache" | "as-asked" | "best-quant" | "fewer-options" | "settings" | "wired-limit" | "fewer-gpus" | "replicas" | "longest-context" | "offload";

export type Deployment = {
  asked_rig: string;
  change: Change;
  engine: Engine;
  quant: string;
  kv_type: string;
  context: Tokens;
  average_context: Tokens;
  users: number;
  servers: number;
  gpus: number;
  sequences: number | null;
  layout: string;
  nodes: number;
  instances: Array<string>;
  quality: Quality | null;
  download: Download | null;
  options: Record<string, string>;
  fit: Fit;
  load: Load | null;
  list_price: ListPrice | null;
  label: string;
  shown: {
    engine: string;
    context: string;
    average_context: string;
  };
};

export type ListPrice = {
  provider: string;
  region: string;
  date: string;
  instance: string;
  usd_per_hour: number;
  shown: {
    usd_per_hour: string;
  };
};

export type ExplainReport = {
  schema: number;
  warnings: Array<Warning>;
  model: Summary;
  estimates: Array<Estimate>;
  advice: Array<Advice>;
  ram_bandwidth_gbs: number;
  plans: Array<Deployment>;
  headline: Array<string>;
  starts: boolean;
  certain: boolean;
  corrected_command: string | null;
  rigs: Array<OnRig>;
  servers: Array<ServerReport>;
};

export type OnRig = {
  gpu: string;
  starts: boolean;
  corrections: Array<Correction>;
  gpus: Array<SharedGpu>;
};

export type Correction = {
  command: string;
  changes: Array<FlagChange>;
  in_yaml: boolean;
  verdict: Verdict;
  context: Tokens;
  host_bytes: Bytes;
  quant: string | null;
  notes: Array<string>;
  shown: {
    context: string;
    host_bytes: string;
  };
};

export type FlagChange = {
  written: string | null;
  corrected: string | null;
  file: string | null;
  line: number | null;
  field: string | null;
  server: string | null;
  shared_with: Array<string>;
  summary: string;
};

export type SharedGpu = {
  gpu: string;
  capacity_bytes: Bytes;
  reserved_bytes: Bytes;
  servers: Array<ServerShare>;
  total_bytes: Bytes;
  shown: {
    capacity_bytes: string;
    reserved_bytes: string;
    total_bytes: string;
  };
};

export type ServerShare = {
  name: string;
  bytes: Bytes;
  shown: {
    bytes: string;
  };
};

export type ServerReport = {
  name: string;
  file: string | null;
  line: number | null;
  starts: boolean;
  model: Summary;
  estimates: Array<Estimate>;
};

export type TrainReport = {
  schema: number;
  headline: Array<string>;
  warnings: Array<Warning>;
  model: Summary;
  trainer: Trainer;
  setups: Array<Setup>;
  estimates: Array<TrainEstimate>;
  shown: {
    trainer: string;
  };
};

export type Trainer = "unsloth" | "trainer" | "trl";

export type Setup = {
  gpu: string;
  count: number;
  verdict: Verdict;
  flags: Array<string>;
  options: Record<string, string>;
  trainer: Trainer;
  method: Method;
  context: Tokens;
  batch: number;
  sharding: Sharding | null;
  total_bytes: Bytes;
  available_bytes: Bytes;
  cards_needed: number | null;
  code: Array<string>;
  estimate: TrainEstimate;
  shown: {
    trainer: string;
    method: string;
    context: string;
    total_bytes: string;
    available_bytes: string;
  };
};

export type Method = "full" | "lora" | "qlora";

export type Sharding = "ddp" | "zero1" | "zero2" | "zero3" | "fsdp";

export type TrainEstimate = {
  method: Method;
  precision: Precision;
  optimizer: Optimizer;
  attention: AttentionKernel;
  checkpointing: boolean;
  fused_loss: boolean;
  lora_rank: number | null;
  lora_targets: Targets | null;
  context: Tokens;
  batch: number;
  trainable_parameters: number;
  weights_bytes: Bytes;
  gradients_bytes: Bytes;
  optimizer_bytes: Bytes;
  activations_bytes: Bytes;
  logits_bytes: Bytes;
  peak_bytes: Bytes;
  overhead_bytes: Bytes;
  total_bytes: Bytes;
  basis: Bases;
  fits: Array<TrainFit>;
  shown: {
    method: string;
    context: string;
    trainable_parameters: string;
    weights_bytes: string;
    gradients_bytes: string;
    optimizer_bytes: string;
    activations_bytes: string;
    logits_bytes: string;
    peak_bytes: string;
    overhead_bytes: string;
    total_bytes: string;
  };
};

export type Precision = "fp32" | "bf16-autocast" | "mixed" | "bf16" | "fp16-autocast";

export type Optimizer = "adamw-8bit" | "paged-adamw-32bit" | "sgd" | "sgd-momentum" | "adamw" | "adamw-torch" | "paged-adamw-8bit";

export type AttentionKernel = "sdpa" | "eager" | "flash";

export type Targets = string;

export type TrainFit = {
  gpu: string;
  count: number;
  verdict: Verdict;
  reason: string;
  sharding: Sharding | null;
  cards_needed: number | null;
  max_batch: number;
  at_peak: LiveMemory;
  devices: Array<Device>;
  changes: Array<Saving>;
  changes_suffice: boolean | null;
  max_batch_sharding: Sharding | null;
  shown: {
    reason: string;
  };
};

export type LiveMemory = {
  moment: Moment;
  weights_bytes: Bytes;
  gradients_bytes: Bytes;
  optimizer_bytes: Bytes;
  activations_bytes: Bytes;
  logits_bytes: Bytes;
  shown: {
    weights_bytes: string;
    gradients_bytes: string;
    optimizer_bytes: string;
    activations_bytes: string;
    logits_bytes: string;
  };
};

export type Moment = "end-of-forward" | "start-of-backward" | "in-a-layer" | "end-of-backward" | "optimizer-step";

export type Saving = {
  flag: string;
  options: Record<string, string>;
  saves_bytes: Bytes;
  shown: {
    saves_bytes: string;
  };
};

export type RulesReport = {
  schema: number;
  warnings: Array<Warning>;
  model: Summary;
  rules: Array<Figure>;
  accelerate: Array<AccelerateRow>;
};

export type Figure = {
  rule: Rule;
  task: Task;
  quant: string;
  context: Tokens;
  batch: number;
  total_bytes: Bytes;
  parts: Record<string, Bytes>;
  cards_needed: number | null;
  fits: Array<GpuCount>;
  own_bytes: Bytes | null;
  own_setup: string | null;
  own_is_assumed: boolean;
  credit: string;
  difference: string;
  shown: {
    context: string;
    total_bytes: string;
    own_bytes: string | null;
    difference: string;
  };
};

export type Rule = "times-1.2" | "accelerate" | "can-it-run" | "llm-vram-calculator" | "vram-estimator" | "adam-3x";

export type Task = "inference" | "training" | "lora";

export type GpuCount = {
  gpu: string;
  cards_needed: number | null;
};

export type AccelerateRow = {
  dtype: string;
  largest_layer_bytes: Bytes;
  total_bytes: Bytes;
  training_bytes: Bytes;
  shown: {
    largest_layer_bytes: string;
    total_bytes: string;
    training_bytes: string;
  };
};

export type Recommendations = {
  schema: number;
  warnings: Array<Warning>;
  headline: Array<string>;
  gpu: string;
  engine: Engine;
  ram_bytes: Bytes | null;
  min_speed: number;
  models: Array<Recommendation>;
  rigs: Array<RigRecommendations>;
  shown: {
    engine: string;
    ram_bytes: string | null;
  };
};

export type Recommendation = {
  id: string;
  name: string;
  score: number | null;
  score_source: string | null;
  released: string | null;
  parameters: number;
  active_parameters: number;
  estimate: Estimate;
  shown: {
    score: string | null;
    parameters: string;
    active_parameters: string;
  };
};

export type RigRecommendations = {
  gpu: string;
  engine: Engine;
  ram_bytes: Bytes | null;
  min_speed: number;
  models: Array<Recommendation>;
  shown: {
    engine: string;
    ram_bytes: string | null;
  };
};

export type HardwareReport = {
  schema: number;
  warnings: Array<Warning>;
  model: Summary;
  headline: Array<string>;
  min_speed: number;
  rigs: Array<ProposedRig>;
};

export type ProposedRig = {
  gpu: string;
  market: Market;
  label: string;
  engine: Engine;
  quant: string;
  kv_type: string;
  context: Tokens;
  average_context: Tokens;
  users: number;
  servers: number;
  gpus: number;
  sequences: number | null;
  layout: string;
  nodes: number;
  instances: Array<string>;
  quality: Quality | null;
  download: Download | null;
  options: Record<string, string>;
  fit: Fit;
  load: Load | null;
  list_price: ListPrice | null;
  shown: {
    engine: string;
    context: string;
    average_context: string;
  };
};

export type Market = "desktop" | "unified" | "server";

export type GpuList = {
  schema: number;
  gpus: Array<Listed>;
};

export type Listed = {
  name: string;
  vendor: Vendor | null;
  memory_bytes: Bytes;
  capacity_bytes: Bytes;
  measured: boolean;
  bandwidth_gbs: number | null;
  compute_capability: number | null;
  unified: boolean;
  nvlink: boolean;
  fp16_tflops: number | null;
  price_per_hour: number | null;
  aliases: Array<string>;
  shown: {
    memory_bytes: string;
    capacity_bytes: string;
  };
};

export type Vendor = "nvidia" | "amd" | "intel" | "apple";

export type Described = {
  engines: Array<Engine>;
  commands: Record<string, Array<OptionGroup>>;
  names: Record<string, string>;
  most_gpus: number;
};

export type OptionGroup = {
  heading: string;
  engines: Array<Engine>;
  options: Array<OptionInfo>;
};

export type OptionInfo = {
  name: string;
  short: string | null;
  aliases: Array<string>;
  hidden_aliases: Array<string>;
  value_name: string | null;
  choices: Array<string>;
  is_list: boolean;
  is_local: boolean;
  help: string;
};

export type RigFacts = {
  name: string;
  count: number;
  is_apple: boolean;
  is_unified: boolean;
  has_adjustable_limit: boolean;
  engines: Array<Engine>;
};

export type Redacted = {
  command: string;
};

export type Found = {
  models: Array<SearchHit>;
};

export type SearchHit = {
  id: string;
  downloads: number;
  shown: {
    downloads: string | null;
  };
};

export type Failure = {
  error: ErrorReport;
};

export type ErrorReport = {
  kind: ErrorKind;
  message: string;
  hint: string | null;
  misspelt: string | null;
  suggestions: Array<string>;
  needs: NeededOption | null;
  server: string | null;
  shown: {
    message: string;
    hint: string | null;
  };
};

export type ErrorKind = "usage" | "broken" | "hub";

export type NeededOption = "token" | "model";
