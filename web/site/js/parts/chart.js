// Memory against context, with a line for each quantization and one for the rig's capacity.

import { card, html, svg } from "../dom.js";

/** @import { Estimate, Fit } from "../types.js" */
/** @import { Setup } from "./fit.js" */

const GIB = 2 ** 30;
const MARGIN = { top: 24, right: 76, bottom: 26, left: 40 };
const LABEL_HEIGHT = 14;

/**
 * Round steps from zero that reach `most`.
 * @param {number} most
 */
function ticksTo(most) {
  const magnitude = 10 ** Math.floor(Math.log10(most / 6));
  const step = magnitude * ([1, 2, 5].find((times) => most / (magnitude * times) <= 6) ?? 10);
  const count = Math.ceil(most / step) + 1;
  return Array.from({ length: count }, (_, index) => Number((index * step).toPrecision(6)));
}

/**
 * Moves labels apart until none overlaps another.
 * @param {number[]} wanted Their heights, from the top down.
 * @param {number} bottom
 */
function spread(wanted, bottom) {
  let previous = -Infinity;
  return wanted.map((height, index) => {
    const lowest = bottom - (wanted.length - 1 - index) * LABEL_HEIGHT;
    previous = Math.min(Math.max(height, previous + LABEL_HEIGHT), lowest);
    return previous;
  });
}

/**
 * @param {Estimate[][]} rows For each quantization, its estimates from the shortest context up.
 * @param {Setup} chosen
 * @param {Fit} fit
 */
export function chartCard(rows, chosen, fit) {
  const columns = rows[0] ?? [];
  const [shortest = 0, longest = 0] = [columns[0]?.context, columns.at(-1)?.context];
  const grows = rows.some((row) => row[0]?.total_bytes !== row.at(-1)?.total_bytes);
  if (!grows) return null;

  // A phone gets a narrower drawing, since a scaled one would have unreadable text.
  const isNarrow = matchMedia("(width < 40rem)").matches;
  const [width, height] = isNarrow ? [340, 280] : [780, 320];
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];

  const capacity = fit.available_bytes;
  const sizes = rows.flat().map((estimate) => estimate.total_bytes);
  const ticks = ticksTo(Math.max(capacity, ...sizes) / GIB);
  const top = (ticks.at(-1) ?? 1) * GIB;
  const x = (/** @type {number} */ context) =>
    MARGIN.left +
    ((right - MARGIN.left) * Math.log(context / shortest)) / Math.log(longest / shortest);
  const y = (/** @type {number} */ bytes) => bottom - ((bottom - MARGIN.top) * bytes) / top;

  const lines = rows
    .map((row) => ({ row, quant: row[0]?.quant, end: y(row.at(-1)?.total_bytes ?? 0) }))
    .sort((a, b) => a.end - b.end);
  const labelHeights = spread(
    lines.map(({ end }) => end),
    bottom,
  );
  const isLabelled = (/** @type {Estimate} */ { context }, /** @type {number} */ index) =>
    context === longest || (x(longest) - x(context) > 36 && (!isNarrow || index % 2 === 0));

  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${height}`,
      class: "chart",
      role: "img",
      "aria-label": "Memory against context for each quantization. The table has the same figures.",
    },
    capacity > 0 &&
      svg("rect", {
        class: "room",
        x: MARGIN.left,
        y: y(capacity),
        width: right - MARGIN.left,
        height: bottom - y(capacity),
      }),
    svg("text", { x: MARGIN.left - 8, y: 8, "text-anchor": "end" }, "GiB"),
    ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${MARGIN.left} ${y(tick * GIB)}H${right}` }),
      svg("text", { x: MARGIN.left - 8, y: y(tick * GIB), "text-anchor": "end" }, String(tick)),
    ]),
    columns
      .filter(isLabelled)
      .map(({ context, shown }) =>
        svg("text", { x: x(context), y: height - 10, "text-anchor": "middle" }, shown.context),
      ),
    lines.map(({ row, quant, end }, index) =>
      svg(
        "g",
        { class: quant === chosen.quant ? "line chosen" : "line" },
        svg("polyline", {
          points: row.map((it) => `${x(it.context)},${y(it.total_bytes)}`).join(" "),
        }),
        svg("path", {
          class: "leader",
          d: `M${right} ${end}l10 ${(labelHeights[index] ?? end) - end}`,
        }),
        svg("text", { x: right + 13, y: labelHeights[index] }, quant),
      ),
    ),
    capacity > 0 &&
      svg(
        "g",
        { class: "limit" },
        svg("path", { d: `M${MARGIN.left} ${y(capacity)}H${right}` }),
        svg(
          "text",
          { x: MARGIN.left + 6, y: y(capacity) - 10 },
          `${fit.gpu}: ${fit.shown.available_bytes}`,
        ),
      ),
    chosen.context >= shortest &&
      chosen.context <= longest &&
      svg("circle", { class: "here", cx: x(chosen.context), cy: y(chosen.total_bytes), r: 5 }),
  );
  const splitNote =
    "The lines are for one large GPU. Splitting adds buffers on each, which the table counts in its verdicts.";
  const element = card(
    "Memory as the context grows",
    drawing,
    fit.devices.length > 1 && html("p", { class: "note" }, splitNote),
  );
  element.id = "chart";
  return element;
}
