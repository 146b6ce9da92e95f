// Warnings, and what the page shows when it has no answer yet.

import { card, html } from "../dom.js";
import { change, retry } from "../state.js";
import { richText } from "./text.js";

/** @import { View } from "../page.js" */
/** @import { Warning } from "../types.js" */

/** The warnings that the Hub could not be read, which a login or some patience may mend. */
const WORTH_A_RETRY = ["preset", "cached", "uploads-unknown"];

/** @param {Warning[]} warnings */
export function alerts(warnings) {
  const again = () =>
    html("button", { type: "button", class: "link", onclick: retry }, "Try again");
  return warnings
    .filter(({ severity }) => severity !== "footnote")
    .map(({ code, shown }) =>
      html(
        "p",
        { class: "warning" },
        richText(shown.message),
        " ",
        WORTH_A_RETRY.includes(code) && again(),
      ),
    );
}

/** @param {Warning[]} warnings */
export function smallPrint(warnings) {
  const notes = warnings.filter(({ severity }) => severity === "footnote");
  if (notes.length === 0) return null;
  return html(
    "p",
    { class: "note small-print" },
    notes.map(({ shown }) => shown.message).join(" "),
  );
}

/**
 * @param {View} view
 * @param {boolean} takesFiles
 */
export function emptyCard({ operand, examples }, takesFiles) {
  const isModel = operand === "model";
  const element = card(
    isModel ? "Pick a model to begin" : "Paste a command to begin",
    html(
      "p",
      {},
      isModel
        ? "Search above for any model on Hugging Face"
        : "Paste one from a README or a colleague",
      isModel && takesFiles && ", drop a GGUF file or a model's folder here",
      ", or try one of these.",
    ),
    html(
      "div",
      { class: "actions" },
      examples.map(({ label, options }) =>
        html("button", { type: "button", onclick: () => change(options) }, label),
      ),
    ),
  );
  element.classList.add("empty");
  return element;
}

/** @param {string} message */
export function loadingCard(message) {
  const element = card(
    message,
    html(
      "p",
      { class: "note" },
      "Only headers are read, which takes a few seconds at most. You can pick something else meanwhile.",
    ),
    html("div", { class: "skeleton", "aria-hidden": "true" }),
  );
  element.classList.add("loading");
  return element;
}
