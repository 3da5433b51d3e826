"""Time the review page in a real browser, and the JSON API with 1 and 32 clients.

    python benchmarks/servers.py PROJECT [review] [serve]

The project has been run. Its labelled questions are repeated, each with a number, up to 10,000.
"""

import http.client
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

QUESTIONS, MOVES, REQUESTS = 10_000, 100, 640
HEADINGS = {
    "question_id": "QuestionId",
    "subject": "SubjectName",
    "construct": "ConstructName",
    "question": "QuestionText",
    "correct": "CorrectAnswerText",
    "wrong": "WrongAnswerText",
}
# From the key to the frame that shows the next question, or the next answer with the verdict saved.
PRESS = """() => new Promise((resolve) => {
  const start = performance.now(), place = () => document.querySelector(".question p").textContent;
  const before = place();
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
  const check = () => {
    if (document.querySelector(".suggestion") && !document.body.textContent.includes("Saving…"))
      setTimeout(() => resolve([performance.now() - start, place() !== before]));
    else requestAnimationFrame(check);
  };
  requestAnimationFrame(check);
})"""


@contextmanager
def running(*arguments):
    start = time.perf_counter()
    command = ["whywrong", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            print(f"  ready after {time.perf_counter() - start:.1f} s")
            yield url
        finally:
            server.terminate()


def spread(milliseconds):
    median, high = np.percentile(milliseconds, [50, 95])
    return f"median {median:.0f} ms, 95th percentile {high:.0f} ms, most {max(milliseconds):.0f} ms"


def repeated(rows):
    copies = [
        rows.assign(question_id=rows["question_id"] + f"x{n}", question=f"{n}. " + rows["question"])
        for n in range(QUESTIONS // rows["question_id"].nunique() + 1)
    ]
    rows = pd.concat(copies, ignore_index=True)
    return rows[pd.factorize(rows["question_id"])[0] < QUESTIONS]


def time_review(model, rows, folder):
    rows = repeated(rows)
    rows[list(HEADINGS)].rename(columns=HEADINGS).to_csv(folder / "questions.csv", index=False)
    labelled = rows[rows["label"] != ""][[*HEADINGS, "label"]]
    labelled = labelled.rename(columns=HEADINGS | {"label": "MisconceptionId"})
    for count in (0, 20_000):
        print(f"review of {len(rows):,} wrong answers, with {count:,} verdicts to start with")
        labelled.iloc[len(labelled) - count :].to_csv(folder / "labels.csv", index=False)
        options = "--model", model, "--labels", folder / "labels.csv"
        with running("review", folder / "questions.csv", *options) as url, sync_playwright() as p:
            page = p.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(url)
            page.wait_for_selector(".suggestion")
            for order in ("file", "uncertain"):
                page.select_option("[name=order]", order)
                times = {False: [], True: []}
                while len(times[True]) < MOVES:
                    time.sleep(0.2)
                    milliseconds, moved = page.evaluate(PRESS)
                    times[moved].append(milliseconds)
                print(f"  order {order}, while {page.inner_text('#ranking') or 'all is ranked'}")
                print(f"    next answer: {spread(times[False])}")
                print(f"    next question: {spread(times[True])}")


def post(url, path, bodies):
    """One client, on one connection."""
    connection, found = http.client.HTTPConnection(url.removeprefix("http://")), []
    for body in bodies:
        start = time.perf_counter()
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        found.append((json.load(connection.getresponse()), 1000 * (time.perf_counter() - start)))
    return found


def time_serve(model, rows, folder):
    """Each load gets rows that the server has not seen, so that no cache helps it."""
    rows = rows[list(HEADINGS)[1:]][: 3 * REQUESTS]
    rows.rename(columns=HEADINGS).to_csv(folder / "rows.csv", index=False)
    output = folder / "tags.jsonl"
    start = time.perf_counter()
    subprocess.run(["whywrong", "tag", folder / "rows.csv", "--model", model, "--output", output])
    print(f"tag: {len(rows) / (time.perf_counter() - start):.1f} answers a second\nserve")
    bodies, results = rows.to_dict("records"), []
    with running("serve", "--model", model) as url:
        for clients, path in [(1, "/diagnose"), (32, "/diagnose"), (1, "/tag")]:
            own = bodies[len(results) : len(results) + REQUESTS]
            share, start = REQUESTS // clients, time.perf_counter()
            parts = [own[at : at + share] for at in range(0, REQUESTS, share)]
            with ThreadPoolExecutor(clients) as pool:
                sent = parts if path == "/diagnose" else [parts]
                found = [
                    each
                    for part in pool.map(post, [url] * clients, [path] * clients, sent)
                    for each in part
                ]
            rate = REQUESTS / (time.perf_counter() - start)
            print(
                f"  {path}, {clients} at once: {rate:.1f} a second, {spread([t for _, t in found])}"
            )
            results += [each for each, _ in found] if path == "/diagnose" else found[0][0]
    expected = map(json.loads, output.read_text().splitlines())
    pairs = [(a["diagnoses"], b["diagnoses"]) for a, b in zip(results, expected, strict=True)]
    same = sum([each["id"] for each in a] == [each["id"] for each in b] for a, b in pairs)
    gap = max(
        abs(x["probability"] - y["probability"])
        for a, b in pairs
        for x, y in zip(a, b, strict=True)
    )
    print(f"  {same} of {len(pairs)} have tag's ids; probabilities differ by {gap:.1g} at most")


def main():
    project, *names = sys.argv[1:]
    rows = pd.read_parquet(Path(project, "data/tables/distractors.parquet"))
    for name in names or ["review", "serve"]:
        with tempfile.TemporaryDirectory() as folder:
            timer = {"review": time_review, "serve": time_serve}[name]
            timer(Path(project, "models/final"), rows[rows["split"] != "test"], Path(folder))


if __name__ == "__main__":
    main()
