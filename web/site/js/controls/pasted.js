// The box for a launch command or a deployment file, which may also be dropped or opened.

import { html } from "../dom.js";
import { change, cleared, current } from "../state.js";
import { setText } from "./fields.js";

const MODEL = /\.(gguf|safetensors)$|config\.json$/i;
/** Enough for the library to refuse a file that is past its limit, also in UTF-16. */
const MOST_BYTES = 2 ** 21 + 4;
const FEWEST_ROWS = 3;
const MOST_ROWS = 14;
/** These stand in for a part of one command, and would be wrong for the next. */
const ABOUT_THE_COMMAND = ["model", "quant", "draft", "service", "revision"];

/**
 * The spaces and lines in front of YAML give it its structure and its line numbers.
 * @param {string} text
 */
function tidied(text) {
  return text.trim().includes("\n") ? text.trimEnd() : text.trim();
}

/** @param {string} text */
function explain(text) {
  const command = tidied(text);
  if (command !== (current().command ?? "")) change({ ...cleared(ABOUT_THE_COMMAND), command });
}

/** @param {File} file */
function explainFile(file) {
  // Unlike `file.text()`, this goes by a byte-order mark.
  const reader = new FileReader();
  reader.onload = () => explain(String(reader.result));
  reader.readAsText(file.slice(0, MOST_BYTES));
}

/** @param {HTMLElement} box */
function takeDroppedFiles(box) {
  const page = document.documentElement;
  /** @param {DragEvent} event */
  function drop(event) {
    const [file, ...more] = event.dataTransfer?.files ?? [];
    if (!file || more.length > 0 || box.hidden || MODEL.test(file.name)) return;
    event.preventDefault();
    // The static site would take it for a model.
    event.stopPropagation();
    page.classList.remove("dropping");
    explainFile(file);
  }
  document.addEventListener("drop", drop, { capture: true });
  page.addEventListener("dragover", (event) => {
    if (!box.hidden && event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}

/** @returns {import("../page.js").Control} */
export function commandBox() {
  const commit = () => explain(text.value);
  const resize = () => {
    text.rows = Math.min(Math.max(text.value.split("\n").length, FEWEST_ROWS), MOST_ROWS);
  };
  const text = html("textarea", {
    id: "command",
    rows: FEWEST_ROWS,
    placeholder: "vllm serve Qwen/Qwen3-32B, or a Compose file or a Kubernetes manifest",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: () => resize(),
    onchange: () => commit(),
    onpaste: () => setTimeout(commit),
  });
  const chooser = html("input", { type: "file", hidden: true });
  chooser.addEventListener("change", () => {
    if (chooser.files?.[0]) explainFile(chooser.files[0]);
    chooser.value = "";
  });
  const element = html(
    "div",
    { class: "picker" },
    html("label", { for: text.id }, "Command"),
    text,
    html(
      "div",
      { class: "extras" },
      html("button", { type: "button", class: "primary", onclick: commit }, "Check it"),
      html(
        "button",
        { type: "button", class: "link", onclick: () => chooser.click() },
        "Open a deployment",
      ),
    ),
  );
  takeDroppedFiles(element);
  return {
    element,
    update({ command = "" }) {
      setText(text, command);
      resize();
    },
  };
}
