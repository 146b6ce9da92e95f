// Can I fine-tune this model on my GPU?

import { card, html, present } from "../dom.js";
import { displayName, gib, gibFigure, parameters, sentence } from "../format.js";
import { deviceBars } from "../parts/bars.js";
import { copyable } from "../parts/copyable.js";
import { alerts, smallPrint } from "../parts/notices.js";
import { badge, modelLine, verdictCard } from "../parts/verdict.js";
import { wayButton } from "../parts/ways.js";
import { EXAMPLE_MODELS } from "./examples.js";

/** @import { TrainingEstimate, TrainingFit, TrainingReport, View } from "../types.js" */

/**
 * Leads to the set-up that the verdict is about, where that is not the one asked for.
 * @param {TrainingReport["setups"][number]} setup
 */
function setupButton({ flags, options, verdict, total_bytes: total, available_bytes: available }) {
  if (flags.length === 0 || verdict === "no") return null;
  const typed = flags.join(" ");
  return wayButton(`Use ${typed}`, `${gibFigure(total)} of ${gib(available)}`, options);
}

/** @param {TrainingReport["setups"][number]} setup */
function codeCard({ code, trainer }) {
  if (code.length === 0) return null;
  return card(`Settings for ${displayName(trainer)}`, copyable(code.join("\n"), "the settings"));
}

/**
 * The changes that make a method fit, as one button, since they are meant to be made together.
 * @param {TrainingEstimate} estimate
 * @param {TrainingFit} fit
 */
function remedy({ method }, { changes, changes_suffice: suffice }) {
  if (changes.length === 0) return null;
  const flags = changes.map(({ flag }) => flag).join(" ");
  const savings = changes.map(
    ({ flag, saves_bytes }) => `${changes.length > 1 ? `${flag} ` : ""}saves ${gib(saves_bytes)}`,
  );
  return [
    html(
      "h3",
      {},
      suffice ? "The cheapest changes that make it fit" : "Changes that bring it closer",
    ),
    wayButton(
      flags,
      savings.join(" · "),
      Object.assign({ method }, ...changes.map(({ options }) => options)),
    ),
  ];
}

/**
 * @param {TrainingEstimate} estimate
 * @param {TrainingFit} fit
 */
function peakBars(estimate, fit) {
  const peak = fit.at_peak;
  const isAssumed = (/** @type {keyof TrainingEstimate["basis"]} */ part) =>
    estimate.basis[part] === "assumed";
  return deviceBars(fit.devices, (device) => [
    {
      name: "Weights",
      color: "weights",
      bytes: peak.weights_bytes,
      isAssumed: isAssumed("weights"),
    },
    { name: "Gradients", color: "gradients", bytes: peak.gradients_bytes },
    { name: "Optimizer", color: "optimizer", bytes: peak.optimizer_bytes },
    {
      name: "Activations",
      color: "cache",
      bytes: peak.activations_bytes,
      isAssumed: isAssumed("compute"),
    },
    { name: "Logits", color: "compute", bytes: peak.logits_bytes },
    {
      name: "Runtime",
      color: "overhead",
      bytes: device.overhead_bytes,
      isAssumed: isAssumed("overhead"),
    },
  ]);
}

/**
 * @param {TrainingEstimate} estimate
 * @param {TrainingFit} fit
 */
function methodCard(estimate, fit) {
  const facts = present([
    `${parameters(estimate.trainable_parameters)} trainable parameters`,
    estimate.precision,
    estimate.optimizer,
    fit.max_batch ? `largest batch ${fit.max_batch}` : null,
  ]);
  return html(
    "div",
    { class: "card method" },
    html("h2", {}, displayName(estimate.method), " ", badge(fit.verdict)),
    html("p", {}, sentence(fit.reason)),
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
      inEffect: { context: report.estimates[0]?.context, maxContext: report.model.max_context },
    };
  },
};
