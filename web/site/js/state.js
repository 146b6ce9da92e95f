// The page's whole state: the view, and the command line's options. The address has all of it but
// secrets and long texts, after the `#`, which a browser does not send to the site's host.

import { ask, forgetReplies } from "./backend/index.js";

/** @import { Changes, Options } from "./page.js" */

/** The options that text is pasted into, which may hold a token. */
const FREE_TEXT = ["command", "model", "draft", "revision"];
/** What the question is about. Each has a box of its own, and is never pinned. */
const SUBJECTS = ["model", "file", "gpu", "command", "view"];

/** @type {Map<string, string>} What the library leaves of each pasted text for the address. */
const shareable = new Map();
/** @type {Map<string, Options>} The state of each step. A browser would store it in `history`. */
const steps = new Map();

let state = fromAddress();
/** The state of the history's current step. A preview is not yet in it. */
let recorded = state;
let onChange = () => {};
let isLeaving = false;
let journeys = 0;
let attempts = 0;

/** @param {string} [query] */
function parsed(query) {
  return Object.fromEntries(new URLSearchParams(query));
}

/** @returns {Options} */
function fromAddress() {
  return parsed(location.hash.slice(1));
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
 * @param {string | undefined} text
 */
async function redact(name, text) {
  if (!text || shareable.has(text)) return;
  shareable.set(text, name === "command" ? "" : text);
  const safe = await ask("redact", { command: text }).catch(() => undefined);
  if (!safe || safe.command === shareable.get(text)) return;
  shareable.set(text, safe.command);
  if (recorded[name] === text) history.replaceState(history.state, "", addressOf(recorded));
}

export function current() {
  return state;
}

/**
 * Shows a change without a step in the history, as while a slider is dragged.
 * @param {Changes} changes
 */
export function preview(changes) {
  if (isLeaving) return;
  state = withoutEmpty({ ...state, ...changes });
  onChange();
}

/**
 * Makes this the whole state, in a step that Back undoes.
 * @param {Changes} options
 */
export function go(options) {
  if (isLeaving) return;
  if ((options.view ?? "") !== (state.view ?? "")) journeys++;
  state = withoutEmpty(options);
  for (const name of FREE_TEXT) redact(name, state[name]);
  const names = Object.keys({ ...state, ...recorded });
  if (names.some((name) => state[name] !== recorded[name])) {
    const step = `${performance.timeOrigin} ${steps.size}`;
    steps.set(step, state);
    history.pushState(step, "", addressOf(state));
    recorded = state;
  }
  onChange();
}

/**
 * The state without what clicks on answers have set. `pinned` has what each option was before.
 * @param {Options} options
 */
export function unpinned({ pinned, ...options }) {
  return withoutEmpty({ ...options, ...parsed(pinned) });
}

/**
 * The state after a click on an answer. What that sets is for this model on this GPU only.
 * @param {Options} options
 * @param {Changes} changes
 * @returns {Changes}
 */
export function withPins(options, changes) {
  const names = Object.keys(changes).filter((name) => !SUBJECTS.includes(name));
  const before = Object.fromEntries(names.map((name) => [name, options[name] ?? ""]));
  const pinned = new URLSearchParams({ ...before, ...parsed(options.pinned) });
  return { ...options, ...changes, pinned: pinned.toString() };
}

/**
 * Sets options as the user's own. Another model, GPU or command drops those that were pinned.
 * @param {Changes} changes
 * @param {Changes} [pins] What to pin along with them.
 */
export function change(changes, pins) {
  const isOther = (/** @type {string} */ name) => (changes[name] ?? "") !== (state[name] ?? "");
  const base = SUBJECTS.some((name) => name in changes && isOther(name)) ? unpinned(state) : state;
  const pinned = new URLSearchParams(base.pinned);
  for (const name of Object.keys(changes)) pinned.delete(name);
  const changed = withoutEmpty({ ...base, ...changes, pinned: pinned.toString() });
  go(pins ? withPins(changed, pins) : changed);
}

/**
 * The changes that remove these options.
 * @param {string[]} names
 * @returns {Changes}
 */
export function cleared(names) {
  return Object.fromEntries(names.map((name) => [name, ""]));
}

/** Counts Back, Forward and changes of view, so that what was typed before one is not taken after it. */
export function journey() {
  return journeys;
}

/** Counts the times that the model was to be read again. */
export function attempt() {
  return attempts;
}

/** For when the same question may get another answer: after a fault, a login, or another file. */
export async function retry() {
  await forgetReplies();
  attempts++;
  onChange();
}

/** @param {() => void} listener Called at once, and after every change. */
export function watch(listener) {
  onChange = listener;
  addEventListener("popstate", () => {
    journeys++;
    // A box reports its text when it loses the focus, and that text belongs to the step that was left.
    isLeaving = true;
    if (document.activeElement?.matches("input, textarea")) {
      /** @type {HTMLElement} */ (document.activeElement).blur();
    }
    isLeaving = false;
    state = recorded = steps.get(history.state) ?? fromAddress();
    onChange();
  });
  onChange();
}
