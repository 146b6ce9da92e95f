// A message of the library, with its code and links marked up.

import { html } from "../dom.js";

/**
 * The library puts what a user typed between backticks. Only the Hub's addresses become links,
 * since a message may quote a repository.
 * @param {string} text
 */
export function richText(text) {
  return text
    .split(/`([^`]+)`/)
    .flatMap((piece, index) => (index % 2 === 1 ? [html("code", {}, piece)] : withLinks(piece)));
}

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
function withLinks(text) {
  return text
    .split(/(https:\/\/huggingface\.co\/[\w./-]*\w)/)
    .map((piece, index) =>
      index % 2 === 1 ? html("a", { href: piece, target: "_blank" }, piece) : piece,
    );
}

/**
 * A size without its unit, where the reader has been told that it is GiB.
 * @param {string} size
 */
export function inGib(size) {
  return size.replace(/ GiB$/, "");
}
