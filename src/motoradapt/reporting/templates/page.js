// The page can be read without this. It saves figures, copies tables and opens what is folded for the printer.
const linesOf = (root) => [...root.querySelectorAll("tr[data-plain]")].map((row) => row.dataset.plain).join("\n");

// A page that was sent alone has no folder of figures beside it.
for (const link of document.querySelectorAll("figure a[download]")) link.href = link.closest("figure").querySelector("img").src;

for (const table of document.querySelectorAll("section > .scroll, section > details > .scroll")) {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy for a spreadsheet" });
  button.onclick = () => navigator.clipboard.writeText(linesOf(table)).then(
    () => { button.textContent = "Copied"; },
    () => { button.textContent = "The browser refused. Select the table, and copy that."; },
  );
  table.after(button);
}

// Selected rows are copied as they look for a word processor, and with plain numbers as text.
document.addEventListener("copy", (event) => {
  if (!getSelection().rangeCount) return;
  const copy = document.createElement("div");
  copy.append(getSelection().getRangeAt(0).cloneContents());
  if (!linesOf(copy)) return;
  for (const extra of copy.querySelectorAll(".part, .copy")) extra.remove();
  const hasTable = copy.querySelector("table");
  event.clipboardData.setData("text/html", hasTable ? copy.innerHTML : `<table>${copy.innerHTML}</table>`);
  for (const table of copy.querySelectorAll("table")) {
    table.replaceWith(Object.assign(document.createElement("pre"), { textContent: linesOf(table) }));
  }
  document.body.append(copy); // only text that is laid out has line breaks
  event.clipboardData.setData("text/plain", hasTable ? copy.innerText : linesOf(copy));
  copy.remove();
  event.preventDefault();
});

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("section > details:not([open])");
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => { for (const each of folded) each.open = false; }, { once: true });
});
