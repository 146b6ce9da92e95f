// The library's other ways to run the model, each of which applies on a click.

import { card, html, present } from "../dom.js";
import { change } from "../state.js";
import { revealVerdict } from "../timing.js";
import { speedNotes } from "./speed.js";

/** @import { Changes } from "../page.js" */
/** @import { Alternative } from "../types.js" */

/**
 * @param {string} label
 * @param {string} note
 * @param {Changes} changes
 */
export function wayButton(label, note, changes) {
  function apply() {
    change({}, changes);
    revealVerdict();
  }
  return html(
    "button",
    { type: "button", class: "way", "data-key": label, onclick: apply },
    html("b", {}, label),
    html("span", {}, note),
  );
}

/** @param {Alternative[]} alternatives */
export function waysCard(alternatives) {
  if (alternatives.length === 0) return null;
  const buttons = alternatives.map((way) => {
    const notes = present([way.quality && `${way.quality.level} quality`, ...speedNotes(way)]);
    return wayButton(way.label, notes.join(" · "), way.options);
  });
  return card("Other ways to run it", html("div", { class: "ways" }, buttons));
}
