// Local files for the static site: dropped anywhere on the page, or chosen with a button.

import { html } from "../dom.js";

/** As deep as the library looks for weights in a folder. */
const MOST_LEVELS = 4;

/**
 * The same file under its path. Nothing is read or copied.
 * @param {File} file
 * @param {string} path
 */
function named(file, path) {
  return new File([file], path);
}

/** @param {string} path */
function isWanted(path) {
  const steps = path.split("/");
  return steps.length <= MOST_LEVELS + 1 && !steps.slice(1).some((step) => step.startsWith("."));
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<File[]>}
 */
async function filesIn(entry) {
  const path = entry.fullPath.slice(1);
  if (!isWanted(path)) return [];
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    // One that cannot be read, such as a link that leads nowhere, is then reported as missing.
    return new Promise((resolve) =>
      file.file(
        (it) => resolve([named(it, path)]),
        () => resolve([]),
      ),
    );
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  // A folder is listed in batches.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve) => reader.readEntries(resolve, () => resolve([])));
    if (batch.length === 0) return files;
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

/** @param {DataTransfer} dropped */
async function droppedFiles(dropped) {
  const items = [...dropped.items].filter(({ kind }) => kind === "file");
  const each = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : file ? [file] : [];
  });
  const files = (await Promise.all(each)).flat();
  // The library says of an empty folder that it holds no model.
  return files.length > 0 ? files : [new File([], "empty/README")];
}

/**
 * @param {string} label
 * @param {Record<string, string | boolean>} attributes
 * @param {(files: File[]) => void} use
 */
function chooser(label, attributes, use) {
  const input = html("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])].map((it) => named(it, it.webkitRelativePath || it.name));
    if (files.length > 0) use(files.filter(({ name }) => isWanted(name)));
    // Choosing the same file again must count as a change.
    input.value = "";
  });
  const open = () => input.click();
  return html(
    "span",
    {},
    html("button", { type: "button", class: "link", onclick: open }, label),
    input,
  );
}

/** @param {(files: File[]) => void} use */
export function fileButtons(use) {
  const page = document.documentElement;
  page.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    page.classList.add("dropping");
  });
  page.addEventListener("dragleave", () => page.classList.remove("dropping"));
  page.addEventListener("drop", (event) => {
    page.classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    droppedFiles(event.dataTransfer).then(use);
  });
  return [
    chooser("Open a file", { accept: ".json,.gguf,.safetensors", multiple: true }, use),
    chooser("Open a folder", { webkitdirectory: true }, use),
  ];
}
