// Servers that share a rig, and the changes to make in the file that starts them.

import { html } from "../dom.js";
import { deviceBars, part } from "./bars.js";
import { copyable } from "./copyable.js";
import { badge } from "./verdict.js";

/** @import { ServerReport, FlagChange, SharedGpu } from "../types.js" */

/** Classes in results.css. */
const COLORS = ["weights", "cache", "compute", "gradients", "optimizer", "offloaded"];

/**
 * @param {ServerReport[]} servers
 * @param {SharedGpu[]} gpus
 */
export function sharedBars(servers, gpus) {
  const names = servers.map(({ name }) => name);
  /** @param {SharedGpu} gpu */
  const partsOf = (gpu) =>
    gpu.servers.map((it) =>
      part(it.name, COLORS[names.indexOf(it.name) % COLORS.length] ?? "", it, "bytes"),
    );
  // Commands and deployment files count GPUs from 0.
  return deviceBars(gpus, partsOf, undefined, 0);
}

/** @param {ServerReport[]} servers */
export function serverList(servers) {
  const item = (/** @type {ServerReport} */ { name, line, model, estimates: [estimate] }) => {
    const fit = estimate?.fits[0];
    if (!estimate || !fit) return null;
    const facts = `${model.id} (${estimate.shown.weights_bytes}) at ${estimate.shown.context} context`;
    return html(
      "li",
      {},
      html("b", {}, name),
      line === null ? " " : `, line ${line} `,
      badge(fit.verdict),
      html("p", { class: "note" }, `${facts}: ${fit.reason}.`),
    );
  };
  return html("ol", { class: "steps" }, servers.map(item));
}

/** @param {FlagChange[]} changes */
export function changeList(changes) {
  const item = (
    /** @type {FlagChange} */ {
      line,
      field,
      server,
      shared_with: others,
      written,
      corrected,
      summary,
    },
    /** @type {number} */ index,
  ) =>
    html(
      "li",
      {},
      html("b", {}, line === null ? "In the command" : `Line ${line}`),
      field && `, under ${field}`,
      others.length > 0 &&
        `, in a copy for ${server ?? "this service"} (${others.join(", ")} must keep it)`,
      written === null
        ? `: ${corrected === null ? summary : "add"}`
        : [
            corrected === null ? ": leave out" : ": in the place of",
            html("pre", { class: "written" }, written),
          ],
      corrected !== null && copyable(corrected, `change ${index + 1}`),
    );
  return html("ul", { class: "steps" }, changes.map(item));
}
