// Will this model fit my GPU?

import { Failure } from "../backend/failure.js";
import { html, present } from "../dom.js";

import { chartCard } from "../parts/chart.js";
import { fitBreakdown, launchCard } from "../parts/fit.js";
import { alerts, smallPrint } from "../parts/notices.js";
import { plansCard } from "../parts/plans.js";
import { tableCard } from "../parts/table.js";
import { modelLine, verdictCard } from "../parts/verdict.js";
import { waysCard } from "../parts/ways.js";
import { EXAMPLE_MODELS } from "./examples.js";

/** @import { Ask, Options, View } from "../page.js" */
/** @import { Setup } from "../parts/fit.js" */
/** @import { Alternative, Estimate, Report } from "../types.js" */

const TABLE_CONTEXTS = [4096, 8192, 32768, 131072];
const USUAL_LONGEST = 131072;

/**
 * The set-up that the verdict is about, the one that the command starts, and the other ways.
 * The first two differ where what was asked for does not run.
 * @param {Report} report
 */
function setupsOf({ advice: [advice], estimates }) {
  const usual = estimates.find((it) => it.quant === advice?.quant && it.context === advice.context);
  if (!advice || !usual) throw new Error("the report has no advice");
  const { choice, runs_as_asked: runsAsAsked } = advice;
  const asked = { ...usual, fit: advice.fit };
  const judged = choice && runsAsAsked ? choice : asked;
  const ways = [...present([choice]), ...advice.alternatives, ...advice.offloads];
  const isNew = (/** @type {Alternative} */ way, /** @type {number} */ at) =>
    way.fit.command !== judged.fit.command &&
    ways.findIndex(({ label }) => label === way.label) === at;
  // The usual cell may fit, and still be slower than was asked.
  const verdict = choice && !runsAsAsked ? "no" : judged.fit.verdict;
  return { judged, verdict, started: choice ?? asked, ways: ways.filter(isNew) };
}

/**
 * The chart's contexts: doublings, and the longest that the model takes.
 * @param {number} longest
 */
function contextsUpTo(longest) {
  const contexts = [];
  for (let context = 1024; context < longest; context *= 2) contexts.push(context);
  return [...contexts, longest];
}

/**
 * The usual quantizations and the chosen one at every context, and the engine's whole list.
 * None of these questions depends on the chosen context, so moving its slider repeats none.
 * @param {Options} options
 * @param {Setup} chosen
 * @param {number} longest
 * @param {Ask} ask
 */
async function surroundings(options, chosen, longest, ask) {
  // A prompt may be longer than some of these contexts, and no cell depends on it.
  const { quant: _quant, prompt: _prompt, reply: _reply, ...rest } = options;
  const shared = { ...rest, engine: chosen.engine, context: contextsUpTo(longest).join(",") };
  const [usual, all] = await Promise.all([
    ask("estimate", shared),
    ask("estimate", { ...shared, context: String(Math.min(longest, 8192)), quant: "all" }),
  ]);
  const isUsual = usual.estimates.some(({ quant }) => quant === chosen.quant);
  const extra = isUsual
    ? []
    : (await ask("estimate", { ...shared, quant: chosen.quant })).estimates;
  const bySize = (/** @type {Estimate} */ a, /** @type {Estimate} */ b) =>
    b.weights_bytes - a.weights_bytes;
  const estimates = isUsual ? usual.estimates : [...usual.estimates, ...extra].sort(bySize);
  const rows = [...Map.groupBy(estimates, ({ quant }) => quant).values()];
  return {
    rows: rows.map((row) => row.toSorted((a, b) => a.context - b.context)),
    quants: all.estimates,
  };
}

/** @type {View} */
export const estimateView = {
  command: "estimate",
  tab: "Run",
  question: "Will this model fit my GPU?",
  promise: "The memory that your engine will really use, for any model on Hugging Face.",
  operand: "model",
  mainOptions: {
    context: "Context",
    quant: "Quantization",
    engine: "Engine",
    batch: "Users at once",
  },
  examples: EXAMPLE_MODELS,

  async show(options, ask) {
    const report = await ask("estimate", options);
    if ("reports" in report) {
      const hint = "Name one of them, or compare them with `vram-fit` in a terminal.";
      throw new Failure("That names several models, and the page sizes one at a time.", hint, {
        kind: "usage",
      });
    }
    const { judged: estimate, verdict, started, ways } = setupsOf(report);
    const { fit } = estimate;
    const maxContext = report.model.max_context;
    const longest = maxContext ?? USUAL_LONGEST;
    const isColumn = (/** @type {Estimate} */ { context }) =>
      TABLE_CONTEXTS.includes(context) || context === longest;

    // Options that suit the chosen cell may be refused for another. The verdict stands without them.
    const { quants, cards } = await surroundings(options, estimate, longest, ask).then(
      ({ rows, quants }) => ({
        quants,
        cards: [
          tableCard(
            rows.map((row) => row.filter(isColumn)),
            estimate,
          ),
          chartCard(rows, estimate, fit),
        ],
      }),
      (error) => ({
        quants: [],
        cards: [
          html("p", { class: "warning" }, `There is no table with these options. ${error.message}`),
        ],
      }),
    );

    return {
      summary: report.headline.join(" "),
      answer: present([
        verdictCard(report.headline, verdict, fitBreakdown(estimate, fit), alerts(report.warnings)),
        plansCard(report.plans),
        waysCard(ways),
        !started.fit.command &&
          ways.length + report.plans.length === 0 &&
          verdict === "no" &&
          html(
            "p",
            { class: "note" },
            "The Hardware tab lists rigs that run it, and Best models what this one runs.",
          ),
        launchCard(started, started.fit),
      ]),
      details: present([...cards, modelLine(report.model), smallPrint(report.warnings)]),
      inEffect: {
        engine: estimate.engine,
        quant: estimate.quant,
        context: estimate.context,
        quants,
        maxContext,
      },
    };
  },
};
