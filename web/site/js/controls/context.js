// The context length: a slider for the usual lengths, and a box for an exact one.

import { html } from "../dom.js";
import { typedTokens } from "../labels.js";
import { change, preview } from "../state.js";
import { setText } from "./fields.js";

/** @import { Control } from "../page.js" */

const SHORTEST = 512;
/** Where the slider ends when the model states no limit. */
const USUAL_LONGEST = 131072;

/**
 * Powers of two and the points halfway between them, up to and including the longest.
 * @param {number} longest
 */
function stopsUpTo(longest) {
  const stops = [];
  for (let stop = SHORTEST; stop < longest; stop *= 2) stops.push(stop, stop * 1.5);
  return [...stops.filter((stop) => stop < longest), longest];
}

/**
 * @param {string} label
 * @returns {Control}
 */
export function contextControl(label) {
  let stops = stopsUpTo(USUAL_LONGEST);
  /** What the slider last asked for. An answer to an earlier step must not move it back. */
  let dragged = "";

  const exact = html("input", {
    id: "option-context",
    autocomplete: "off",
    "aria-describedby": "context-help",
    onchange: () => change({ context: exact.value.trim() }),
  });
  const slider = html("input", {
    type: "range",
    min: 0,
    "aria-label": `${label} slider`,
    oninput: () => preview({ context: read() }),
    onchange: () => change({ context: read() }),
  });

  function read() {
    dragged = typedTokens(stops[slider.valueAsNumber] ?? SHORTEST);
    return dragged;
  }

  return {
    element: html(
      "div",
      { class: "field slider" },
      html("label", { for: exact.id }, label),
      exact,
      slider,
      html("small", { id: "context-help" }, "Tokens held at once. 8K is about 6,000 words."),
    ),
    update(options, { context, maxContext }) {
      const text = options.context ?? (context ? typedTokens(context) : "");
      setText(exact, text);
      slider.ariaValueText = `${text} tokens`;

      const longest = maxContext ?? USUAL_LONGEST;
      if (longest === stops.at(-1) && text === dragged) return;
      dragged = "";
      stops = stopsUpTo(longest);
      slider.max = String(stops.length - 1);
      slider.valueAsNumber = Math.max(
        0,
        stops.findLastIndex((stop) => stop <= (context ?? 0)),
      );
    },
  };
}
