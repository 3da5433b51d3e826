// The dialog that searches the whole bank, and adds to it.

import { byId, element, misconception } from "./dom.js";
import { ask } from "./server.js";

const [dialog, input, list] = ["search-dialog", "search-text", "search-results"].map(byId);
let choose, timer, selected;
let listed = null; // The text that the list was made for.

export function openSearch(text, onChoice) {
  choose = onChoice;
  input.value = text;
  listed = null;
  list.replaceChildren();
  dialog.showModal();
  input.select();
  search();
}

const options = () => [...list.querySelectorAll("[role=option]")];
const heading = (text) => element("li", { className: "quiet", role: "presentation" }, text);

function option(label, ...content) {
  const onclick = () => {
    dialog.close();
    choose(label);
  };
  return element("li", { role: "option", onclick }, ...content);
}

function rows(found, text) {
  const group = (title, items) =>
    items.length ? [heading(title), ...items.map((each) => option(each.id, misconception(each)))] : [];
  const add = `+ Add “${text}” as a new misconception`;
  return [
    ...group(found.more ? `By word (${found.more} more match)` : "By word", found.by_word),
    ...group("By meaning", found.by_meaning),
    ...(found.exists ? [] : [Object.assign(option(`new: ${text}`, add), { className: "add" })]),
  ];
}

async function search() {
  clearTimeout(timer);
  const text = input.value.trim();
  if (text === listed) return;
  let content = [];
  try {
    if (text) content = rows(await ask(`bank?${new URLSearchParams({ text })}`), text);
  } catch (error) {
    content = [heading(error.message)];
  }
  if (text === input.value.trim() && text !== listed) {
    listed = text;
    list.replaceChildren(...content);
    select(0);
  }
}

function select(at) {
  const all = options();
  selected = (at + all.length) % all.length;
  all.forEach((each, place) => Object.assign(each, { id: `found-${place}`, ariaSelected: place === selected }));
  input.setAttribute("aria-activedescendant", all[selected]?.id ?? "");
  if (selected === 0) list.scrollTop = 0;
  else all[selected]?.scrollIntoView({ block: "nearest" });
}

input.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(search, 120);
};

input.onkeydown = async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
  if (event.key === "Escape") dialog.close(); // A search field would only clear itself.
  if (step === undefined || event.isComposing) return;
  event.preventDefault();
  // A list for an earlier text is brought up to date, but nothing is chosen from it unseen.
  if (input.value.trim() !== listed) await search();
  else if (step) select(selected + step);
  else options()[selected]?.click();
};
