// The dialog that accepts every first guess above a probability.

import { byId, counted } from "./dom.js";
import { ask } from "./server.js";

const [dialog, least, count, accept] = ["bulk-dialog", "bulk-least", "bulk-count", "bulk-accept"].map(byId);
let found, save;

export async function openBulk(filter, onAccept) {
  [found, save] = [null, onAccept];
  draw();
  dialog.showModal();
  least.select();
  try {
    found = await ask("first-guesses", filter);
    draw();
  } catch (error) {
    count.textContent = error.message;
  }
}

// Exactly what was counted is saved, even if the suggestions have changed since.
const chosen = () => (found?.guesses ?? []).filter(([, , chance]) => 100 * chance >= least.valueAsNumber);

function draw() {
  const above = chosen();
  accept.disabled = !above.length;
  if (!found) return void (count.textContent = "Counting…");
  const wrong = Math.round(above.reduce((sum, [, , chance]) => sum + 1 - chance, 0));
  count.textContent =
    `That is ${above.length.toLocaleString("en")} of ${counted(found.guesses.length, "wrong answer")}.` +
    (wrong ? ` By their probabilities, about ${wrong.toLocaleString("en")} of those would be tagged wrongly.` : "") +
    (found.progress.unranked ? ` Not yet ranked: ${counted(found.progress.unranked, "question")}.` : "");
}

least.oninput = draw;
byId("bulk-cancel").onclick = () => dialog.close();
byId("bulk-form").onsubmit = (event) => {
  event.preventDefault();
  dialog.close();
  save(chosen().map(([answer, label]) => ({ answer, label, was: "" })));
};
