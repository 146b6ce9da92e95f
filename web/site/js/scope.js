// Which parts of the page's state a view uses, and which follow the user to another view.

import { dimensionsOf } from "./controls/model.js";
import { DEFAULT_RIG } from "./controls/rig.js";
import { unpinned } from "./state.js";

/** @import { Options, View } from "./page.js" */
/** @import { Described } from "./types.js" */

const RIG_OPTIONS = ["gpu", "macos", "wired-limit", "reserve", "ram", "ram-bandwidth", "shell"];
/** These are the page's own, or have a box above the answer. */
const NOT_SETTINGS = ["view", "pinned", "gpu", "file", "command", "beside"];
const BROWSERS_SHELL = navigator.userAgent.includes("Windows") ? "powershell" : "posix";

/**
 * @param {Options} state
 * @param {(name: string) => boolean} isKept
 */
function only(state, isKept) {
  return Object.fromEntries(Object.entries(state).filter(([name]) => isKept(name)));
}

/**
 * @param {View} view
 * @param {string} name
 * @param {Described} described
 */
export function takes(view, name, { commands }) {
  const options = commands[view.command]?.flatMap((group) => group.options) ?? [];
  return options.some((option) => option.name === name);
}

/**
 * The names in the state that say which model is meant.
 * @param {Described} described
 */
export function modelNames(described) {
  return ["model", "file", "revision", ...dimensionsOf(described).map(({ name }) => name)];
}

/**
 * The state without what the view keeps in its address unused, so that the next view still has it:
 * the model where it is about none, and the user's GPU where it looks for one.
 * @param {View} view
 * @param {Options} state
 * @param {Described} described
 */
function inUse(view, state, described) {
  const parked = [...(view.operand === "model" ? [] : modelNames(described)), "gpu"];
  return only(state, (name) => !parked.includes(name) || takes(view, name, described));
}

/**
 * The state as options of the view's command.
 * @param {View} view
 * @param {Options} state
 * @param {Described} described
 * @returns {Options}
 */
export function optionsFor(view, state, described) {
  const { view: _view, pinned: _pinned, ...options } = inUse(view, state, described);
  // A correction is written for the shell that the pasted command was.
  const printsCommands = view.operand !== "command" && takes(view, "shell", described);
  return {
    ...(takes(view, "gpu", described) && { gpu: DEFAULT_RIG }),
    ...(printsCommands && { shell: BROWSERS_SHELL }),
    ...options,
  };
}

/**
 * The options that bear on the view's answer, beside what it is about.
 * @param {View} view
 * @param {Options} state
 * @param {Described} described
 */
export function settingsOf(view, state, described) {
  const isSetting = (/** @type {string} */ name) =>
    !NOT_SETTINGS.includes(name) && name !== view.operand;
  return only(inUse(view, state, described), isSetting);
}

/**
 * Gives a function for the state that each view starts with when its tab is picked: the rig, and
 * the last model or pasted command. The other options stay behind, since they mean something else
 * there, as `context` does in fine-tuning.
 * @param {Described} described
 */
export function carrier(described) {
  /** @type {Record<"model" | "command", Options>} */
  const last = { model: {}, command: {} };
  const kindOf = (/** @type {View} */ view) => (view.operand === "command" ? "command" : "model");

  return (/** @type {View} */ from, /** @type {Options} */ pinnedState, /** @type {View} */ to) => {
    const state = unpinned(pinnedState);
    last[kindOf(from)] = only(state, (name) =>
      kindOf(from) === "model"
        ? modelNames(described).includes(name)
        : name !== "view" && !RIG_OPTIONS.includes(name),
    );
    const rig = only(
      state,
      (name) => name === "gpu" || (RIG_OPTIONS.includes(name) && takes(to, name, described)),
    );
    return from === to ? pinnedState : { view: to.command, ...rig, ...last[kindOf(to)] };
  };
}
