// The review itself: what is shown, what each key does, and the order in which things are saved.

import { openBulk } from "./bulk.js";
import { button, byId, counted, element } from "./dom.js";
import { drawQuestion } from "./question.js";
import { openSearch } from "./search.js";
import { ask, download } from "./server.js";

const KEPT_STEPS = 200;
const form = byId("filter");
const file = await ask("file");

// This tab's own state, which outlasts a reload. The verdicts themselves are on the server.
const tab = {
  number: null, skipped: [], visited: [], undo: [], filter: {},
  ...JSON.parse(sessionStorage.getItem(file.fingerprint)),
};
let question = null;
let progress;
let active = 0;
let leaving = false; // No key may act on a question that has not been seen yet.
let passed = new Set(); // The answers of this question that were skipped.
const saving = new Set();

let queue = Promise.resolve();
let failures = 0;

// Requests go one at a time. After a failure, what was typed ahead of it is dropped.
function inTurn(work) {
  const before = failures;
  queue = queue.then(async () => {
    if (before !== failures) return;
    try {
      await work();
    } catch (error) {
      failures += 1;
      if (saving.size) active = question.answers.findIndex((answer) => saving.has(answer.key));
      saving.clear();
      leaving = false;
      await refresh().catch(() => {}); // The server may be gone.
      Object.assign(byId("alert"), { hidden: false, textContent: error.message });
      if (progress) draw();
    }
  });
}

// ---- Moving ----

const filter = () => ({ ...Object.fromEntries(new FormData(form)), skipped: tab.skipped });
const isOpen = (answer) => !answer.verdict && !saving.has(answer.key);

function arrive(view, key) {
  ({ question, progress } = view);
  tab.number = question?.number ?? null;
  const wanted = (answer) => (key ? answer.key === key : isOpen(answer));
  active = Math.max(question?.answers.findIndex(wanted) ?? 0, 0);
  [leaving, passed] = [false, new Set()];
  byId("alert").hidden = true;
  scrollTo(0, 0);
  draw();
}

function leave(work) {
  leaving = true;
  inTurn(work);
}

function moveTo(view) {
  if (question && question.number !== view.question?.number) tab.visited.push(question.number);
  arrive(view);
}

const move = (after = tab.number ?? -1) => ({ filter: filter(), after });
const advance = async (after) => moveTo(await ask("next", move(after)));

async function refresh() {
  if (!question) return advance();
  const view = await ask(`questions/${question.number}`);
  const changed = JSON.stringify(view.question) !== JSON.stringify(question);
  ({ question, progress } = view);
  if (changed) draw();
  else drawProgress();
}

function skipWhatIsOpen() {
  if (question.answers.some(isOpen) && !tab.skipped.includes(question.number)) tab.skipped.push(question.number);
}

function next() {
  if (leaving || !question) return;
  skipWhatIsOpen();
  leave(() => advance());
}

// On to this question's next answer that needs a verdict. Returns whether there is one.
function stepOn() {
  const { answers } = question;
  const later = answers.map((_, step) => (active + 1 + step) % answers.length);
  const found = later.find((at) => isOpen(answers[at]) && !passed.has(at));
  active = found ?? active;
  return found !== undefined;
}

function back() {
  if (leaving || !tab.visited.length) return;
  leave(async () => {
    const view = await ask(`questions/${tab.visited.at(-1)}`);
    tab.visited.pop();
    arrive(view);
  });
}

function select(at) {
  if (!question?.answers[at]) return;
  active = at;
  draw();
}

// ---- Verdicts ----

const current = () => (leaving ? undefined : question?.answers[active]);

// The reply also holds the question to show: the one that `move` leads to, or else `show`.
async function save(request, number) {
  const view = await ask("verdicts", request);
  tab.undo.push({ edits: view.undo, number });
  return view;
}

function tally({ undo: done }, edits) {
  const left = edits.length - done.length;
  return counted(done.length, "verdict") + (left ? `, but not ${left} that changed elsewhere` : "");
}

// The label is taken from the screen as the key is pressed, whatever is learned before it is sent.
function give(label) {
  const answer = current();
  if (!answer || saving.has(answer.key)) return;
  const { number } = question;
  const edits = [{ answer: answer.key, label, was: answer.verdict?.id ?? "" }];
  saving.add(answer.key);
  const isLast = !answer.verdict && !stepOn();
  if (isLast) skipWhatIsOpen();
  leaving = isLast;
  inTurn(async () => {
    const request = isLast ? { edits, move: move() } : { edits, show: number };
    const view = await save(request, number);
    say(`${label ? "Saved to" : "Cleared from"} ${file.labels}`);
    saving.delete(answer.key);
    if (isLast) return moveTo(view);
    ({ question, progress } = view);
    draw();
  });
  requestAnimationFrame(draw); // The request goes out first.
}

function accept(at) {
  const chosen = current()?.suggestions[at];
  if (chosen) give(chosen.id);
}

// A save that fails while the dialog is open makes another answer the active one.
function search() {
  const answer = current();
  if (answer) openSearch(answer.proposal, (label) => current()?.key === answer.key && give(label));
}

function skip() {
  if (!current()) return;
  passed.add(active);
  if (stepOn()) draw();
  else next();
}

function undo() {
  leave(async () => {
    const last = tab.undo.at(-1);
    if (!last) return void (leaving = false);
    const view = await ask("verdicts", { edits: last.edits }).catch((error) => {
      if (error.status === 409) tab.undo.pop(); // It has been changed elsewhere, and that stands.
      throw error;
    });
    tab.undo.pop();
    say(`Undid ${tally(view, last.edits)}`);
    if (last.number === null) return advance(-1);
    if (tab.visited.at(-1) === last.number) tab.visited.pop();
    arrive(await ask(`questions/${last.number}`), last.edits[0].answer);
  });
}

