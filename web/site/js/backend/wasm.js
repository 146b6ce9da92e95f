// The back end of the static site: the library runs as WebAssembly in a worker, so that reading
// a large header never freezes the page.

import { answerIn, Failure } from "./failure.js";

/** @import { Backend } from "../page.js" */

function stopped() {
  const hint = "Check your connection, and reload the page.";
  return new Failure("The calculator could not be loaded, or has stopped.", hint);
}

/** @param {File[]} files */
function nameOf(files) {
  const [first, ...more] = new Set(files.map(({ name }) => name.split("/")[0]));
  return more.length > 0 ? `${first} and ${more.length} more` : (first ?? "");
}

/**
 * @param {string} hub The Hub's address.
 * @returns {Backend}
 */
export function wasmBackend(hub) {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  /** @type {Map<number, (json?: string) => void>} */
  const waiting = new Map();
  let lastId = 0;
  let hasStopped = false;
  let openedFiles = "";

  worker.postMessage({ settings: { hub } });
  worker.addEventListener("message", ({ data }) => {
    waiting.get(data.id)?.(data.json);
    waiting.delete(data.id);
  });
  worker.addEventListener("error", () => {
    hasStopped = true;
    for (const resolve of waiting.values()) resolve();
    waiting.clear();
  });

  return {
    async ask(call, { file, ...options }) {
      if (hasStopped) throw stopped();
      if (file !== undefined) {
        if (file !== openedFiles) {
          const message = `\`${file}\` is not open here, since a link cannot carry a file.`;
          throw new Failure(message, "Drop it on the page again.", { kind: "broken" });
        }
        options.model = file;
      }
      const id = ++lastId;
      worker.postMessage({ id, call, query: new URLSearchParams(options).toString() });
      const json = await new Promise((resolve) => waiting.set(id, resolve));
      if (json === undefined) throw stopped();
      return answerIn(JSON.parse(json));
    },
    browser: {
      setToken: (token) => worker.postMessage({ settings: { token } }),
      setFiles(files) {
        openedFiles = nameOf(files);
        worker.postMessage({ settings: { files, filesName: openedFiles } });
        return openedFiles;
      },
    },
  };
}
