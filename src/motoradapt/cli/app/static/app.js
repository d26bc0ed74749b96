// The server makes every page. This sends the forms, puts the new page in place, and watches for changes.
import { allowDragging } from "./dragging.js";
import { allowUploads } from "./uploads.js";

const find = (id) => document.getElementById(id);
let version = find("page").dataset.version;
let queue = Promise.resolve();
let waiting = 0;
let released = Promise.resolve();

export function tell(text) {
  Object.assign(find("message"), { textContent: text, hidden: !text });
}

/** Requests go one at a time, so that each starts from what the last one did. */
export function inTurn(work) {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(work)
    .catch((error) => tell(error instanceof TypeError ? "The app has stopped. Start it again, and your work will be there." : error.message))
    .finally(() => (document.body.ariaBusy = String(Boolean((waiting -= 1)))));
}

export async function answerOf(response) {
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.message ?? `That was refused (${response.statusText}).`);
  return answer;
}

export async function send(action, fields) {
  fields.set("version", version);
  const response = await fetch(action, { method: "POST", body: fields });
  if (response.status === 409) {
    await refresh();
    throw new Error("That was not done, since another tab or a file had changed things. This is how they now stand.");
  }
  const answer = await answerOf(response);
  version = answer.version;
  tell(answer.message ?? "");
  if (answer.page) history.pushState(null, "", answer.page);
  await refresh(Boolean(answer.page));
}

/** What is open, in focus or half typed stays so. No button moves while it is being pressed. */
async function refresh(isNewPage = false) {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error("This address is no longer the app's. Open the one that it printed.");
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  await released;
  const [old, page, active] = [find("page"), fresh.getElementById("page"), document.activeElement];
  for (const details of old.querySelectorAll("details[id][open]")) fresh.getElementById(details.id)?.toggleAttribute("open", true);
  const typed = active.matches("[data-typing]") ? [active.value, active.selectionStart, active.selectionEnd] : null;
  const editor = old.querySelector("#block-editor[data-typing]");
  if (editor) fresh.getElementById(editor.id)?.replaceWith(editor);
  // The page keeps its height while its pictures load, so that it does not jump.
  page.style.minHeight = isNewPage ? "" : `${scrollY + innerHeight}px`;
  active.removeAttribute("data-typing");
  old.replaceWith(page);
  [version, document.title] = [page.dataset.version, fresh.title];
  const again = !isNewPage && active.id ? find(active.id) : null;
  (again ?? find("main")).focus({ preventScroll: true });
  if (isNewPage) scrollTo(0, 0);
  if (again && typed) {
    again.value = typed[0];
    again.dataset.typing = "";
    again.setSelectionRange?.(typed[1], typed[2]);
  }
}

export function submit(form) {
  const fields = new URLSearchParams(new FormData(form));
  for (const each of [form, ...form.elements]) each.removeAttribute("data-typing");
  if (!form.hasAttribute("data-goes")) return inTurn(() => send(form.getAttribute("action"), fields));
  history.replaceState(null, "", `?${fields}`);
  inTurn(refresh);
}

async function watch() {
  const boxes = [...document.querySelectorAll("[data-job]")];
  const query = new URLSearchParams(boxes.map((box) => ["job", box.dataset.job]));
  const state = waiting ? null : await fetch(`state?${query}`).then(answerOf).catch(() => inTurn(refresh));
  if (state && !waiting && (state.version !== version || boxes.some((box) => !state.busy[box.dataset.job]))) inTurn(refresh);
  for (const box of state ? boxes : []) {
    const [job, bar] = [state.busy[box.dataset.job], box.querySelector("progress")];
    if (!job || !bar) continue;
    box.querySelector("[data-step]").textContent = `${job.label}${job.total ? `: ${job.done} of ${job.total}` : ""} (${job.seconds} s)`;
    job.done && job.total ? Object.assign(bar, { max: job.total, value: job.done }) : bar.removeAttribute("value");
  }
  setTimeout(watch, document.querySelector("[data-job]") || waiting ? 100 : 500);
}

addEventListener("submit", (event) => {
  event.preventDefault();
  submit(event.target);
});
addEventListener("input", ({ target }) => {
  if (target.matches("textarea, input:not([type])")) target.dataset.typing = "";
  if (target.form?.id === "block-editor") target.form.dataset.typing = "";
});
addEventListener("change", ({ target }) => {
  if (target.form?.hasAttribute("data-at-once") && target.isConnected && !target.matches("textarea, input:not([type])")) submit(target.form);
});
// Text is sent when its field is left, or with Enter.
function sendTyped({ target, key, type }) {
  const isFinished = type === "focusout" || (key === "Enter" && target.matches("input"));
  if (!isFinished || !target.matches("[data-at-once] [data-typing]")) return;
  // A new window's name waits for its trials.
  if (target.name === "label" && !target.closest("tr").querySelector("[name=span]").value) return;
  submit(target.form);
}
addEventListener("focusout", sendTyped);
addEventListener("keyup", sendTyped);
addEventListener("pointerdown", ({ target }) => {
  if (target.closest("select")) return; // its menu takes the release
  released = new Promise((resolve) => {
    for (const kind of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(kind, () => setTimeout(resolve), { once: true });
  });
});
addEventListener("click", ({ target }) => {
  const form = target.form;
  if (target.id === "message") tell("");
  if (target.dataset.copies) navigator.clipboard.writeText(find(target.dataset.copies).textContent).then(() => tell("Copied."));
  if (target.hasAttribute("data-adds-row")) {
    form.querySelector("tbody").append(form.querySelector("template").content.cloneNode(true));
    form.querySelector("tbody tr:last-child [name=trials]").focus();
    form.dataset.typing = "";
  }
  if (target.hasAttribute("data-removes-row")) {
    target.closest("tr").remove();
    form.hasAttribute("data-at-once") ? submit(form) : (form.dataset.typing = "");
  }
});
addEventListener("popstate", () => inTurn(() => refresh(true)));
addEventListener("pageshow", ({ persisted }) => persisted && inTurn(refresh));
allowDragging();
allowUploads();
watch();
