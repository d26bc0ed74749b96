// Making elements. Text is only ever added as text, so that no id or label can become markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const labelled = (text, control) => html("label", { class: "field" }, html("span", {}, text), control);
const button = (text, click) => html("button", { type: "button", click }, text);
/** A line would otherwise break between an option's hyphens and its name. */
const unbrokenWords = (text) => text.split(/( )/).map((part) => (part === " " ? part : html("span", {}, part)));
const withMinus = (text) => String(text).replace(/^-/, "−");

/** A menu of `{ name, section, value }`, which calls `choose` with the value. */
function menu(items, chosen, choose) {
  const select = html("select", { change: () => choose(items[select.value].value) });
  const sections = new Map();
  items.forEach(({ name, section, value }, i) => {
    if (section && !sections.has(section))
      sections.set(section, select.appendChild(html("optgroup", { label: section })));
    (sections.get(section) ?? select).append(html("option", { value: i, selected: value === chosen }, name));
  });
  return select;
}

/** Four significant figures, and more close below 1. */
function short(value) {
  const digits = 0.99 < value && value < 1 ? Math.min(Math.ceil(-Math.log10(1 - value)) + 2, 8) : 4;
  return String(Number(value.toPrecision(digits)));
}

/** A number as typed, with either decimal mark, or NaN. */
function typed(text) {
  const value = text.trim() ? Number(text.replace("−", "-").replace(",", ".")) : NaN;
  return Number.isFinite(value) ? value : NaN;
}
