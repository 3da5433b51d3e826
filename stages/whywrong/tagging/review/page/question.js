// Draw one question, with its wrong answers and the suggestions for the active one.

import { button, element, maths, misconception, span } from "./dom.js";

export function drawQuestion(question, total, active, saving, actions) {
  const place = `Question ${(question.number + 1).toLocaleString("en")} of ${total.toLocaleString("en")}`;
  const answers = question.answers.map((answer, at) =>
    element(
      "button",
      { className: "answer", ariaCurrent: at === active, onclick: () => actions.select(at) },
      letter(answer, at),
      maths(answer.html),
      saving.has(answer.key) ? span("summary", "Saving…") : summary(answer),
    ),
  );
  const card = element(
    "section",
    { className: "question", ariaLabel: "Question" },
    element("p", { className: "quiet" }, `${place} · id ${question.id}`),
    question.subject && element("h2", {}, question.subject),
    question.construct && element("p", { className: "quiet" }, question.construct),
    element("div", { className: "stem" }, maths(question.html)),
    element("div", { className: "correct" }, element("b", {}, "Correct"), maths(question.correct_html)),
    ...answers,
  );
  return [card, choices(question, active, actions)];
}

const letter = ({ option }, at) => span("option", /^[A-Z]$/.test(option) ? option : String(at + 1));

function summary({ verdict, suggestions: [first] }) {
  if (verdict) return span("summary confirmed", `✓ ${verdict.name}`);
  return first && span("summary", `${percent(first.probability)} ${first.name}`);
}

function choices(question, active, actions) {
  const answer = question.answers[active];
  const paragraph = (className, ...parts) => element("p", { className }, ...parts);
  return element(
    "section",
    { className: "choices", tabIndex: -1, ariaLabel: `Suggestions for wrong answer ${active + 1}` },
    element("h2", {}, letter(answer, active), maths(answer.html), span("quiet", "Which misconception explains it?")),
    ...answer.notes.map((note) => paragraph("note", note)),
    answer.account && paragraph("account", element("b", {}, "Account: "), answer.account),
    answer.proposal && paragraph("note", `Nothing in the bank may fit. Proposal: ${answer.proposal}`),
    !question.ranked && paragraph("quiet", "Ranking this question… You can search the bank meanwhile."),
    ...answer.suggestions.map((each, at) => suggestion(each, at, answer.verdict, actions)),
    element(
      "div",
      { className: "buttons" },
      button("Search or add", "/", actions.search),
      button("None", "N", actions.none),
      button("Skip", "S", actions.skip),
      answer.own && button("Clear", "C", actions.clear),
    ),
    question.ranked && !question.calibrated && paragraph("quiet", "These probabilities are not calibrated."),
  );
}

function suggestion(each, at, verdict, actions) {
  const { probability, example } = each;
  return element(
    "button",
    { className: "suggestion", ariaPressed: each.id === verdict?.id, onclick: () => actions.accept(at) },
    element("kbd", {}, String(at + 1)),
    misconception(each, each.given && span("badge", "your file's label")),
    probability !== null &&
      span("chance", percent(probability), element("progress", { value: probability, ariaHidden: true })),
    example
      ? span(
          "example",
          clipped("Example: ", maths(example.question_html)),
          span("text", "✓ ", maths(example.correct_html), "\u2003✗ ", maths(example.wrong_html)),
        )
      : span("example", clipped(`No labelled example yet. ${each.explanation}`)),
  );
}

function clipped(...parts) {
  const made = span("text", ...parts);
  return Object.assign(made, { title: made.textContent });
}

function percent(probability) {
  if (probability === null) return "";
  return probability < 0.005 ? "<1%" : `${Math.min(Math.round(100 * probability), 99)}%`;
}
