// Everything around the answer: the tabs, the question, the pickers and the settings.

import { browser } from "./backend/index.js";
import { dimensionsOf, modelPicker } from "./controls/model.js";
import { commandBox } from "./controls/pasted.js";
import { rigPicker } from "./controls/rig.js";
import { settingsPanel } from "./controls/settings.js";
import { byId, html } from "./dom.js";
import { carrier, takes } from "./scope.js";
import { addressOf, go } from "./state.js";
import { untilChosen } from "./timing.js";
import { VIEWS } from "./views/index.js";

/** @import { Control, InEffect, Options, View } from "./page.js" */
/** @import { Described, Listed } from "./types.js" */

/**
 * @param {Described} described Each command's options.
 * @param {Listed[]} gpus
 * @param {HTMLElement[]} modelExtras
 * @returns {(view: View, state: Options, inEffect: InEffect) => void} Brings it up to date.
 */
export function mountForm(described, gpus, modelExtras) {
  const dimensions = dimensionsOf(described);
  const model = modelPicker(dimensions, modelExtras);
  const command = commandBox();
  const rig = rigPicker(gpus, described.most_gpus, !browser);
  byId("subject").append(model.element, command.element, rig.element);

  const carriedTo = carrier(described);
  const tabs = VIEWS.map((view) => {
    const tab = { view, link: html("a", {}, view.tab), state: /** @type {Options} */ ({}) };
    // The link's address would lack a pasted file, and a command's secrets.
    tab.link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      untilChosen().then(() => go(tab.state));
    });
    return tab;
  });
  byId("views").append(...tabs.map(({ link }) => link));

  /** @type {{ view: View, settings: Control } | undefined} */
  let mounted;

  /** @param {View} view */
  function mount(view) {
    byId("question").textContent = view.question;
    byId("promise").textContent = view.promise;
    model.element.hidden = view.operand !== "model";
    command.element.hidden = view.operand !== "command";
    rig.element.hidden = !takes(view, "gpu", described);
    const settings = settingsPanel(view, described);
    byId("settings").replaceChildren(settings.element);
    return { view, settings };
  }

  return (view, state, inEffect) => {
    if (mounted?.view !== view) mounted = mount(view);

    for (const tab of tabs) {
      tab.state = carriedTo(view, state, tab.view);
      tab.link.href = addressOf(tab.state);
      tab.link.ariaCurrent = tab.view === view ? "page" : null;
    }
    for (const control of [model, command, rig, mounted.settings]) control.update(state, inEffect);
  };
}
