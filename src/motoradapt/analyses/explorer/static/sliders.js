// One parameter's slider and box, and the bounds and constraints within which it moves.

const NOTCHES = 200;

/** Rates get more of the slider near 0, and retentions near 1. Each pair maps a share to a value's place, and back. */
const SPACINGS = {
  linear: [(u) => u, (v) => v],
  log: [(u) => u ** 3, Math.cbrt],
  "near-one": [(u) => 1 - (1 - u) ** 3, (v) => 1 - Math.cbrt(1 - v)],
};

const weighted = (weights, values) => sum(weights.map(([key, weight]) => weight * values.get(key)));

function isAllowed({ sliders, constraints }, values) {
  return (
    sliders.every(({ key, bounds }) => bounds[0] <= values.get(key) && values.get(key) <= bounds[1]) &&
    constraints.every(({ weights, least }) => weighted(weights, values) >= least - 1e-13)
  );
}

/** The allowed value that is nearest to `wanted`, with the others as they are, and why it is not `wanted` itself. */
function nearestAllowed({ key, bounds }, wanted, constraints, values) {
  let [value, reason] = [wanted, ""];
  for (const { weights, least, text } of constraints) {
    const weight = new Map(weights).get(key);
    const others = weights.filter(([other]) => other !== key);
    const limit = (least - weighted(others, values)) / weight;
    if (weight * (value - limit) < 0) [value, reason] = [limit, `${key} stops here, since the model keeps ${text}.`];
  }
  if (value < bounds[0]) [value, reason] = [bounds[0], `${key} cannot be below ${short(bounds[0])}.`];
  if (value > bounds[1]) [value, reason] = [bounds[1], `${key} cannot be above ${short(bounds[1])}.`];
  return { value: value + 0, reason };
}

class Slider {
  /** `propose` takes a wanted value, and returns the one that was allowed with the reason for any difference. */
  constructor(parameter, value, propose, previous) {
    const { key, meaning } = parameter;
    Object.assign(this, { parameter, propose, ends: [...parameter.ends], value });
    const input = () => this.move(this.valueAt(+this.range.value), true);
    const change = () => this.move(typed(this.box.value), false);
    this.range = html("input", { type: "range", min: 0, max: NOTCHES, "aria-label": key, input });
    this.box = html("input", { type: "text", "aria-label": `${key}, as a number`, autocomplete: "off", change });
    this.message = html("p", { class: "limit", role: "status" });
    const name = html("span", { class: "name" }, html("code", {}, key), " ", meaning !== previous?.meaning && meaning);
    this.element = html("div", { class: "slider" }, name, this.range, this.box, this.message);
    this.show(value);
  }

  /** With no more digits than tell one notch from the next. */
  valueAt(notch) {
    const [low, high] = this.ends;
    const at = (own) => low + (high - low) * SPACINGS[this.parameter.spacing][0](own / NOTCHES);
    if (notch === 0 || notch === NOTCHES || low === high) return notch ? high : low;
    const grain = 10 ** Math.floor(Math.log10((at(notch + 1) - at(notch - 1)) / 4));
    return Number((Math.round(at(notch) / grain) * grain).toPrecision(12));
  }

  move(wanted, isDragged) {
    const { value, reason } = Number.isNaN(wanted)
      ? { value: this.value, reason: "That is not a number, such as -0.25." }
      : this.propose(wanted);
    this.show(value, isDragged && !reason);
    this.message.textContent = reason;
  }

  show(value, keepsThumb = false) {
    const [low, high] = (this.ends = [Math.min(this.ends[0], value), Math.max(this.ends[1], value)]);
    if (!keepsThumb)
      this.range.value = NOTCHES * SPACINGS[this.parameter.spacing][1]((value - low) / (high - low) || 0);
    this.value = value;
    this.box.value = short(value);
    this.range.setAttribute("aria-valuetext", this.box.value);
  }
}
