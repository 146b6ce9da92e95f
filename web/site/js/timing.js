// Keeps a redraw and a click out of each other's way.
//
// Pressing a button takes the focus from a box, which then reports its text. The new answer must
// not replace the button before it is released, and the click must act on the new answer.

const POLL_MS = 15;

let isPressed = false;

addEventListener("pointerdown", ({ target, button }) => {
  isPressed = button === 0 && target instanceof Element && !!target.closest("button, a, summary");
});
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  // The click follows in the same task.
  addEventListener(end, () => setTimeout(release));
}

function release() {
  isPressed = false;
}

/** @param {() => boolean} isDone */
async function until(isDone) {
  while (!isDone()) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}

export function untilReleased() {
  return until(() => !isPressed);
}

/** Until a box that waits for its suggestions has taken one. */
export function untilChosen() {
  return until(() => !document.querySelector('input[aria-busy="true"]'));
}

/** Until the page shows the answer to all that has been typed. */
export function untilAnswered() {
  return until(() => !document.querySelector('[aria-busy="true"]'));
}

/** Brings the verdict into view once it is answered, if it is off the screen. */
export async function revealVerdict() {
  await untilAnswered();
  const answer = document.getElementById("answer");
  const top = answer?.getBoundingClientRect().top ?? 0;
  if (top < 0 || top > innerHeight / 2) answer?.scrollIntoView({ block: "start" });
}
