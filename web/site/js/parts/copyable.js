// Text to paste elsewhere, with a copy button.

import { html } from "../dom.js";
import { untilAnswered } from "../timing.js";

const CONFIRMATION_MS = 1500;

/**
 * Copies the text of this name once the page has answered. The click may have ended someone's
 * typing, and then the text that it was made on is about to be replaced.
 * @param {string} key
 */
async function copy(key) {
  const button = untilAnswered().then(() =>
    document.querySelector(`[data-key="${CSS.escape(key)}"]`),
  );
  const code = button.then((it) => it?.parentElement?.querySelector("code"));
  const text = code.then((it) =>
    it ? new Blob([it.textContent], { type: "text/plain" }) : Promise.reject(),
  );
  text.catch(() => {});
  let outcome = "Copied";
  try {
    // A browser lets a page write only during the click, and then waits for the text.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
  } catch {
    // A page that is hosted without HTTPS has no clipboard.
    const shown = await code;
    if (shown) getSelection()?.selectAllChildren(shown);
    outcome = "Selected";
  }
  const label = (await button)?.firstElementChild;
  label?.replaceChildren(outcome);
  setTimeout(() => label?.replaceChildren("Copy"), CONFIRMATION_MS);
}

/**
 * @param {string} text
 * @param {string} what Completes the button's name for a screen reader.
 */
export function copyable(text, what) {
  // A line would otherwise break after a flag's dash.
  const words = text
    .split(/(\S+)/)
    .map((piece, index) => (index % 2 === 1 ? html("span", {}, piece) : piece));
  const key = `copy ${what}`;
  return html(
    "div",
    { class: "copyable" },
    html("pre", {}, html("code", {}, words)),
    html(
      "button",
      { type: "button", "data-key": key, onclick: () => copy(key) },
      html("span", { "aria-live": "polite" }, "Copy"),
      html("span", { class: "unseen" }, ` ${what}`),
    ),
  );
}
