// The top of an answer: the library's verdict in its own words, and the main figures.

import { html, present } from "../dom.js";

/** @import { Child } from "../dom.js" */
/** @import { Summary, Verdict } from "../types.js" */

/** @param {Verdict} verdict */
export function badge(verdict) {
  return html("span", { class: `badge ${verdict}` }, verdict);
}

/** @param {Summary} model */
export function modelLine(model) {
  const isSparse = model.active_parameters < model.parameters;
  const facts = present([
    model.id !== "." && model.id,
    `${model.shown.parameters} parameters`,
    isSparse && `${model.shown.active_parameters} active`,
    model.shown.max_context && `up to ${model.shown.max_context} context`,
  ]);
  return html("p", { class: "note" }, facts.join(" · "));
}

/** @param {[name: string, value: string | null | undefined][]} figures Those with no value are left out. */
export function figureList(figures) {
  return html(
    "dl",
    { class: "figures" },
    figures
      .filter(([, value]) => value)
      .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
  );
}

/**
 * @param {string[]} headline
 * @param {Verdict | undefined} verdict
 * @param {(Child | Child[])[]} children
 */
export function verdictCard([first, ...rest], verdict, ...children) {
  return html(
    "div",
    { class: `card verdict ${verdict ?? ""}` },
    html(
      "div",
      { class: "headline" },
      verdict && html("span", { class: "mark", "aria-hidden": "true" }),
      html("div", {}, html("h2", {}, first), rest.length > 0 && html("p", {}, rest.join(" "))),
    ),
    ...children,
  );
}
