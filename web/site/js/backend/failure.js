/** @import { ErrorReport } from "../types.js" */

/** An error of the library, or a failure to reach it. */
export class Failure extends Error {
  /**
   * @param {string} message A sentence.
   * @param {string | null} hint Another.
   * @param {Partial<ErrorReport>} [report] The library's. With none, it did not answer.
   */
  constructor(message, hint, report = {}) {
    super(message);
    this.hint = hint;
    this.report = report;
  }
}

/**
 * The answer in a reply. It throws the error that stands in its place.
 * @template {object} Answer
 * @param {Answer | import("../types.js").Failure} reply
 */
export function answerIn(reply) {
  if (!("error" in reply)) return reply;
  throw new Failure(reply.error.shown.message, reply.error.shown.hint, reply.error);
}

/** @param {unknown} error */
export function asFailure(error) {
  return error instanceof Failure ? error : new Failure(String(error), null);
}
