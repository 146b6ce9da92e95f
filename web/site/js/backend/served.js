// The back end of `vram-fit serve`: the library runs in the program that served the page.

import { answerIn, Failure } from "./failure.js";

/** The server refuses a longer one. */
const LONGEST_FORM = 4 * 2 ** 20;

/** @returns {import("../page.js").Backend} */
export function servedBackend() {
  let search = new AbortController();

  return {
    async ask(call, options) {
      const form = new URLSearchParams(options).toString();
      if (form.length > LONGEST_FORM) {
        const hint = "Shorten it, or give it to `vram-fit` in a terminal.";
        throw new Failure("This is too long for the page to send.", hint, { kind: "usage" });
      }
      // A browser has six connections to the server, and searches that wait must not use them up.
      if (call === "search") {
        search.abort();
        search = new AbortController();
      }
      // A pasted text may be too long for an address.
      const sent = options.command
        ? fetch(`api/${call}`, { method: "POST", body: form })
        : fetch(`api/${call}?${form}`, { signal: call === "search" ? search.signal : null });
      const reply = await sent
        .then((response) => response.json())
        .catch(() => {
          const hint = "Start `vram-fit serve` again, then try again.";
          throw new Failure("The program behind this page did not answer.", hint);
        });
      return answerIn(reply);
    },
  };
}
