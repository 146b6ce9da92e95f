// The library's plans for serving several users, each of which applies on a click.

import { card, html, present } from "../dom.js";

import { speedNotes } from "./speed.js";
import { wayButton } from "./ways.js";

/** @param {import("../types.js").Deployment[]} plans */
export function plansCard(plans) {
  const [first] = plans;
  if (!first) return null;
  const buttons = plans.map((plan) => {
    const notes = present([
      plan.sequences !== null && `room for ${plan.sequences} at once`,
      plan.quality && `${plan.quality.level} quality`,
      ...speedNotes(plan),
      plan.nodes > 1 && `${plan.nodes} nodes`,
      plan.instances.join(" or "),
    ]);
    return wayButton(plan.label, notes.join(" · "), plan.options);
  });
  return card(
    first.users === 1 ? "Plans for a server" : `Plans for ${first.users} users`,
    html(
      "p",
      { class: "note" },
      `Each user has ${first.shown.average_context} of context, unless the plan says less. `,
      first.load &&
        `Speeds are with prompts of ${first.fit.shown.prompt_tokens} tokens and replies of ${first.load.shown.reply_tokens}. `,
      "TP, PP, DP and EP are tensor, pipeline, data and expert parallelism.",
    ),
    html("div", { class: "ways" }, buttons),
  );
}
