// The back end of `vram-fit serve`: the library runs in the program that served the page.

import { Failure } from "./failure.js";

/** The server refuses a longer one. */
const LONGEST_FORM = 4 * 2 ** 20;

/** @returns {import("../types.js").Backend} */
export function servedBackend() {
  return {
    async ask(call, options) {
      const form = new URLSearchParams(options).toString();
      if (form.length > LONGEST_FORM)
        throw new Failure({
          kind: "usage",
          message: "this is too long for the page to send",
          hint: "shorten it, or give it to `vram-fit` in a terminal",
        });
      // A pasted text may be too long for an address.
      const sent = options.command
        ? fetch(`api/${call}`, { method: "POST", body: form })
        : fetch(`api/${call}?${form}`);
      const reply = await sent
        .then((response) => response.json())
        .catch(() => {
          throw new Failure({
            kind: "backend",
            message: "the program behind this page did not answer",
            hint: "start `vram-fit serve` again, then try again",
          });
        });
      if (reply.error) throw new Failure(reply.error);
      return reply;
    },
  };
}
