// The parts of the library's JSON that the page reads. docs/schema.json describes all of it.

/** Long option names and their values, as on the command line. */
export type Options = Record<string, string>;
/** New values of options. An empty one, or null, removes the option. */
export type Changes = Record<string, string | null>;
export type Verdict = "fits" | "tight" | "offload" | "no";

export interface OptionInfo {
  name: string;
  help: string;
  /** Null for an option that is only on or off. */
  value_name: string | null;
  choices: string[];
}

export interface OptionGroup {
  heading: string;
  /** Empty if its options apply to every engine. */
  engines: string[];
  options: OptionInfo[];
}

export interface Warning {
  code: string;
  message: string;
  severity: "footnote" | "alert" | "doubt" | "fault";
}

export interface Model {
  id: string;
  source: string;
  parameters: number;
  active_parameters: number;
  layers: number;
  max_context: number | null;
}

export interface Device {
  gpu: string;
  capacity_bytes: number;
  reserved_bytes: number;
  weights_bytes: number;
  cache_bytes: number;
  compute_bytes: number;
  overhead_bytes: number;
  total_bytes: number;
}

export interface Fit {
  gpu: string;
  verdict: Verdict;
  reason: string;
  longest_context: number | null;
  devices: Device[];
  host_bytes: number;
  max_sequences: number | null;
  tokens_per_second: number | null;
  prompt_tokens: number | null;
  prompt_tokens_per_second: number | null;
  load: Load | null;
  untested: string | null;
  command: string | null;
  notes: string[];
  ollama: { ps_size_bytes: number } | null;
}

export interface Load {
  tokens_per_second: number;
  tokens_per_second_each: number;
  cost_per_million_tokens: number | null;
  reply_tokens: number;
}

export interface Quality {
  level: string;
}

/** What an estimate and a way to run the model have in common. */
export interface Setup {
  engine: string;
  engine_version: string;
  quant: string;
  context: number;
  kv_type: string;
  weights_bytes: number;
  total_bytes: number;
  draft_bytes: number | null;
  basis: Record<"weights" | "cache" | "compute" | "overhead", string>;
  quality: Quality | null;
  download: { repository: string; file: string | null; bytes: number | null } | null;
}

export interface Estimate extends Setup {
  fits: Fit[];
}

export interface Alternative extends Setup {
  label: string;
  options: Changes;
  fit: Fit;
}

export interface Advice {
  engine: string;
  quant: string;
  context: number;
  fit: Fit;
  choice: Alternative | null;
  runs_as_asked: boolean;
  alternatives: Alternative[];
  offloads: Alternative[];
}

export interface Answer {
  headline: string[];
  warnings: Warning[];
}

export interface Report extends Answer {
  model: Model;
  estimates: Estimate[];
  advice: Advice[];
  plans: Plan[];
}

export interface Plan {
  quant: string;
  kv_type: string;
  context: number;
  average_context: number;
  users: number;
  servers: number;
  sequences: number | null;
  layout: string;
  nodes: number;
  instances: string[];
  quality: Quality | null;
  options: Changes;
  fit: Fit;
  load: Load | null;
  list_price: ListPrice | null;
}

export interface ListPrice {
  provider: string;
  region: string;
  date: string;
  instance: string;
  usd_per_hour: number;
}

export interface ProposedRig extends Plan {
  gpu: string;
  market: "desktop" | "unified" | "server";
  label: string;
}

export interface HardwareReport extends Answer {
  model: Model;
  rigs: ProposedRig[];
}

export interface Explanation extends Report {
  starts: boolean;
  certain: boolean;
  rigs: { corrections: Correction[]; gpus: SharedGpu[] }[];
  servers: ExplainedServer[];
}

export interface Correction {
  command: string;
  changes: FlagChange[];
  in_yaml: boolean;
  verdict: Verdict;
  notes: string[];
}

export interface FlagChange {
  written: string | null;
  corrected: string | null;
  line: number | null;
  field: string | null;
  server: string | null;
  shared_with: string[];
  summary: string;
}

