// Dragging on the mean curve only fills in the table of windows, which the keyboard can do as well.
import { submit } from "./app.js";

export function allowDragging() {
  addEventListener("pointerdown", (down) => {
    const chart = down.target.closest("#draggable");
    if (!chart || down.button) return;
    down.preventDefault();
    const [first, last, width, offset] = ["first", "last", "width", "offset"].map((name) => Number(chart.dataset[name]));
    const perTrial = width / (last - first + 1);
    const within = (trial, low, high) => Math.min(Math.max(trial, low), high);
    const trialAt = ({ clientX }) => {
      const { x } = new DOMPoint(clientX, 0).matrixTransform(chart.getScreenCTM().inverse());
      return within(first + Math.floor(x / perTrial), first, last);
    };
    const [held, grabbed, edge] = [down.target.closest(".window"), trialAt(down), down.target.dataset.edge];
    const [start, stop] = held ? [Number(held.dataset.start), Number(held.dataset.stop)] : [grabbed, grabbed];
    const shade = chart.querySelector(".ground").cloneNode();
    shade.setAttribute("class", "dragged");
    let span = null;

    function move(event) {
      if (!span && Math.abs(event.clientX - down.clientX) < 3) return;
      const [trial, shift] = [trialAt(event), within(trialAt(event) - grabbed, first - start, last - stop)];
      const ends = held && !edge ? [start + shift, stop + shift] : [edge === "start" ? stop : start, trial];
      span = [Math.min(...ends), Math.max(...ends)];
      shade.setAttribute("x", (span[0] - first) * perTrial);
      shade.setAttribute("width", (span[1] - span[0] + 1) * perTrial);
      chart.append(shade);
    }

    function finish(event) {
      listening.abort();
      shade.remove();
      if (!span || event.type === "pointercancel") return;
      const form = document.getElementById("windows");
      const field = [...form.querySelectorAll("[name=span]")].at(held ? Number(held.dataset.row) : -1);
      field.value = `${chart.dataset.phase}${span[0] + offset}-${span[1] + offset}`;
      submit(form);
    }

    const listening = new AbortController();
    addEventListener("pointermove", move, listening);
    addEventListener("pointerup", finish, listening);
    addEventListener("pointercancel", finish, listening);
  });
}
