// Chooses the back end, and remembers its recent replies.

import { servedBackend } from "./served.js";
import { wasmBackend } from "./wasm.js";

/** @import { Ask } from "../page.js" */

const REMEMBERED_REPLIES = 32;

// The static site's build writes the Hub's address into index.html. It never comes from a link,
// which could then send a visitor's token elsewhere.
const hub = document.documentElement.dataset.hub;
const backend = hub ? wasmBackend(hub) : servedBackend();

/** @type {Map<string, Promise<unknown>>} The least recently used comes first. */
const replies = new Map();

export const browser = backend.browser;

/** @type {Ask} */
export function ask(call, options) {
  const send = () => backend.ask(call, { ...options, words: "true" });
  // A search may be cut short, or answered without the Hub.
  if (call === "search") return send();
  const key = JSON.stringify([call, Object.entries(options).sort()]);
  const reply = replies.get(key) ?? send();
  reply.catch(() => replies.delete(key));
  replies.delete(key);
  replies.set(key, reply);
  for (const old of [...replies.keys()].slice(0, -REMEMBERED_REPLIES)) replies.delete(old);
  return /** @type {ReturnType<typeof backend.ask<typeof call>>} */ (reply);
}

/** Has the back end forget its models too, since a preset may have stood in for one. */
export async function forgetReplies() {
  replies.clear();
  await backend.ask("forget", {}).catch(() => {});
  replies.clear();
}