export interface ExplainedServer {
  name: string;
  line: number | null;
  model: Model;
  estimates: Estimate[];
}

export interface SharedGpu {
  gpu: string;
  capacity_bytes: number;
  reserved_bytes: number;
  servers: { name: string; bytes: number }[];
}

export interface TrainingFit {
  gpu: string;
  verdict: Verdict;
  reason: string;
  max_batch: number | null;
  at_peak: Record<
    `${"weights" | "gradients" | "optimizer" | "activations" | "logits"}_bytes`,
    number
  >;
  devices: Device[];
  changes: { flag: string; options: Options; saves_bytes: number }[];
  changes_suffice: boolean | null;
}

export interface TrainingEstimate {
  method: string;
  precision: string;
  optimizer: string;
  context: number;
  trainable_parameters: number;
  basis: Estimate["basis"];
  fits: TrainingFit[];
}

export interface TrainingReport extends Answer {
  model: Model;
  estimates: TrainingEstimate[];
  setups: {
    verdict: Verdict;
    flags: string[];
    options: Options;
    trainer: string;
    total_bytes: number;
    available_bytes: number;
    code: string[];
    estimate: TrainingEstimate;
  }[];
}

export interface Rule {
  rule: string;
  task: string;
  quant: string;
  context: number;
  total_bytes: number;
  own_bytes: number | null;
  own_setup: string;
  own_is_assumed: boolean;
  credit: string;
  difference: string;
}

export interface RulesReport {
  warnings: Warning[];
  model: Model;
  rules: Rule[];
}

export interface Recommendation {
  id: string;
  name: string;
  released: string | null;
  score: number | null;
  score_source: string | null;
  parameters: number;
  estimate: Estimate;
}

export interface RigRecommendations {
  gpu: string;
  models: Recommendation[];
}

export interface Recommendations extends Answer {
  rigs: RigRecommendations[];
}

export interface Gpu {
  name: string;
  memory_bytes: number;
  capacity_bytes: number;
  unified: boolean;
  aliases: string[];
}

/** What each call to a back end gives. */
export interface Replies {
  estimate: Report;
  explain: Explanation;
  train: TrainingReport;
  rules: RulesReport;
  recommend: Recommendations;
  hardware: HardwareReport;
  gpus: { gpus: Gpu[] };
  options: { engines: string[]; commands: Record<string, OptionGroup[]> };
  redact: { command: string };
  search: { models: { id: string; downloads: number }[] };
}

export type Ask = <Call extends keyof Replies>(
  call: Call,
  options: Options,
) => Promise<Replies[Call]>;

export interface Backend {
  ask: Ask;
  /** What only the library in the browser does. The server has this machine's token and GPUs. */
  browser?: {
    setToken(token: string): void;
    /** Gives the value of the option `file` that stands for them. */
    setFiles(files: File[]): string;
  };
}

/** What an answer tells the settings: the values in effect, and the choices for this model. */
export interface InEffect {
  engine?: string;
  quant?: string;
  quants?: Estimate[];
  context?: number;
  maxContext?: number | null;
}

/** An answer, ready to be put on the page. */
export interface Shown {
  /** What a screen reader announces. */
  summary: string;
  answer: Node[];
  details: Node[];
  inEffect: InEffect;
}

export interface View {
  /** The library's command, which is also the view's name in the address. */
  command: "estimate" | "train" | "recommend" | "hardware" | "explain" | "rules";
  tab: string;
  question: string;
  promise: string;
  /** What the question is about, beside the GPU. */
  operand: "model" | "command" | null;
  /** The options that are not folded away, with their labels. */
  mainOptions: Record<string, string>;
  examples: { label: string; options: Options }[];
  show(options: Options, ask: Ask): Promise<Shown>;
}

/** A part of the form. It outlives answers, so that it keeps the focus and a slider's drag. */
export interface Control {
  element: HTMLElement;
  update(options: Options, inEffect: InEffect): void;
}
