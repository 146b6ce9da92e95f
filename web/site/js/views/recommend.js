// What is the best model for my GPU?

import { labelled } from "../controls/fields.js";
import { card, html, present } from "../dom.js";
import { fitFigures, offloadNote, setupOf } from "../parts/fit.js";
import { alerts, smallPrint } from "../parts/notices.js";
import { untestedNote } from "../parts/speed.js";
import { badge, verdictCard } from "../parts/verdict.js";
import { addressOf, change, current, withPins } from "../state.js";
import { revealVerdict } from "../timing.js";

/** @import { Options, View } from "../page.js" */
/** @import { Recommendation, RigRecommendations } from "../types.js" */

const OWN_OPTIONS = ["min-speed", "limit", "trending"];

/**
 * @param {Recommendation} model
 * @param {Options} options
 */
function modelItem({ id, name, released, score, shown, estimate }, options) {
  const [fit] = estimate.fits;
  if (!fit) return null;
  const { engine, quant } = estimate;
  // The link leads to the main view, which reads the model and gives its command.
  const shared = Object.entries(options).filter(([option]) => !OWN_OPTIONS.includes(option));
  const pins = { engine, quant, context: estimate.shown.context };
  const address = addressOf(withPins({ model: id, ...Object.fromEntries(shared) }, pins));
  const facts = present([
    `${shown.parameters} parameters`,
    released && `released ${released}`,
    setupOf(estimate),
    score === null ? "no published score" : `score ${shown.score}`,
  ]);
  return html(
    "li",
    { class: "card" },
    html(
      "h2",
      {},
      html(
        "a",
        { href: address, "data-key": `${id} ${fit.gpu}`, onclick: () => setTimeout(revealVerdict) },
        name,
      ),
      " ",
      badge(fit.verdict),
    ),
    html("p", { class: "note" }, facts.join(" · ")),
    fitFigures(estimate, fit),
    offloadNote(fit),
    untestedNote(fit),
  );
}

/**
 * @param {RigRecommendations} rig
 * @param {boolean} isOneOfSeveral
 * @param {Options} options
 */
function rigList({ gpu, models }, isOneOfSeveral, options) {
  const own = isOneOfSeveral ? { ...options, gpu } : options;
  const items = models.map((model) => modelItem(model, own));
  return html(
    "section",
    { "aria-label": `Models for ${gpu}` },
    isOneOfSeveral && html("h2", {}, gpu),
    html("ol", { class: "ranking" }, items),
  );
}

/** @param {string} beside The other rigs, as `--gpu` takes them. */
function comparisonCard(beside) {
  const input = html("input", {
    id: "beside",
    "data-key": "beside",
    value: beside,
    placeholder: "Such as 2x RTX 3090",
    autocomplete: "off",
    onchange: () => change({ beside: input.value.trim() }),
  });
  return card(
    "Side by side",
    labelled("Compare with", input, "Another rig, or several with commas."),
  );
}

/** @type {View} */
export const recommendView = {
  command: "recommend",
  tab: "Best models",
  question: "What can I run on my GPU?",
  promise: "The strongest open models for your hardware, each at a sound quantization.",
  operand: null,
  mainOptions: { context: "Context", engine: "Engine", "min-speed": "Fewest tokens a second" },
  examples: [],

  async show({ beside = "", ...options }, ask) {
    const gpu = present([options.gpu, beside]).join(", ");
    const { headline, warnings, rigs } = await ask("recommend", { ...options, gpu });
    const models = rigs.flatMap((rig) => rig.models);
    // The browser's own shell is no choice of the user's, to be listed beside the next answer.
    const chosen = { ...options, shell: current().shell ?? "" };
    const lists = rigs.map((rig) => rigList(rig, rigs.length > 1, chosen));
    const sources = [...new Set(present(models.map((model) => model.score_source)))];
    return {
      summary: headline.join(" "),
      answer: [
        verdictCard(
          headline,
          undefined,
          models.length > 0 &&
            html("p", { class: "note" }, "Pick a model for its memory and its command."),
          alerts(warnings),
        ),
      ],
      details: present([
        comparisonCard(beside),
        html("div", { class: "rankings" }, lists),
        sources.length > 0 && html("p", { class: "note" }, `Scores: ${sources.join("; ")}.`),
        smallPrint(warnings),
      ]),
      inEffect: { context: models[0]?.estimate.context, engine: models[0]?.estimate.engine },
    };
  },
};
