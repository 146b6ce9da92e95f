// Starts the page, and answers again whenever its state changes.

import { asFailure } from "./backend/failure.js";
import { ask, browser } from "./backend/index.js";
import { fileButtons } from "./controls/files.js";
import { dimensionsOf, withoutModel } from "./controls/model.js";
import { tokenDialog } from "./controls/token.js";
import { byId, present, redraw } from "./dom.js";
import { mountForm } from "./form.js";
import { learnNames } from "./labels.js";
import { latestOnly } from "./latest.js";
import { actionButton, failureCard, waysOut } from "./parts/failure.js";
import { emptyCard, loadingCard } from "./parts/notices.js";
import { optionChips } from "./parts/options.js";
import { modelNames, optionsFor, settingsOf } from "./scope.js";
import { attempt, change, cleared, current, go, retry, watch } from "./state.js";
import { untilReleased } from "./timing.js";
import { viewNamed } from "./views/index.js";

/** @import { InEffect, Options, Shown } from "./page.js" */

/** An answer that comes sooner than this replaces the last one with no loading card between. */
const LOADING_DELAY_MS = 200;
/** The state that decides what is read from the Hub. A change to the rest is answered at once. */
const SOURCES = ["view", "model", "file", "command", "revision", "draft", "trending"];

/**
 * @param {string} summary
 * @param {Node} card
 * @returns {Shown}
 */
function notice(summary, card) {
  return { summary, answer: [card], details: [], inEffect: {} };
}

/** @param {Shown} shown */
function draw({ summary, answer, details }) {
  redraw(byId("answer"), answer);
  redraw(byId("details"), details);
  if (byId("status").textContent !== summary) byId("status").textContent = summary;
}

let fadeTimer = 0;

/** @param {boolean} isBusy Whether the state is newer than the answer that is shown. */
function setBusy(isBusy) {
  const workspace = byId("workspace");
  workspace.ariaBusy = String(isBusy);
  clearTimeout(fadeTimer);
  if (isBusy) fadeTimer = setTimeout(() => workspace.classList.add("outdated"), LOADING_DELAY_MS);
  else workspace.classList.remove("outdated");
}

async function start() {
  const [described, { gpus }] = await Promise.all([ask("options", {}), ask("gpus", {})]);
  learnNames(described);
  const dimensions = dimensionsOf(described);
  const modelState = modelNames(described);

  /** @type {InEffect} */
  let inEffect = {};
  let sourcesKey = "";
  let loadingTimer = 0;

  const token =
    browser &&
    tokenDialog((token) => {
      browser?.setToken(token);
      retry();
    });
  const files =
    browser &&
    fileButtons((files) => {
      const file = browser?.setFiles(files) ?? "";
      retry();
      const { view, gpu = "", command } = current();
      if (viewNamed(view).operand === "model") change({ ...withoutModel(dimensions), file });
      else if (command) change({ model: file });
      else go({ gpu, file });
    });
  const updateForm = mountForm(described, gpus, present([...(files ?? []), token?.button]));

  /**
   * @param {Options} state
   * @returns {Promise<Shown>}
   */
  async function answer(state) {
    const view = viewNamed(state.view);
    const operands = view.operand === "model" ? modelState : present([view.operand]);
    if (view.operand && !operands.some((name) => name in state)) {
      return notice("", emptyCard(view, Boolean(browser)));
    }
    const options = optionsFor(view, state, described);
    const settings = settingsOf(view, state, described);
    const [shown, rig] = await Promise.all([
      view.show(options, ask).catch((error) => {
        const failure = asFailure(error);
        const resettable = Object.keys(settings).filter((name) => !modelState.includes(name));
        const reset = resettable.length > 0 ? () => change(cleared(resettable)) : undefined;
        const ways = waysOut(failure, state, { reset, addToken: token?.open });
        return notice(failure.message, failureCard(failure, ways, view));
      }),
      options.gpu ? ask("rig", { gpu: options.gpu }).catch(() => undefined) : undefined,
    ]);
    const answer = present([optionChips(settings, view), ...shown.answer]);
    return { ...shown, answer, inEffect: { ...shown.inEffect, rig } };
  }

  const submit = latestOnly(
    async (/** @type {Options} */ state) => {
      const shown = await answer(state);
      await untilReleased();
      return { state, shown };
    },
    ({ state, shown }) => {
      clearTimeout(loadingTimer);
      draw(shown);
      // After an error the settings keep their choices, so that another one can be tried.
      inEffect = { ...inEffect, ...shown.inEffect };
      updateForm(viewNamed(state.view), current(), inEffect);
      setBusy(state !== current());
    },
  );

  function refresh() {
    const state = current();
    const view = viewNamed(state.view);
    const key = JSON.stringify([attempt(), ...SOURCES.map((name) => state[name])]);
    const name = view.operand === "model" ? (state.model ?? state.file) : undefined;
    if (key !== sourcesKey) {
      sourcesKey = key;
      inEffect = {};
      clearTimeout(loadingTimer);
      const message = name ? `Reading ${name}…` : "Working it out…";
      loadingTimer = setTimeout(async () => {
        await untilReleased();
        const isAwaited = key === sourcesKey && byId("workspace").ariaBusy === "true";
        if (isAwaited) draw(notice(message, loadingCard(message)));
      }, LOADING_DELAY_MS);
    }
    document.title = `${name ?? view.question} · vram-fit`;
    setBusy(true);
    updateForm(view, state, inEffect);
    submit(key, state);
  }

  watch(refresh);
}

byId("privacy").textContent = browser
  ? "Everything is worked out in your browser, and a file that you open stays on your device."
  : "This page is served by vram-fit on your machine, with its Hugging Face token and caches.";
draw(notice("", loadingCard("Loading the calculator…")));
start().catch((error) => {
  const failure = asFailure(error);
  draw(
    notice(
      failure.message,
      failureCard(failure, [actionButton("Reload", () => location.reload())]),
    ),
  );
});
