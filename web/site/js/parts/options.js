// The options that an answer was made with, each of which a click removes.

import { html } from "../dom.js";
import { inWords } from "../labels.js";
import { change } from "../state.js";

/**
 * @param {import("../page.js").Options} settings
 * @param {import("../page.js").View} view
 */
export function optionChips(settings, view) {
  const words = inWords(settings, view);
  const chips = Object.keys(settings).map((name, index) =>
    html(
      "button",
      { type: "button", "data-key": `remove ${name}`, onclick: () => change({ [name]: "" }) },
      html("span", { class: "unseen" }, "Remove "),
      words[index],
    ),
  );
  const group = { class: "chips", role: "group", "aria-label": "Options in force" };
  return chips.length > 0 ? html("div", group, chips) : null;
}
