// How do the rules of thumb compare with vram-fit's figure?

import { card, present } from "../dom.js";
import { part, plainBar } from "../parts/bars.js";
import { alerts, smallPrint } from "../parts/notices.js";
import { modelLine, verdictCard } from "../parts/verdict.js";
import { EXAMPLE_MODELS } from "./examples.js";

/** @import { View } from "../page.js" */
/** @import { Figure } from "../types.js" */

/** @type {Record<string, string>} */
const TASKS = { inference: "Inference", training: "Full fine-tuning", lora: "LoRA" };

/**
 * One task's rules, under vram-fit's own figure.
 * @param {Figure[]} rules
 */
function comparison(rules) {
  const [first] = rules;
  if (!first) return null;
  const scale = Math.max(first.own_bytes ?? 0, ...rules.map((rule) => rule.total_bytes));

  const [bytes, size] = [first.own_bytes, first.shown.own_bytes];
  const ownNote = `For ${first.own_setup}.${first.own_is_assumed ? " A part of it is assumed." : ""}`;
  return card(
    `${TASKS[first.task] ?? first.task}: ${first.quant} at ${first.shown.context} context`,
    bytes !== null &&
      size &&
      plainBar({ name: "vram-fit", color: "weights", bytes, size }, scale, ownNote),
    rules.map((it) =>
      plainBar(
        part(it.rule, "overhead", it, "total_bytes"),
        scale,
        `${it.shown.difference} From ${it.credit}.`,
      ),
    ),
  );
}

/** @type {View} */
export const rulesView = {
  command: "rules",
  tab: "Rules",
  question: "Why do other calculators disagree?",
  promise: "The well-known rules of thumb beside vram-fit's figure, and what each leaves out.",
  operand: "model",
  mainOptions: { context: "Context", quant: "Precision", batch: "Batch size" },
  examples: EXAMPLE_MODELS.slice(0, 3),

  async show(options, ask) {
    const { model, rules, warnings } = await ask("rules", options);

    const groups = Map.groupBy(rules, ({ task, quant, context }) => `${task} ${quant} ${context}`);
    return {
      summary: `Rules of thumb for ${model.id}`,
      answer: [
        verdictCard(
          ["Rules of thumb, side by side"],
          undefined,
          modelLine(model),
          alerts(warnings),
        ),
      ],
      details: present([...[...groups.values()].map(comparison), smallPrint(warnings)]),
      inEffect: { context: rules[0]?.context, maxContext: model.max_context },
    };
  },
};
