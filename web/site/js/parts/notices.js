// Warnings, and what the page shows when it has no answer: empty, loading and failed.

import { card, html, present } from "../dom.js";
import { sentence } from "../format.js";
import { change } from "../state.js";
import { richText } from "./text.js";

/** @import { Failure } from "../backend/failure.js" */
/** @import { View, Warning } from "../types.js" */

/** @type {Record<string, string>} */
const FAILURE_TITLES = {
  usage: "That cannot be sized as asked",
  broken: "This model could not be read",
  hub: "The model could not be fetched",
};

/** @param {Warning[]} warnings */
export function alerts(warnings) {
  return warnings
    .filter(({ severity }) => severity !== "footnote")
    .map(({ message }) => html("p", { class: "warning" }, richText(sentence(message))));
}

/** @param {Warning[]} warnings */
export function smallPrint(warnings) {
  const notes = warnings.filter(({ severity }) => severity === "footnote");
  if (notes.length === 0) return null;
  return html(
    "p",
    { class: "note small-print" },
    notes.map(({ message }) => sentence(message)).join(" "),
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
      isModel && takesFiles && ", drop a GGUF file or a config.json here",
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

/**
 * @param {Failure} failure
 * @param {([label: string, action: () => void] | false | undefined)[]} actions
 */
export function failureCard({ kind, message, hint }, actions) {
  const isOffline = kind === "hub" && !navigator.onLine;
  const element = card(
    isOffline ? "You are offline" : (FAILURE_TITLES[kind] ?? "The calculator did not answer"),
    html("p", {}, richText(sentence(message))),
    hint && html("p", { class: "hint" }, richText(sentence(hint))),
    html(
      "div",
      { class: "actions" },
      present(actions).map(([label, action]) =>
        html("button", { type: "button", "data-key": label, onclick: action }, label),
      ),
    ),
  );
  element.classList.add("failure");
  return element;
}
