// The table of quantizations and contexts, in which a click picks a cell.

import { card, html } from "../dom.js";
import { change } from "../state.js";
import { revealVerdict } from "../timing.js";
import { inGib } from "./text.js";

/** @import { Estimate } from "../types.js" */
/** @import { Setup } from "./fit.js" */

/** @param {Event} event */
function pick({ currentTarget }) {
  const {
    engine = "",
    quant = "",
    context = "",
  } = /** @type {HTMLElement} */ (currentTarget).dataset;
  change({}, { engine, quant, context });
  // On a wide screen, someone who tries one cell after another keeps their place.
  if (matchMedia("(width < 58rem)").matches) revealVerdict();
}

/**
 * @param {Estimate} estimate
 * @param {Setup} chosen
 */
function cell(estimate, chosen) {
  const { engine, quant, context, shown, fits } = estimate;
  const verdict = fits[0]?.verdict;
  const isAssumed = [estimate.basis.weights, estimate.basis.cache, estimate.basis.compute].includes(
    "assumed",
  );
  const button = html(
    "button",
    {
      type: "button",
      class: `cell ${verdict}`,
      "data-key": `${quant} ${context}`,
      "aria-pressed": String(quant === chosen.quant && context === chosen.context),
      "data-engine": engine,
      "data-quant": quant,
      "data-context": shown.context,
      onclick: pick,
    },
    html("span", { class: "unseen" }, `${quant} at ${shown.context}: `),
    html("b", {}, `${isAssumed ? "~" : ""}${inGib(shown.total_bytes)}`),
    " ",
    html("span", {}, verdict),
  );
  return html("td", {}, button);
}

/**
 * @param {Estimate[][]} rows For each quantization, its estimates from the shortest context up.
 * @param {Setup} chosen
 */
export function tableCard(rows, chosen) {
  const columns = rows[0] ?? [];
  // Speeds are given at the column nearest below the chosen context, so that they can be compared.
  const speedColumn = Math.max(
    0,
    columns.findLastIndex(({ context }) => context <= chosen.context),
  );
  const hasSpeeds = rows.some((row) => row[speedColumn]?.fits[0]?.tokens_per_second);
  const head = html(
    "tr",
    {},
    html("th", { scope: "col" }, "Quant"),
    columns.map(({ shown }) => html("th", { scope: "col" }, shown.context)),
    hasSpeeds &&
      html(
        "th",
        { scope: "col", class: "speed" },
        `Tokens/s at ${columns[speedColumn]?.shown.context}`,
      ),
  );
  const body = rows.map((row) => {
    const speed = row[speedColumn]?.fits[0]?.shown.tokens_per_second;
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, row[0]?.quant, " ", html("small", {}, row[0]?.quality?.level)),
      row.map((estimate) => cell(estimate, chosen)),
      hasSpeeds && html("td", { class: "speed" }, speed ?? "–"),
    );
  });
  const element = card(
    "Every quantization and context",
    html(
      "p",
      { class: "note" },
      "GiB on one large GPU, and what happens on yours. Pick a cell to see it above.",
    ),
    html(
      "div",
      { class: "scrolls" },
      html("table", {}, html("thead", {}, head), html("tbody", {}, body)),
    ),
  );
  element.id = "table";
  return element;
}
