// Files that are chosen or dropped are copied to the app's folder, and then put to use.
import { answerOf, inTurn, send, tell } from "./app.js";

/** `files` are pairs of a name and a File. Of a whole folder, only the data files are taken. */
function add(files, purpose) {
  const { largest, suffixes } = document.getElementById("drop").dataset;
  const isData = (name) => !/(^|\/)(\.|~\$)/.test(name) && suffixes.split(" ").some((each) => name.toLowerCase().endsWith(each));
  inTurn(async () => {
    const chosen = (await files).filter(([name]) => isData(name) || !name.includes("/"));
    const skipped = (await files).length - chosen.length;
    if (!chosen.length) throw new Error(`There are no data files there. Those end in ${suffixes}.`);
    const large = chosen.find(([, file]) => file.size > largest);
    if (large) throw new Error(`${large[0]} is too large: the limit is ${Number(largest).toLocaleString("en")} bytes.`);
    const fields = new URLSearchParams({ as: purpose });
    chosen.sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }));
    for (const [name, file] of chosen) {
      tell(`Copying ${name}…`);
      fields.append("file", (await answerOf(await fetch(`upload?${new URLSearchParams({ name })}`, { method: "PUT", body: file }))).name);
    }
    await send("do/use", fields);
    if (skipped) tell(`${skipped} of the folder's files were passed over, since they are not data files.`);
  });
}

async function filesOf(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const each of some) found.push(...(await filesOf(each)));
  }
  return found;
}

export function allowUploads() {
  addEventListener("change", ({ target }) => {
    if (!target.dataset.as || !target.files.length) return;
    add([...target.files].map((file) => [file.webkitRelativePath || file.name, file]), target.dataset.as);
    target.value = "";
  });
  // Otherwise the browser would leave the app, to show a file that was dropped beside the box.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    if (!document.getElementById("drop")) return tell("Drop files on the page Data.");
    const each = items.map((item) => (item.webkitGetAsEntry() ? filesOf(item.webkitGetAsEntry()) : [[item.getAsFile().name, item.getAsFile()]]));
    add(Promise.all(each).then((lists) => lists.flat()), "trials");
  });
}
