// Which hardware runs this model well?

import { card, html, present } from "../dom.js";

import { alerts, smallPrint } from "../parts/notices.js";
import { speedNotes } from "../parts/speed.js";
import { modelLine, verdictCard } from "../parts/verdict.js";
import { wayButton } from "../parts/ways.js";
import { EXAMPLE_MODELS } from "./examples.js";

/** @import { View } from "../page.js" */
/** @import { ProposedRig } from "../types.js" */

const MARKETS = { desktop: "Desktop cards", unified: "Unified memory", server: "Server GPUs" };

/** @param {ProposedRig} rig */
function rigButton(rig) {
  const { gpu, servers, fit, list_price: price } = rig;
  const notes = present([
    ...speedNotes(rig),
    fit.verdict === "fits" &&
      fit.shown.longest_context &&
      `up to ${fit.shown.longest_context} context`,
    price
      ? `${price.instance} at $${price.shown.usd_per_hour} an hour`
      : rig.instances.join(" or "),
  ]);
  const name = servers > 1 ? `${servers} servers of ${gpu}` : gpu;
  return wayButton(`${name}: ${rig.label}`, notes.join(" · "), { view: null, ...rig.options });
}

/** @param {ProposedRig[]} rigs */
function priceNote(rigs) {
  const [price] = present(rigs.map((rig) => rig.list_price));
  if (!price) return null;
  const source = `${price.provider}'s list prices on demand in ${price.region}, as of ${price.date}`;
  return html("p", { class: "note" }, `Prices are ${source}. Others may charge far less.`);
}

/** @type {View} */
export const hardwareView = {
  command: "hardware",
  tab: "Hardware",
  question: "Which hardware runs this model well?",
  promise: "The smallest rigs to buy or rent, from a gaming card to a node.",
  operand: "model",
  mainOptions: {
    context: "Context",
    batch: "Users at once",
    "min-speed": "Fewest tokens a second",
  },
  examples: EXAMPLE_MODELS,

  async show(options, ask) {
    const { headline, warnings, model, rigs } = await ask("hardware", options);
    const markets = [...Map.groupBy(rigs, ({ market }) => market)].map(([market, rigs]) =>
      card(MARKETS[market], html("div", { class: "ways" }, rigs.map(rigButton)), priceNote(rigs)),
    );
    return {
      summary: headline.join(" "),
      answer: [
        verdictCard(
          headline,
          undefined,
          rigs.length > 0 &&
            html("p", { class: "note" }, "Pick a rig for its memory and its command."),
          alerts(warnings),
        ),
        ...markets,
      ],
      details: present([modelLine(model), smallPrint(warnings)]),
      inEffect: { context: rigs[0]?.context, maxContext: model.max_context },
    };
  },
};
