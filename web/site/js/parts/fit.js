// One estimate on one rig: its main figures, its bars, and the command that starts it.

import { card, html } from "../dom.js";
import { deviceBars, part } from "./bars.js";
import { copyable } from "./copyable.js";
import { speedFigures } from "./speed.js";
import { richText } from "./text.js";
import { figureList } from "./verdict.js";

/** @import { Alternative, Estimate, Fit } from "../types.js" */
/** @typedef {Estimate | Alternative} Setup */

/** @param {Setup} estimate */
export function setupOf({ quant, shown }) {
  return `${quant} at ${shown.context} context in ${shown.engine}`;
}

/**
 * @param {Setup} estimate
 * @param {Fit} fit
 */
export function fitFigures({ shown, draft_bytes: draft, quality }, fit) {
  // An engine may keep large embeddings in RAM even where all the rest is on the GPU.
  const takesRam = fit.verdict === "offload" || (fit.verdict !== "no" && fit.host_bytes >= 2 ** 30);
  return figureList([
    ["Model size", shown.weights_bytes],
    ["Draft model", draft ? shown.draft_bytes : null],
    ["System RAM", takesRam ? fit.shown.host_bytes : null],
    ["Quality", quality?.level],
    ...speedFigures(fit, shown.context),
    ["Longest context", fit.shown.longest_context],
    ["Size in ollama ps", fit.ollama?.shown.ps_size_bytes],
    ["Users at once", fit.max_sequences ? String(fit.max_sequences) : null],
  ]);
}

/** @param {Fit} fit */
export function offloadNote({ verdict, available_bytes: onGpus, shown }) {
  if (verdict !== "offload" || onGpus === 0) return null;
  const text = `Offloading: ${shown.host_bytes} of it stays in system RAM instead of on the GPU. It runs if that much RAM is free, and more slowly than if it all fitted.`;
  return html("p", { class: "note offload-note" }, text);
}

/**
 * The bars are of what it needs, which goes past the capacity line if the rig does not hold it.
 * @param {Setup} estimate
 * @param {Fit} fit
 */
export function fitBreakdown(estimate, fit) {
  const isAssumed = (/** @type {keyof Setup["basis"]} */ kind) =>
    estimate.basis[kind] === "assumed";
  const isInRam = fit.verdict === "offload" && !fit.need;
  return [
    fitFigures(estimate, fit),
    html("p", { class: "setup" }, html("b", {}, `${setupOf(estimate)}. `), fit.shown.reason),
    ...deviceBars(
      fit.need ? [fit.need] : fit.devices,
      (device) => [
        part("Weights", "weights", device, "weights_bytes", isAssumed("weights")),
        part("KV cache (context)", "cache", device, "cache_bytes", isAssumed("cache")),
        part("Working memory", "compute", device, "compute_bytes", isAssumed("compute")),
        part("Runtime", "overhead", device, "overhead_bytes", isAssumed("overhead")),
      ],
      isInRam ? part("System RAM", "offloaded", fit, "host_bytes") : undefined,
    ),
    offloadNote(fit),
  ];
}

/**
 * @param {Setup} estimate
 * @param {Fit} fit
 */
export function launchCard(estimate, { command, notes }) {
  if (!command) return null;
  const { download, engine_version: version } = estimate;
  const upload = download && [
    " The weights are a separate upload, of which vram-fit has read only the listing: ",
    html(
      "a",
      { href: `https://huggingface.co/${encodeURI(download.repository)}`, target: "_blank" },
      download.repository,
    ),
    ".",
  ];
  return card(
    "Start it",
    copyable(command, "the command"),
    commandNotes(notes),
    html("p", { class: "note" }, `For ${setupOf(estimate)} ${version}.`, upload),
  );
}

/** @param {string[]} notes */
export function commandNotes(notes) {
  return notes.map((note) => html("p", { class: "note" }, richText(note)));
}
