// The page's whole state, which lives in the address: the view, and the command line's options.
// It follows the `#`, which a browser does not send to the site's host.

import { ask } from "./backend/index.js";

/** @import { Changes, Options } from "./types.js" */

/** The options that text is pasted into, which may hold a token. */
const FREE_TEXT = ["command", "model", "draft", "revision"];

/** @type {Map<string, string>} What the library leaves of each pasted text for the address. */
const shareable = new Map();

let state = fromAddress();
let onChange = () => {};

/** @returns {Options} */
function fromAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {Changes} options */
function withoutEmpty(options) {
  const entries = Object.entries(options).filter(([, value]) => value);
  return /** @type {Options} */ (Object.fromEntries(entries));
}

/** @param {Changes} options */
export function addressOf(options) {
  const pairs = Object.entries(withoutEmpty(options)).map(([name, value]) => [
    name,
    shareable.get(value) ?? value,
  ]);
  return `#${new URLSearchParams(pairs.filter(([, value]) => value)).toString().replaceAll("%2F", "/")}`;
}

/**
 * Has the library take the secrets out of a text, and then brings the address up to date. A command
 * stays out of the address until then, and for good if it cannot be read.
 * @param {string} name
 * @param {Changes[string] | undefined} text
 */
async function redact(name, text) {
  if (!text || shareable.has(text)) return;
  shareable.set(text, name === "command" ? "" : text);
  const safe = await ask("redact", { command: text }).catch(() => undefined);
  if (!safe || safe.command === shareable.get(text)) return;
  shareable.set(text, safe.command);
  if (state[name] === text) history.replaceState(null, "", addressOf(state));
}

export function current() {
  return state;
}

/**
 * Shows a change without a step in the history, as while a slider is dragged.
 * @param {Changes} changes
 */
export function preview(changes) {
  state = withoutEmpty({ ...state, ...changes });
  onChange();
}

/**
 * Makes a change that Back undoes.
 * @param {Changes} changes
 */
export function change(changes) {
  for (const name of FREE_TEXT) redact(name, changes[name]);
  const address = addressOf({ ...state, ...changes });
  if (address !== location.hash) history.pushState(null, "", address);
  preview(changes);
}

/**
 * The changes that remove these options.
 * @param {string[]} names
 * @returns {Changes}
 */
export function cleared(names) {
  return Object.fromEntries(names.map((name) => [name, ""]));
}

/** @param {() => void} listener Called at once, and after every change. */
export function watch(listener) {
  onChange = listener;
  addEventListener("popstate", () => {
    state = fromAddress();
    onChange();
  });
  onChange();
}
