// Can I fine-tune this model on my GPU?

import { card, html, present } from "../dom.js";
import { inWords } from "../labels.js";
import { deviceBars, part } from "../parts/bars.js";
import { copyable } from "../parts/copyable.js";
import { alerts, smallPrint } from "../parts/notices.js";
import { inGib } from "../parts/text.js";
import { badge, modelLine, verdictCard } from "../parts/verdict.js";
import { wayButton } from "../parts/ways.js";
import { EXAMPLE_MODELS } from "./examples.js";

/** @import { Options, View } from "../page.js" */
/** @import { Setup, TrainEstimate, TrainFit, TrainReport } from "../types.js" */

/** @param {Options} options */
function described(options) {
  return inWords(options, trainView).join(", ");
}

/**
 * Leads to the set-up that the verdict is about, where that is not the one asked for.
 * @param {Setup} setup
 */
function setupButton({ flags, options, verdict, shown }) {
  if (flags.length === 0 || verdict === "no") return null;
  const need = `${inGib(shown.total_bytes)} of ${shown.available_bytes}`;
  return wayButton(`Set ${described(options)}`, need, options);
}

/** @param {Setup} setup */
function codeCard({ code, shown }) {
  if (code.length === 0) return null;
  return card(`Settings for ${shown.trainer}`, copyable(code.join("\n"), "the settings"));
}

/**
 * What each option is in the methods' figures, where they agree. A trainer has defaults of its own.
 * @param {TrainReport} report
 */
function valuesInForce({ estimates, trainer }) {
  /** @param {(estimate: TrainEstimate) => unknown} read */
  function shared(read) {
    const values = new Set(estimates.map(read).filter((value) => value !== null));
    return values.size === 1 ? String([...values][0]) : "";
  }
  return {
    trainer,
    method: shared((it) => it.method),
    batch: shared((it) => it.batch),
    checkpointing: shared((it) => it.checkpointing),
    // TRL and Unsloth always fuse it.
    "fused-loss": trainer === "trainer" ? "" : shared((it) => it.fused_loss),
    optimizer: shared((it) => it.optimizer),
    precision: shared((it) => it.precision),
    attention: shared((it) => it.attention),
    "lora-rank": shared((it) => it.lora_rank),
    "lora-targets": shared((it) => it.lora_targets),
  };
}

/**
 * The changes that make a method fit, as one button, since they are meant to be made together.
 * @param {TrainEstimate} estimate
 * @param {TrainFit} fit
 */
function remedy({ method }, { changes, changes_suffice: suffice }) {
  if (changes.length === 0) return null;
  const options = Object.assign({}, ...changes.map((it) => it.options));
  const savings = changes.map((it) => it.shown.saves_bytes).join(" + ");
  return [
    html(
      "h3",
      {},
      suffice ? "The cheapest changes that make it fit" : "Changes that bring it closer",
    ),
    wayButton(described(options), `saves ${savings}`, { method, ...options }),
  ];
}

/**
 * @param {TrainEstimate} estimate
 * @param {TrainFit} fit
 */
function peakBars(estimate, fit) {
  const peak = fit.at_peak;
  const isAssumed = (/** @type {keyof TrainEstimate["basis"]} */ kind) =>
    estimate.basis[kind] === "assumed";
  return deviceBars(fit.devices, (device) => [
    part("Weights", "weights", peak, "weights_bytes", isAssumed("weights")),
    part("Gradients", "gradients", peak, "gradients_bytes"),
    part("Optimizer", "optimizer", peak, "optimizer_bytes"),
    part("Activations", "cache", peak, "activations_bytes", isAssumed("compute")),
    part("Logits", "compute", peak, "logits_bytes"),
    part("Runtime", "overhead", device, "overhead_bytes", isAssumed("overhead")),
  ]);
}

/**
 * @param {TrainEstimate} estimate
 * @param {TrainFit} fit
 */
function methodCard(estimate, fit) {
  const facts = present([
    `${estimate.shown.trainable_parameters} trainable parameters`,
    estimate.precision,
    estimate.optimizer,
    fit.max_batch ? `largest batch ${fit.max_batch}` : null,
  ]);
  return html(
    "div",
    { class: "card method" },
    html("h2", {}, estimate.shown.method, " ", badge(fit.verdict)),
    html("p", {}, fit.shown.reason),
    html("p", { class: "note" }, facts.join(" · ")),
    peakBars(estimate, fit),
    remedy(estimate, fit),
  );
}

/** @type {View} */
export const trainView = {
  command: "train",
  tab: "Fine-tune",
  question: "Can I fine-tune it on my GPU?",
  promise: "The peak of a training step, for full fine-tuning, LoRA and QLoRA.",
  operand: "model",
  mainOptions: {
    context: "Sequence length",
    method: "Method",
    trainer: "Trainer",
    batch: "Batch size",
    checkpointing: "Gradient checkpointing",
  },
  examples: EXAMPLE_MODELS.slice(0, 3),

  async show(options, ask) {
    const report = await ask("train", options);
    const methods = report.estimates.flatMap((estimate) =>
      estimate.fits.map((fit) => methodCard(estimate, fit)),
    );
    return {
      summary: report.headline.join(" "),
      answer: [
        verdictCard(
          report.headline,
          report.setups[0]?.verdict,
          report.setups.flatMap(({ estimate }) =>
            estimate.fits.flatMap((fit) => peakBars(estimate, fit)),
          ),
          report.setups.map(setupButton),
          alerts(report.warnings),
        ),
      ],
      details: present([
        ...methods.reverse(),
        ...report.setups.map(codeCard),
        modelLine(report.model),
        smallPrint(report.warnings),
      ]),
      inEffect: {
        context: report.estimates[0]?.context,
        maxContext: report.model.max_context,
        values: valuesInForce(report),
      },
    };
  },
};
