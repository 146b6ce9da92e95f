// The page's own types. Those of the library's JSON are in types.d.ts.

import type { Estimate, Replies, RigFacts } from "./types.js";

/** Long option names and their values, as on the command line. */
export type Options = Record<string, string>;
/** New values of options. An empty one, or null, removes the option. */
export type Changes = Record<string, string | null>;

export type Ask = <Call extends keyof Replies>(
  call: Call,
  options: Options,
) => Promise<Replies[Call]>;

export interface Backend {
  ask: Ask;
  /** What only the library in the browser does. The server has this machine's token and GPUs. */
  browser?: {
    setToken(token: string): void;
    /** Gives the value of the option `file` that stands for them. A name may have folders in it. */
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
  /** What other options are when they are not given, as they would be typed. */
  values?: Options;
  rig?: RigFacts;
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
