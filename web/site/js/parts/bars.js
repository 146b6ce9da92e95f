// Stacked bars of what each GPU holds, against its capacity.

import { html } from "../dom.js";
import { inGib } from "./text.js";

/** @import { Device } from "../types.js" */
/** @typedef {"capacity_bytes" | "reserved_bytes" | "total_bytes"} Sizes */
/** @typedef {Pick<Device, "gpu" | Sizes> & { shown: Pick<Device["shown"], Sizes> }} Filled */
/**
 * @typedef {object} Part
 * @property {string} name
 * @property {string} color A class in results.css.
 * @property {number} bytes
 * @property {string} size The same in words.
 * @property {boolean} [isAssumed]
 */

/**
 * @template {string} Field
 * @param {string} name
 * @param {string} color
 * @param {Record<NoInfer<Field>, number> & { shown: Record<NoInfer<Field>, string> }} holder
 * @param {Field} field
 * @param {boolean} [isAssumed]
 * @returns {Part}
 */
export function part(name, color, holder, field, isAssumed) {
  return { name, color, bytes: holder[field], size: holder.shown[field], isAssumed };
}

/**
 * A block whose width is a share of its parent's.
 * @param {string} classes
 * @param {number} share
 */
function block(classes, share) {
  const element = html("i", { class: classes });
  element.style.width = `${100 * share}%`;
  return element;
}

/**
 * Neighbours with the same figures share a bar, so that 64 GPUs do not draw 64 of them.
 * @template {Filled} D
 * @param {D[]} devices
 * @param {number} from The number of the first.
 */
function runsOf(devices, from) {
  /** @type {{ device: D, first: number, last: number }[]} */
  const runs = [];
  for (const [index, device] of devices.entries()) {
    const run = runs.at(-1);
    if (run && JSON.stringify(run.device) === JSON.stringify(device)) run.last = index + from;
    else runs.push({ device, first: index + from, last: index + from });
  }
  return runs;
}

/** @param {Part[]} parts */
function legend(parts) {
  return html(
    "ul",
    { class: "legend" },
    parts.map(({ name, color, size, isAssumed }) =>
      html(
        "li",
        {},
        html("i", { class: `${color} ${isAssumed ? "assumed" : ""}` }),
        `${name} `,
        html("b", {}, inGib(size)),
        isAssumed && html("em", {}, " assumed"),
      ),
    ),
  );
}

/**
 * @template {Filled} D
 * @param {D[]} devices
 * @param {(device: D) => Part[]} partsOf
 * @param {Part} [offloaded] What is in system RAM, which gets a bar on the same scale.
 * @param {number} [from] The number of the first GPU.
 */
export function deviceBars(devices, partsOf, offloaded, from = 1) {
  const scale = Math.max(
    offloaded?.bytes ?? 0,
    ...devices.map((it) => Math.max(it.capacity_bytes, it.total_bytes + it.reserved_bytes)),
  );
  // A rig with no GPU has one device, which holds nothing.
  const gpus = devices.filter((device) => device.capacity_bytes > 0);
  const bars = runsOf(gpus, from).map(({ device, first, last }) => {
    const reserved = part(
      "Other programs",
      "reserved",
      /** @type {Filled} */ (device),
      "reserved_bytes",
    );
    const isOver = device.total_bytes + device.reserved_bytes > device.capacity_bytes;
    /** @type {Part[]} */
    const parts = [...partsOf(device), reserved].filter(({ bytes }) => bytes > 0);
    const numbers = first === last ? `GPU ${first}` : `Each of GPUs ${first}–${last}`;
    return html(
      "figure",
      { class: isOver ? "memory over" : "memory" },
      html(
        "figcaption",
        {},
        html("span", {}, devices.length > 1 ? `${numbers}: ${device.gpu}` : device.gpu),
        html(
          "span",
          {},
          isOver && "needs ",
          html("b", {}, inGib(device.shown.total_bytes)),
          ` of ${device.shown.capacity_bytes}`,
        ),
      ),
      html(
        "div",
        { class: "bar", "aria-hidden": "true" },
        block("capacity", device.capacity_bytes / scale),
        parts.map(({ color, bytes, isAssumed }) =>
          block(`${color} ${isAssumed ? "assumed" : ""}`, bytes / scale),
        ),
      ),
      legend(parts),
    );
  });
  return offloaded ? [...bars, plainBar(offloaded, scale)] : bars;
}

/**
 * A thin bar for one figure.
 * @param {Part} part
 * @param {number} scale The bytes that the whole width stands for.
 * @param {string} [note]
 */
export function plainBar({ name, color, bytes, size }, scale, note) {
  return html(
    "figure",
    { class: "memory plain" },
    html("figcaption", {}, html("span", {}, name), html("b", {}, size)),
    html("div", { class: "bar", "aria-hidden": "true" }, block(color, bytes / scale)),
    note && html("p", { class: "note" }, note),
  );
}
