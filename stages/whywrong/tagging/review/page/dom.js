// Building elements. Text is always added as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const span = (className, ...children) => element("span", { className }, ...children);

// The one place that takes markup. The server has escaped the text, and kept only MathML and tables.
export const maths = (html, className = "") =>
  element("span", { className: `maths ${className}`, innerHTML: html });

export const button = (text, key, onclick) =>
  element("button", { type: "button", onclick }, text, key && " ", key && element("kbd", {}, key));

export const misconception = ({ id, name, added }, ...more) =>
  span("name", name, added ? span("badge", "added") : span("id", id), ...more);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
