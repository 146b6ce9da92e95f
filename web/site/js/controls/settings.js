// A view's settings: the few that everyone needs, and every other option folded away.

import { card, html } from "../dom.js";
import { appliesToRig, labelOf, nameOf } from "../labels.js";
import { change, cleared, current, preview, unpinned } from "../state.js";
import { contextControl } from "./context.js";
import { labelled, optionField, setChoices, setText } from "./fields.js";
import { isDimensions } from "./model.js";

/** @import { Control, View } from "../page.js" */
/** @import { Described, Engine, OptionGroup, OptionInfo } from "../types.js" */

/** These are not tied to one engine, but their values are. */
const ENGINE_SPECIFIC_VALUES = ["quant", "kv-type", "engine-version"];

/**
 * @param {OptionGroup} group
 * @param {string | undefined} engine
 */
function appliesTo({ engines }, engine) {
  return engines.length === 0 || engines.some((it) => it === engine);
}

/** @param {OptionGroup[]} groups */
function namesIn(groups) {
  return groups.flatMap(({ options }) => options.map(({ name }) => name));
}

/**
 * @param {string} label
 * @param {Engine[]} ids
 * @param {OptionGroup[]} groups
 * @returns {Control}
 */
function engineControl(label, ids, groups) {
  const select = html("select", { id: "option-engine" });
  select.addEventListener("change", () => {
    const foreign = namesIn(groups.filter((group) => !appliesTo(group, select.value)));
    change({ ...cleared([...foreign, ...ENGINE_SPECIFIC_VALUES]), engine: select.value });
  });
  return {
    element: labelled(label, select, "The program that runs the model."),
    update(options, { engine, rig }) {
      const picked = engine && !options.engine ? ` (${nameOf(engine)})` : "";
      /** @type {[string, string][]} */
      const engines = (rig?.engines ?? ids).map((id) => [id, nameOf(id)]);
      setChoices(select, [["", `Automatic${picked}`], ...engines], options.engine ?? "");
    },
  };
}

/**
 * @param {string} label
 * @returns {Control}
 */
function quantControl(label) {
  let engineInEffect = "";
  const select = html("select", { id: "option-quant" });
  // Several engines have a `bf16`, so the engine whose list this is gets named too. It is only pinned,
  // unless the user's own engine would then come back under a quantization that it lacks.
  select.addEventListener("change", () => {
    const [quant, engine] = [select.value, engineInEffect];
    if (!quant) change({ quant });
    else if (unpinned(current()).engine) change({ quant, engine });
    else change({ quant }, { engine });
  });
  return {
    element: labelled(label, select, "Fewer bits take less memory, and cost quality."),
    update(options, { engine, quant, quants = [] }) {
      engineInEffect = engine ?? options.engine ?? "";
      const picked = quant && !options.quant ? ` (${quant})` : "";
      /** @type {[string, string][]} */
      const choices = quants.map(({ quant, quality }) => [
        quant,
        quality ? `${quant} · ${quality.level}` : quant,
      ]);
      setChoices(select, [["", `Automatic${picked}`], ...choices], options.quant ?? "");
    },
  };
}

/**
 * @param {string} label
 * @returns {Control}
 */
function batchControl(label) {
  const input = html("input", { id: "option-batch", type: "number", min: 1 });
  input.addEventListener("input", () => {
    if (input.value && input.validity.valid) preview({ batch: input.value });
  });
  input.addEventListener("change", () => {
    if (input.reportValidity()) change({ batch: input.value });
  });
  return {
    element: labelled(label, input),
    update: (options, { values }) => setText(input, options.batch ?? values?.batch ?? "1"),
  };
}

/**
 * @param {View} view
 * @param {OptionInfo} option
 * @param {string} label
 * @param {Described} described
 */
function mainControl(view, option, label, { engines, commands }) {
  if (option.name === "engine") return engineControl(label, engines, commands[view.command] ?? []);
  if (option.name === "context") return contextControl(label);
  if (option.name === "batch") return batchControl(label);
  if (option.name === "quant" && view.command === "estimate") return quantControl(label);
  const others = commands[view.command]?.flatMap(({ options }) => options);
  return optionField(option, label, others);
}

/**
 * @param {OptionGroup[]} folded
 * @returns {Control}
 */
function moreOptions(folded) {
  const sections = folded.map((group) => {
    const fields = group.options.map((option) => ({
      name: option.name,
      ...optionField(option, labelOf(option.name) ?? option.name),
    }));
    const title = group.engines.map(nameOf).join(", ") || group.heading;
    const element = html(
      "fieldset",
      {},
      html("legend", {}, title),
      fields.map((it) => it.element),
    );
    return { group, fields, element };
  });
  const names = namesIn(folded);
  const count = html("span", { class: "count" });
  const reset = html("button", { type: "button", onclick: () => change(cleared(names)) }, "Reset");
  const summary = html("summary", {}, "More options", count);

  return {
    element: html(
      "details",
      { class: "more" },
      summary,
      reset,
      sections.map((it) => it.element),
    ),
    update(options, inEffect) {
      const engine = options.engine ?? inEffect.engine;
      for (const { group, fields, element } of sections) {
        for (const field of fields) {
          const applies = appliesTo(group, engine) && appliesToRig(field.name, inEffect.rig);
          // An option that is set stays in sight, so that it can be changed.
          field.element.hidden = !applies && !(field.name in options);
          field.update(options, inEffect);
        }
        element.hidden = fields.every((field) => field.element.hidden);
      }
      const set = names.filter((name) => name in options).length;
      count.textContent = set > 0 ? `${set} set` : "";
      reset.hidden = set === 0;
    },
  };
}

/**
 * @param {View} view
 * @param {Described} described
 * @returns {Control}
 */
export function settingsPanel(view, described) {
  const groups = described.commands[view.command] ?? [];
  const all = groups.flatMap(({ options }) => options);
  const main = Object.entries(view.mainOptions).flatMap(([name, label]) =>
    all
      .filter((it) => it.name === name)
      .map((option) => mainControl(view, option, label, described)),
  );
  const isFolded = (/** @type {OptionInfo} */ { name }) =>
    !(name in view.mainOptions) && labelOf(name) !== undefined;
  const folded = groups
    .map((group) => ({ ...group, options: group.options.filter(isFolded) }))
    .filter((group) => group.options.length > 0 && !isDimensions(group));
  const controls = [...main, moreOptions(folded)];
  return {
    element: card(
      "Settings",
      controls.map((it) => it.element),
    ),
    update(options, inEffect) {
      for (const control of controls) control.update(options, inEffect);
    },
  };
}
