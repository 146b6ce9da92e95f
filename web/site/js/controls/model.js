// The model box, with the other ways to give a model: its dimensions, or a local file.

import { ask } from "../backend/index.js";
import { html } from "../dom.js";
import { labelOf } from "../labels.js";
import { change, cleared } from "../state.js";
import { combobox } from "./combobox.js";
import { optionField } from "./fields.js";

/** @import { Changes, Control } from "../page.js" */
/** @import { Described, OptionGroup, OptionInfo } from "../types.js" */

/** A pause in typing, after which the Hub is searched. */
const SEARCH_DELAY_MS = 150;

/** @param {OptionGroup} group */
export function isDimensions({ heading }) {
  return heading.startsWith("Dimensions");
}

/** @param {Described} described */
export function dimensionsOf(described) {
  return described.commands.estimate?.find(isDimensions)?.options ?? [];
}

/**
 * Removes the model, and the options that only make sense for that one.
 * @param {OptionInfo[]} dimensions
 * @returns {Changes}
 */
export function withoutModel(dimensions) {
  const names = dimensions.map(({ name }) => name);
  return cleared(["model", "file", "revision", "quant", "draft", ...names]);
}

/**
 * A box that searches the Hub.
 * @param {string} id
 * @param {string} label
 * @param {(model: string) => void} choose
 */
export function modelBox(id, label, choose) {
  const box = combobox({
    id,
    label,
    placeholder: "Search, or paste a link",
    choose,
    // A whole id may be a private model's, which no search finds.
    isComplete: (text) => text === "" || /[/:]/.test(text),
    async suggest(text) {
      await new Promise((resolve) => setTimeout(resolve, SEARCH_DELAY_MS));
      const hasTypedOn = text !== box.input.value.trim();
      if (text === "" || text.includes("://") || hasTypedOn) return [];
      // Without suggestions, the box still takes a full id.
      const { models } = await ask("search", { text }).catch(() => ({ models: [] }));
      return models.map(({ id, shown }) => ({ value: id, note: shown.downloads ?? "" }));
    },
  });
  return box;
}

/**
 * @param {OptionInfo[]} dimensions
 * @param {HTMLElement[]} extras More buttons to put under the box.
 * @returns {Control}
 */
export function modelPicker(dimensions, extras) {
  const box = modelBox("model", "Model", (model) => change({ ...withoutModel(dimensions), model }));
  const fields = dimensions.map((option) =>
    optionField(option, labelOf(option.name) ?? option.name),
  );
  const byHand = html(
    "details",
    { id: "dimensions" },
    html("summary", {}, "Type dimensions"),
    html(
      "div",
      { class: "dimensions" },
      fields.map(({ element }) => element),
    ),
  );

  return {
    element: html(
      "div",
      { class: "picker" },
      html("label", { for: "model" }, "Model"),
      box.element,
      html("div", { class: "extras" }, byHand, extras),
    ),
    update(options, inEffect) {
      box.show(options.model ?? options.file ?? "");
      for (const field of fields) field.update(options, inEffect);
      if (dimensions.some(({ name }) => name in options)) byHand.open = true;
    },
  };
}
