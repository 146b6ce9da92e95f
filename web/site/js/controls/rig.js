// The GPU picker: a row for each kind of GPU, which together spell the command line's `--gpu`.

import { ask } from "../backend/index.js";
import { html } from "../dom.js";

import { change } from "../state.js";
import { combobox } from "./combobox.js";
import { setChoices, setText } from "./fields.js";

/** @import { Control } from "../page.js" */
/** @import { Listed } from "../types.js" */
/** @import { Suggestion } from "./combobox.js" */
/** @typedef {{ count: string, name: string }} Part */

export const DEFAULT_RIG = "RTX 4090";

/** Listed first when nothing has been typed. */
const POPULAR = /^(RTX (3060|3090|4070|4090|5070 Ti|5090)|H100 SXM|Apple M4( Pro)? \d+GB)$/;
const UNIFIED_SIZES_GB = [8, 16, 18, 24, 32, 36, 48, 64, 96, 128, 192, 256, 512];
const SIZE_SUFFIX = / ?(\d+) ?GB$/i;

/** @param {string} rig */
function partsOf(rig) {
  return rig.split("+").map((text) => {
    const [, count = "1", name = ""] = /^\s*(?:(\d+)\s*x\s*)?(.*?)\s*$/is.exec(text) ?? [];
    return { count, name };
  });
}

/** @param {Part[]} parts */
function rigOf(parts) {
  return parts
    .filter(({ name }) => name !== "")
    .map(({ count, name }) => (count === "1" || count === "" ? name : `${count}x ${name}`))
    .join(" + ");
}

/** @param {string} text */
function squeezed(text) {
  return text.toLowerCase().replace(/[^a-z0-9]/g, "");
}

/**
 * @param {string} text
 * @param {Listed[]} gpus
 * @param {Suggestion[]} special
 * @returns {Promise<Suggestion[]>}
 */
async function search(text, gpus, special) {
  const words = text.split(/\s+/).map(squeezed);
  const matches = (/** @type {string} */ name) => words.every((it) => squeezed(name).includes(it));
  const listed = gpus
    .filter(({ name, aliases }) =>
      matches(`${name} ${aliases} ${name.startsWith("Apple") ? "MacBook" : ""}`),
    )
    .sort((a, b) => Number(POPULAR.test(b.name)) - Number(POPULAR.test(a.name)))
    .map(({ name, shown }) => ({ value: name, note: `${shown.capacity_bytes} usable` }));
  const size = /^(\d{1,3})\s*(gb?)?$/i.exec(text)?.[1];
  const named = [...special.filter(({ value, label }) => matches(`${value} ${label}`)), ...listed];
  if (!size) return withFirst(await meaningOf(text), named);
  const plain = { value: `${size}GB`, label: `Any GPU with ${size} GB` };
  // `24` is a size, and `509` is the start of a name.
  const isSize = text !== size || gpus.some((gpu) => gpu.memory_bytes === Number(size) * 2 ** 30);
  return isSize ? [plain, ...named] : [...named, plain];
}

/**
 * The rig that the library takes a text such as `4090` or `2x3090` for, if any.
 * @param {string} text
 */
async function meaningOf(text) {
  if (text === "" || /^(auto|cpu)$/i.test(text)) return text.toLowerCase();
  return ask("rig", { gpu: text }).then(
    ({ name }) => name,
    () => "",
  );
}

/**
 * @param {string} value
 * @param {Suggestion[]} suggestions
 */
function withFirst(value, suggestions) {
  const first = suggestions.find((it) => it.value === value) ?? { value };
  return value ? [first, ...suggestions.filter((it) => it !== first)] : suggestions;
}

/**
 * @param {Listed[]} gpus
 * @param {number} most The most GPUs in a rig.
 * @param {boolean} canDetect Whether the back end runs on the user's machine.
 * @returns {Control}
 */
