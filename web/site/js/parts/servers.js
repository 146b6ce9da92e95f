// Servers that share a rig, and the changes to make in the file that starts them.

import { html } from "../dom.js";
import { gib, tokens } from "../format.js";
import { deviceBars } from "./bars.js";
import { copyable } from "./copyable.js";
import { badge } from "./verdict.js";

/** @import { ExplainedServer, FlagChange, SharedGpu } from "../types.js" */

/** Classes in results.css. */
const COLORS = ["weights", "cache", "compute", "gradients", "optimizer", "offloaded"];

/**
 * @param {ExplainedServer[]} servers
 * @param {SharedGpu[]} gpus
 */
export function sharedBars(servers, gpus) {
  const names = servers.map(({ name }) => name);
  const devices = gpus.map((gpu) => ({
    ...gpu,
    total_bytes: gpu.servers.reduce((sum, { bytes }) => sum + bytes, 0),
  }));
  /** @param {SharedGpu} gpu */
  const partsOf = (gpu) =>
    gpu.servers.map(({ name, bytes }) => ({
      name,
      bytes,
      color: COLORS[names.indexOf(name) % COLORS.length] ?? "",
    }));
  // Commands and deployment files count GPUs from 0.
  return deviceBars(devices, partsOf, 0, 0);
}

/** @param {ExplainedServer[]} servers */
export function serverList(servers) {
  const item = (/** @type {ExplainedServer} */ { name, line, model, estimates: [estimate] }) => {
    const fit = estimate?.fits[0];
    if (!estimate || !fit) return null;
    const facts = `${model.id} (${gib(estimate.weights_bytes)}) at ${tokens(estimate.context)} context`;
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
