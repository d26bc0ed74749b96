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

/** In full if a slider's box has room. Otherwise four significant figures, and more close below 1. */
function short(value) {
  const digits = 0.99 < value && value < 1 ? Math.min(Math.ceil(-Math.log10(1 - value)) + 2, 8) : 4;
  const texts = [value, Number(value.toPrecision(digits))].map(String);
  return texts.find((text) => text.length <= 10) ?? value.toExponential(2);
}

/** A number as typed, with any dash and either decimal mark, or NaN. "1,000" is none, since it has two readings. */
function typed(text) {
  const plain = text.trim().replace(/[\p{Pd}−]/gu, "-");
  if (!/^[-+\d.,e]+$/i.test(plain) || /^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain)) return NaN;
  const value = Number(plain.replace(",", "."));
  return Number.isFinite(value) ? value : NaN;
}
