// A form field for any option that the library describes.

import { html } from "../dom.js";
import { nameOf } from "../labels.js";
import { change } from "../state.js";

/** @import { Child } from "../dom.js" */
/** @import { Control } from "../page.js" */
/** @import { OptionInfo } from "../types.js" */

/**
 * @param {string} label
 * @param {HTMLElement} input
 * @param {Child | Child[]} [help]
 */
export function labelled(label, input, help) {
  const note = help && html("small", { id: `${input.id}-help` }, help);
  if (note) input.setAttribute("aria-describedby", note.id);
  return html("div", { class: "field" }, html("label", { for: input.id }, label), input, note);
}

/**
 * Gives a select these choices and this value. A value from a link that is not among them is added.
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} choices
 * @param {string} value
 */
export function setChoices(select, choices, value) {
  const isListed = choices.some(([choice]) => choice === value);
  const all = isListed ? choices : [...choices, [value, value]];
  const shown = [...select.options].map((option) => [option.value, option.text]);
  // Replacing the options would close the list of someone who is choosing.
  if (JSON.stringify(all) !== JSON.stringify(shown)) {
    select.replaceChildren(...all.map(([value, label]) => html("option", { value }, label)));
  }
  select.value = value;
}

/**
 * Sets a text box when the value in effect changes, and otherwise leaves what is being typed.
 * @param {HTMLInputElement | HTMLTextAreaElement} input
 * @param {string} value
 */
export function setText(input, value) {
  if (input.dataset.shown === value && document.activeElement === input) return;
  input.dataset.shown = value;
  input.value = value;
}

/**
 * A switch shows what is in force. One that is on by default is turned off by its opposite, or not at all.
 * @param {string} name
 * @param {boolean} hasOpposite
 * @returns {[HTMLInputElement, Control["update"]]}
 */
function switchField(name, hasOpposite) {
  const box = html("input", { type: "checkbox" });
  box.addEventListener("change", () => {
    const off = hasOpposite ? "false" : "";
    change({ [name]: box.checked ? "true" : off, ...(hasOpposite && { [`no-${name}`]: "" }) });
  });
  return [
    box,
    (options, { values }) => {
      const value = options[name] || values?.[name];
      box.checked = Boolean(value) && value !== "false";
      box.disabled = !hasOpposite && values?.[name] === "true";
    },
  ];
}

/**
 * @param {OptionInfo} option
 * @returns {[HTMLSelectElement, Control["update"]]}
 */
function choiceField({ name, choices }) {
  const select = html("select", { onchange: () => change({ [name]: select.value }) });
  /** @type {[string, string][]} */
  const named = choices.map((choice) => [choice, nameOf(choice)]);
  return [
    select,
    (options, { values }) => {
      const usual = name in options ? undefined : values?.[name];
      const first = usual ? `Default (${nameOf(usual)})` : "Default";
      setChoices(select, [["", first], ...named], options[name] ?? "");
    },
  ];
}

/**
 * @param {string} name
 * @returns {[HTMLInputElement, Control["update"]]}
 */
function textField(name) {
  const input = html("input", {
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    onchange: () => change({ [name]: input.value.trim() }),
  });
  return [input, (options, { values }) => setText(input, options[name] ?? values?.[name] ?? "")];
}

/**
 * @param {OptionInfo} option
 * @param {string} label
 * @param {OptionInfo[]} [others] Those of the same command.
 * @returns {Control}
 */
export function optionField(option, label, others = []) {
  const { name, help, choices, value_name: valueName } = option;
  const hasOpposite = others.some((other) => other.name === `no-${name}`);
  const [input, update] =
    valueName === null
      ? switchField(name, hasOpposite)
      : choices.length > 0
        ? choiceField(option)
        : textField(name);
  input.id = `option-${name}`;
  // The library's messages, the manual and the address know an option by its flag.
  const element = labelled(label, input, [help, " ", html("code", {}, `--${name}`)]);
  element.classList.toggle("switch", valueName === null);
  return { element, update };
}