function acceptMany(edits) {
  leave(async () => {
    const request = { edits, move: move((tab.number ?? 0) - 1) };
    const view = await save(request, null);
    say(`Saved ${tally(view, edits)}`);
    moveTo(view);
  });
}

const actions = {
  select, accept, search, skip, next, back, undo,
  none: () => give("none"),
  clear: () => current()?.own && give(""),
  bulk: () => inTurn(() => void openBulk(filter(), acceptMany)),
  export: () => inTurn(async () => say(`Exported ${await download("export")}`)),
  help: () => byId("help-dialog").showModal(),
  retry: () => inTurn(() => ask("retry", {}).then(refresh)),
};

// ---- Drawing ----

function say(message) {
  byId("status").textContent = message;
  byId("alert").hidden = true;
}

function remember() {
  for (const steps of [tab.undo, tab.visited]) steps.splice(0, steps.length - KEPT_STEPS);
  try {
    sessionStorage.setItem(file.fingerprint, JSON.stringify(tab));
  } catch {
    sessionStorage.removeItem(file.fingerprint); // It is full. Undo then lasts until a reload.
  }
}

function draw() {
  const parts = question ? drawQuestion(question, progress.questions, active, saving, actions) : [ending()];
  byId("main").replaceChildren(...parts);
  byId("back").disabled = !tab.visited.length;
  byId("undo").disabled = !tab.undo.length;
  byId("next").disabled = !question;
  drawProgress();
  remember();
  if (!document.activeElement.closest("#filter, dialog[open]")) focusAnswer();
}

function focusAnswer() {
  document.activeElement.blur();
  document.querySelector(".choices")?.focus({ preventScroll: true });
}

function drawProgress() {
  const { reviewed, answers, unranked, error } = progress;
  byId("counts").textContent = `${reviewed.toLocaleString("en")} of ${counted(answers, "wrong answer")} reviewed`;
  Object.assign(byId("progress"), { max: answers, value: reviewed });
  byId("ranking").textContent = unranked && !error ? `Ranking: ${counted(unranked, "question")} to go` : "";
  byId("ranking-failed").hidden = !error;
  byId("ranking-failed").firstChild.textContent = `Ranking has stopped: ${error}`;
}

function ending() {
  const left = progress.answers - progress.reviewed;
  const showSkipped = () => {
    form.status.value = "skipped";
    refilter();
  };
  return element(
    "section",
    { className: "empty" },
    element("h2", {}, left ? "No more questions match these filters" : "Every wrong answer has a verdict"),
    element("p", { className: "quiet" }, left ? `Still to review: ${counted(left, "wrong answer")}.` : `They are in ${file.labels}.`),
    element(
      "div",
      { className: "buttons" },
      left && tab.skipped.length && form.status.value === "open" && button("Show the skipped ones", "", showSkipped),
      button("Export your file with its tags", "E", actions.export),
    ),
  );
}

// ---- Keys and controls ----

const KEYS = {
  Enter: () => (current()?.verdict ? skip() : accept(0)),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((number) => [number, () => accept(number - 1)])),
  "/": actions.search, n: actions.none, s: skip, c: actions.clear, u: undo,
  ArrowUp: () => select(active - 1), ArrowDown: () => select(active + 1), ArrowLeft: back, ArrowRight: next,
  a: actions.bulk, e: actions.export, f: () => form.status.focus(), "?": actions.help,
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  if (target.closest("#filter")) {
    if (key !== "Escape" && !(key === "Enter" && target === form.text)) return;
    event.preventDefault();
    return focusAnswer();
  }
  const action = KEYS[key.length === 1 ? key.toLowerCase() : key];
  if (!action || (key === "Enter" && target.closest("button"))) return;
  event.preventDefault();
  if (!event.repeat) action(); // A key that is held down would accept suggestions unread.
});

// The second half of a double click would land on the next answer's suggestions.
byId("main").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);

let typing, byPointer;

function refilter() {
  form.order.disabled = form.status.value !== "open";
  tab.filter = Object.fromEntries([...form.elements].map(({ name, value }) => [name, value]));
  leave(() => advance(-1));
}

form.onsubmit = (event) => event.preventDefault();
form.addEventListener("pointerdown", () => (byPointer = true));
form.addEventListener("keydown", () => (byPointer = false));
form.oninput = ({ target }) => {
  clearTimeout(typing);
  leaving = true;
  typing = setTimeout(refilter, target === form.text ? 200 : 0);
  if (byPointer && target !== form.text) focusAnswer();
};

for (const name of ["back", "undo", "next", "bulk", "export", "help", "retry"]) {
  byId(name).onclick = () => {
    focusAnswer();
    actions[name]();
  };
}

// Suggestions that are on the screen never change by themselves, or a key could pick the wrong one.
async function poll() {
  const waiting = question && !question.ranked;
  if (waiting && !progress.error) inTurn(refresh);
  else if (progress?.unranked && !document.hidden) {
    progress = await ask("progress").catch(() => progress);
    drawProgress();
  }
  await queue;
  setTimeout(poll, waiting ? 150 : 500);
}

document.title = `${file.name} · whywrong`;
byId("file").textContent = file.name;
form.subject.append(...file.subjects.map((name) => new Option(name, name)));
form.subject.parentElement.hidden = !file.subjects.length;
for (const [name, value] of Object.entries(tab.filter)) form[name].value = value;
form.order.disabled = form.status.value !== "open";
leave(async () => (tab.number === null ? advance() : arrive(await ask(`questions/${tab.number}`))));
queue.then(poll);
addEventListener("focus", () => inTurn(refresh)); // Another tab may have been at work.