export function rigPicker(gpus, most, canDetect) {
  /** @type {Suggestion[]} */
  const special = [{ value: "cpu", label: "No GPU", note: "CPU and RAM only" }];
  if (canDetect) special.unshift({ value: "auto", label: "This machine", note: "detect its GPUs" });
  const unified = new Map(
    gpus
      .filter((gpu) => gpu.unified)
      .map((gpu) => [squeezed(gpu.name.replace(SIZE_SUFFIX, "")), gpu]),
  );

  let rig = "";
  /** @type {Part[]} */
  let parts = [];
  /** @type {ReturnType<typeof makeRow>[]} */
  const rows = [];
  const list = html("div", { class: "rig" });
  const add = html(
    "button",
    { type: "button", class: "link", onclick: addRow },
    "Add another kind of GPU",
  );

  /**
   * @param {number} index
   * @param {Partial<Part>} edit
   */
  function editPart(index, edit) {
    const edited = parts.map((part, at) => (at === index ? { ...part, ...edit } : part));
    // An empty row goes away even though the rig stays the same.
    rig = "";
    // A raised limit is a size of one machine's memory.
    change({ gpu: rigOf(edited), "wired-limit": "" });
  }

  /** @param {number} index */
  function makeRow(index) {
    const label = index === 0 ? "GPU" : `GPU ${index + 1}`;
    let chip = "";

    const box = combobox({
      id: `gpu-${index}`,
      label,
      placeholder: "RTX 4090, M4 Max, 24GB",
      suggest: (text) => search(text, gpus, special),
      isComplete: (text) => text === "",
      choose(name) {
        const hasOwnCount = /^\d+\s*x/i.test(name);
        editPart(index, hasOwnCount || isWholeMachine(name) ? { name, count: "1" } : { name });
      },
    });
    const count = html("input", {
      type: "number",
      min: 1,
      max: most,
      required: true,
      "aria-label": `${label} count`,
      onchange() {
        if (count.reportValidity()) editPart(index, { count: String(count.valueAsNumber) });
      },
      // The box must not go on showing a count that the answer is not about.
      onblur() {
        if (!count.validity.valid) count.value = parts[index]?.count ?? "1";
      },
    });
    const times = html(
      "span",
      { class: "times" },
      count,
      html("span", { "aria-hidden": "true" }, "×"),
    );
    const memory = html("select", {
      "aria-label": `${label} memory`,
      onchange: () => editPart(index, { name: `${chip} ${memory.value}GB` }),
    });
    const remove = html("button", { type: "button", "aria-label": `Remove ${label}` }, "✕");
    remove.addEventListener("click", () => {
      editPart(index, { name: "" });
      add.focus();
    });
    return {
      element: html("div", { class: "rig-row" }, times, box.element, memory, remove),
      input: box.input,
      /** @param {Part} part */
      show(part) {
        chip = part.name.replace(SIZE_SUFFIX, "");
        box.show(part.name);
        setText(count, part.count);
        times.hidden = isWholeMachine(part.name) && part.count === "1";
        remove.hidden = parts.length === 1;
        const gpu = unified.get(squeezed(chip));
        memory.hidden = !gpu || !SIZE_SUFFIX.test(gpu.name);
        if (!gpu) return;
        const size = SIZE_SUFFIX.exec(part.name)?.[1] ?? String(gpu.memory_bytes / 2 ** 30);
        setChoices(
          memory,
          UNIFIED_SIZES_GB.map((gb) => [String(gb), `${gb} GB`]),
          size,
        );
      },
    };
  }

  /** @param {string} name */
  function isWholeMachine(name) {
    const isSpecial = special.some(({ value }) => value === name);
    return isSpecial || unified.has(squeezed(name.replace(SIZE_SUFFIX, "")));
  }

  function addRow() {
    parts.push({ count: "1", name: "" });
    draw();
    rows.at(-1)?.input.focus();
  }

  function draw() {
    for (const row of rows.splice(parts.length)) row.element.remove();
    for (const [index, part] of parts.entries()) {
      const row = rows[index] ?? makeRow(index);
      if (!rows[index]) list.append(row.element);
      rows[index] = row;
      row.show(part);
    }
    add.hidden = parts.some(({ name }) => isWholeMachine(name));
  }

  return {
    element: html(
      "div",
      { class: "picker" },
      html("label", { for: "gpu-0" }, "GPU"),
      list,
      html("div", { class: "extras" }, add),
    ),
    update({ gpu = DEFAULT_RIG }) {
      if (gpu === rig) return;
      rig = gpu;
      parts = partsOf(gpu);
      draw();
    },
  };
}
