// A text box with suggestions, after the ARIA combobox pattern. Any text can be entered.

import { html } from "../dom.js";
import { journey } from "../state.js";

/** @typedef {{ value: string, label?: string, note?: string }} Suggestion */

/**
 * @param {object} settings
 * @param {string} settings.id
 * @param {string} settings.label
 * @param {string} settings.placeholder
 * @param {(text: string) => Promise<Suggestion[]>} settings.suggest
 * @param {(value: string) => void} settings.choose
 * @param {(text: string) => boolean} [settings.isComplete] If not, the first suggestion is
 *   highlighted. Enter, Tab and a click elsewhere take the highlighted one.
 */
export function combobox({ id, label, placeholder, suggest, choose, isComplete = () => true }) {
  /** @type {Suggestion[]} */
  let suggestions = [];
  let active = -1;
  let chosen = "";
  // Counts searches, so that a slow one does not replace a later one or reopen the list.
  let searches = 0;
  /** @type {Promise<void> | undefined} The search for what was last typed, until it ends. */
  let pending;

  const list = html("div", {
    id: `${id}-list`,
    class: "suggestions",
    role: "listbox",
    "aria-label": `Suggestions for ${label}`,
    hidden: true,
    // The box must keep the focus, or it would close the list before the click arrives.
    onmousedown: (event) => event.preventDefault(),
  });
  const input = html("input", {
    id,
    placeholder,
    role: "combobox",
    "aria-label": label,
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    enterkeyhint: "go",
    oninput() {
      pending = search(input.value.trim());
    },
    onfocus: () => input.select(),
    onclick: () => search(input.value === chosen ? "" : input.value.trim()),
    // A switch to another window, to look a name up, does not end the typing.
    onblur: () => document.hasFocus() && finish(),
  });
  input.addEventListener("keydown", onKey);
  input.addEventListener("paste", () => {
    // An address is complete as pasted, so it needs no Enter.
    setTimeout(() => {
      if (/^https?:\/\//.test(input.value.trim())) commit(input.value.trim());
    });
  });

  // What was being typed belongs to the step that Back or Forward has left.
  addEventListener("popstate", () => {
    close();
    input.value = chosen;
  });

  /** @param {string} text */
  async function search(text) {
    const turn = ++searches;
    highlight(-1);
    const found = await suggest(text);
    if (turn !== searches) return;
    pending = undefined;
    open(found);
    if (found.length > 0 && text !== "" && !isComplete(text)) highlight(0);
  }

  /** Takes the highlighted suggestion, which may be yet to come, or else the text. */
  async function finish() {
    const [turn, started] = [searches, journey()];
    if (pending && !isComplete(input.value.trim())) {
      input.ariaBusy = "true";
      await pending;
      input.ariaBusy = null;
      if (turn !== searches) return;
    }
    if (started === journey()) commit(suggestions[active]?.value ?? input.value.trim());
  }

  /** @param {Suggestion[]} found */
  function open(found) {
    suggestions = found;
    list.replaceChildren(
      ...found.map(({ value, label, note }, index) =>
        html(
          "div",
          { id: `${id}-${index}`, role: "option", onclick: () => commit(value) },
          html("span", {}, label ?? value),
          note && html("small", {}, note),
        ),
      ),
    );
    list.hidden = found.length === 0;
    input.ariaExpanded = String(!list.hidden);
    highlight(-1);
  }

  function close() {
    searches++;
    pending = undefined;
    open([]);
  }

  /** @param {number} index */
  function highlight(index) {
    active = index;
    for (const [at, option] of [...list.children].entries()) {
      option.ariaSelected = String(at === index);
    }
    const option = list.children[index];
    option?.scrollIntoView({ block: "nearest" });
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
  }

  /** @param {string} value */
  function commit(value) {
    close();
    input.value = value;
    if (value === chosen) return;
    chosen = value;
    choose(value);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const count = suggestions.length;
    if (event.key === "Enter") {
      finish();
    } else if (event.key === "Escape") {
      if (list.hidden) input.value = chosen;
      close();
    } else if (event.key === "ArrowDown") {
      if (list.hidden) search(input.value === chosen ? "" : input.value.trim());
      else highlight((active + 1) % count);
    } else if (event.key === "ArrowUp" && !list.hidden) {
      highlight((active <= 0 ? count : active) - 1);
    } else {
      return;
    }
    event.preventDefault();
  }

  return {
    element: html("div", { class: "combobox" }, input, list),
    input,
    /**
     * Shows the value in effect. Text that is still being typed stays, unless that value changed.
     * @param {string} value
     */
    show(value) {
      if (value === chosen) return;
      chosen = value;
      input.value = value;
    },
  };
}
