// What the page shows after an error, and the ways out of it.

import { modelBox } from "../controls/model.js";
import { card, html, present } from "../dom.js";
import { labelOf } from "../labels.js";
import { change, retry } from "../state.js";
import { richText } from "./text.js";

/** @import { Failure } from "../backend/failure.js" */
/** @import { Options, View } from "../page.js" */

const TITLES = {
  usage: "That cannot be sized as asked",
  broken: "This model could not be read",
  hub: "The model could not be fetched",
};

/** The model that was last given for a pasted command, to offer again once that is edited. */
let lastModel = "";

/**
 * @param {string} label
 * @param {() => void} action
 */
export function actionButton(label, action) {
  return html("button", { type: "button", "data-key": label, onclick: action }, label);
}

/**
 * Asks which model a pasted command's path or variable stands for.
 * @param {string | null | undefined} server
 * @param {Options} state
 */
function modelQuestion(server, state) {
  /** @param {string} model */
  function choose(model) {
    lastModel = model;
    change({ model: server ? present([state.model, `${server}=${model}`]).join(", ") : model });
  }
  const label = server ? `The model of ${server}` : "The command's model";
  const box = modelBox("needed-model", label, choose);
  const last = lastModel;
  return [
    html("div", { class: "picker" }, html("label", { for: box.input.id }, label), box.element),
    last && actionButton(`Use ${last} again`, () => choose(last)),
  ];
}

/**
 * @param {Failure} failure
 * @param {Options} state
 * @param {{ reset?: () => void, addToken?: () => void }} can
 */
export function waysOut({ report }, state, { reset, addToken }) {
  const { kind, misspelt, suggestions = [], needs, server } = report;
  if (needs === "model") return present(modelQuestion(server, state));
  if (misspelt === lastModel) lastModel = "";
  // The name may be the draft's, or stand inside a pasted command.
  const holders = ["draft", "model", "command"].filter((it) => state[it]?.includes(misspelt ?? ""));
  const holder = holders.find((name) => state[name] === misspelt) ?? holders[0];
  const corrections = suggestions.map(
    (name) =>
      holder &&
      misspelt &&
      actionButton(`Did you mean ${name}?`, () =>
        change({ [holder]: state[holder]?.replaceAll(misspelt, () => name) ?? name }),
      ),
  );
  const mayBePrivate = needs === "token" || misspelt?.includes("/");
  return present([
    // A command's `models/llama` has the form of a Hub id.
    ...(kind === "hub" && mayBePrivate && state.command && !state.model
      ? modelQuestion(null, state)
      : []),
    ...corrections,
    (kind === "hub" || !kind) && actionButton("Try again", retry),
    kind === "hub" && mayBePrivate && addToken && actionButton("Add a token", addToken),
    kind === "usage" && reset && actionButton("Reset the settings", reset),
  ]);
}

/**
 * The library names an option by its flag. Beside a pasted command, most flags are the engine's own.
 * @param {string} text
 * @param {View | undefined} view
 */
function withLabels(text, view) {
  if (!view) return text;
  return text.replace(/(?<![`\w])--([a-z][a-z\d-]*)/g, (flag, name) => {
    const label = name === "gpu" ? "GPU" : labelOf(name, view);
    const isOurs = view.operand !== "command" || ["draft", "quant", "service"].includes(name);
    return label && isOurs ? `“${label}”` : flag;
  });
}

/**
 * @param {Failure} failure
 * @param {Node[]} ways
 * @param {View} [view]
 */
export function failureCard({ report: { kind, needs }, message, hint }, ways, view) {
  const title = kind ? TITLES[kind] : "The calculator did not answer";
  const isOffline = kind === "hub" && !navigator.onLine;
  const element = card(
    needs === "model" ? "Which model is it?" : isOffline ? "You are offline" : title,
    html("p", {}, richText(withLabels(message, view))),
    hint && needs !== "model" && html("p", { class: "hint" }, richText(withLabels(hint, view))),
    html("div", { class: "actions" }, ways),
  );
  element.classList.add("failure");
  return element;
}
