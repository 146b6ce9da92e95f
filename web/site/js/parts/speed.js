// A fit's speeds: generating, the wait for a prompt, and what several users get.

import { html, present } from "../dom.js";

/** @import { Fit, Load } from "../types.js" */

/**
 * @param {string | null | undefined} figure
 * @param {string} [rest]
 */
function about(figure, rest = "") {
  return figure ? `~${figure}${rest}` : null;
}

/**
 * @param {Fit} fit
 * @param {string} context
 * @returns {[name: string, value: string | null][]}
 */
export function speedFigures({ shown, load }, context) {
  return [
    [`Speed for one user, at ${context}`, about(shown.tokens_per_second, " tokens/s")],
    [
      `Prompt of ${shown.prompt_tokens} tokens${load ? ", when idle" : ""}`,
      about(shown.prompt_seconds),
    ],
    ["Each user, under load", about(load?.shown.tokens_per_second_each, " tokens/s")],
    ["All users together", about(load?.shown.tokens_per_second, " tokens/s")],
    ["Cost of a million tokens", about(load?.shown.cost_per_million_tokens)],
  ];
}

/**
 * The same in a few words each, for a line about one way to run the model.
 * @param {{ fit: Fit, shown: { context: string }, load?: Load | null }} way `load` is that of all its servers.
 */
export function speedNotes({ fit, shown, load = fit.load }) {
  const figures = load
    ? [
        about(load.shown.tokens_per_second_each, " tokens/s each"),
        about(load.shown.tokens_per_second, " in all"),
        about(load.shown.cost_per_million_tokens, " for a million tokens"),
      ]
    : [
        about(fit.shown.tokens_per_second, ` tokens/s at ${shown.context}`),
        about(fit.shown.prompt_seconds, ` for a prompt of ${fit.shown.prompt_tokens}`),
      ];
  return present([...figures, fit.untested !== null && "speed untested"]);
}

/** @param {Fit} fit */
export function untestedNote({ untested }) {
  return untested ? html("p", { class: "note" }, untested) : null;
}
