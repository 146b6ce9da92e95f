// Stacked bars of what each GPU holds, against its capacity.

import { html } from "../dom.js";
import { gib, gibFigure } from "../format.js";

/** @import { Device } from "../types.js" */
/** @typedef {Pick<Device, "gpu" | "capacity_bytes" | "reserved_bytes" | "total_bytes">} Filled */
/**
 * @typedef {object} Part
 * @property {string} name
 * @property {string} color A class in results.css.
 * @property {number} bytes
 * @property {boolean} [isAssumed]
 */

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
    parts.map(({ name, color, bytes, isAssumed }) =>
      html(
        "li",
        {},
        html("i", { class: `${color} ${isAssumed ? "assumed" : ""}` }),
        `${name} `,
        html("b", {}, gibFigure(bytes)),
        isAssumed && html("em", {}, " assumed"),
      ),
    ),
  );
}

/**
 * @template {Filled} D
 * @param {D[]} devices
 * @param {(device: D) => Part[]} partsOf
 * @param {number} offloaded The bytes in system RAM, which get a bar on the same scale.
 * @param {number} from The number of the first GPU.
 */
export function deviceBars(devices, partsOf, offloaded = 0, from = 1) {
  const scale = Math.max(
    offloaded,
    ...devices.map((it) => Math.max(it.capacity_bytes, it.total_bytes + it.reserved_bytes)),
  );
  // A rig with no GPU has one device, which holds nothing.
  const gpus = devices.filter((device) => device.capacity_bytes > 0);
  const bars = runsOf(gpus, from).map(({ device, first, last }) => {
    const reserved = { name: "Other programs", color: "reserved", bytes: device.reserved_bytes };
    /** @type {Part[]} */
    const parts = [...partsOf(device), reserved].filter(({ bytes }) => bytes > 0);
    const numbers = first === last ? `GPU ${first}` : `Each of GPUs ${first}–${last}`;
    return html(
      "figure",
      { class: "memory" },
      html(
        "figcaption",
        {},
        html("span", {}, devices.length > 1 ? `${numbers}: ${device.gpu}` : device.gpu),
        html(
          "span",
          {},
          html("b", {}, gibFigure(device.total_bytes)),
          ` of ${gib(device.capacity_bytes)}`,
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
  return offloaded > 0 ? [...bars, plainBar("System RAM", offloaded, scale, "offloaded")] : bars;
}

/**
 * A thin bar for one figure.
 * @param {string} name
 * @param {number} bytes
 * @param {number} scale The bytes that the whole width stands for.
 * @param {string} color
 * @param {string} [note]
 */
export function plainBar(name, bytes, scale, color, note) {
  return html(
    "figure",
    { class: "memory plain" },
    html("figcaption", {}, html("span", {}, name), html("b", {}, gib(bytes))),
    html("div", { class: "bar", "aria-hidden": "true" }, block(color, bytes / scale)),
    note && html("p", { class: "note" }, note),
  );
}
