// The table of quantizations and contexts, in which a click picks a cell.

import { card, html } from "../dom.js";
import { gibFigure, speed, tokens } from "../format.js";
import { change } from "../state.js";

/** @import { Estimate, Setup } from "../types.js" */

/** @param {Event} event */
function pick({ currentTarget }) {
  const {
    engine = "",
    quant = "",
    context = "",
  } = /** @type {HTMLElement} */ (currentTarget).dataset;
  change({ engine, quant, context });
}

/**
 * @param {Estimate} estimate
 * @param {Setup} chosen
 */
function cell(estimate, chosen) {
  const { engine, quant, context, total_bytes: total, fits } = estimate;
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
      "data-context": tokens(context),
      onclick: pick,
    },
    html("span", { class: "unseen" }, `${quant} at ${tokens(context)}: `),
    html("b", {}, `${isAssumed ? "~" : ""}${gibFigure(total)}`),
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
  const contexts = rows[0]?.map(({ context }) => context) ?? [];
  // Speeds are given at the column nearest below the chosen context, so that they can be compared.
  const speedColumn = Math.max(
    0,
    contexts.findLastIndex((context) => context <= chosen.context),
  );
  const hasSpeeds = rows.some((row) => row[speedColumn]?.fits[0]?.tokens_per_second);
  const head = html(
    "tr",
    {},
    html("th", { scope: "col" }, "Quant"),
    contexts.map((context) => html("th", { scope: "col" }, tokens(context))),
    hasSpeeds &&
      html(
        "th",
        { scope: "col", class: "speed" },
        `Tokens/s at ${tokens(contexts[speedColumn] ?? 0)}`,
      ),
  );
  const body = rows.map((row) => {
    const perSecond = row[speedColumn]?.fits[0]?.tokens_per_second;
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, row[0]?.quant, " ", html("small", {}, row[0]?.quality?.level)),
      row.map((estimate) => cell(estimate, chosen)),
      hasSpeeds && html("td", { class: "speed" }, perSecond ? speed(perSecond) : "–"),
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
