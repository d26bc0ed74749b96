// One model's card: its sliders, and its values as options of a command.

class Card {
  /** `place` is 0 for the first model, and 1 for the one laid over it, whose `model` may be undefined. */
  constructor({ parts, main }, place, model, redraw) {
    Object.assign(this, { parts, models: main.models, place, model, redraw });
    // The values that each learner was given in each model.
    this.kept = new Map();
    const items = main.models.map(({ label }, value) => ({ name: label, value }));
    const choose = (value) => {
      this.model = value;
      this.enter(this.scene);
      redraw();
    };
    const select = menu(place ? [{ name: "None" }, ...items] : items, model, choose);
    // Only the sliders and texts are ever replaced, so a button outlasts the press that ends an edit.
    for (const name of ["description", "remark", "advice"]) this[name] = html("p", { class: "remark" });
    this.refusal = html("p", { class: "warning", role: "status" });
    this.rates = html("div");
    this.folded = html("details", { class: "folded" });
    this.equations = html("pre", { tabindex: 0 });
    this.back = button("", () => this.reset());
    this.status = html("p", { class: "outcome", role: "status" });
    this.options = html("textarea", { readonly: true, rows: 5, "aria-label": "The values as options" });
    this.copied = html("div", { class: "copied", hidden: true }, this.status, this.options, this.advice);
    const copiers = Object.keys(main.models[0].commands).map((flag) => button(`Copy --${flag}`, () => this.copy(flag)));
    const buttons = html("div", { class: "buttons" }, this.back, copiers);
    const equations = html("details", {}, html("summary", {}, "Equations"), this.equations);
    const sliders = [this.rates, this.folded];
    this.body = html("div", {}, this.description, sliders, this.remark, buttons, this.copied, equations);
    const choice = labelled(place ? "Lay a second model over it" : "Model", select);
    this.element = html("div", { class: `card card-${place}` }, choice, this.refusal, this.body);
  }

  /** What the chart draws of it, if anything. */
  get shown() {
    return this.now && { label: this.models[this.model].label, place: this.place, now: this.now, first: this.first };
  }

  enter(scene) {
    const start = this.model === undefined ? undefined : scene.start(this.model);
    Object.assign(this, { scene, start, now: undefined });
    this.refusal.textContent = start?.refusal ?? "";
    this.body.hidden = !start?.sliders;
    if (this.body.hidden) return;
    const [first, place] = [valuesOf(start.sliders), JSON.stringify([this.model, scene.learner])];
    this.moved = this.kept.get(place) ?? this.kept.set(place, new Map()).get(place);
    const kept = new Map([...first].map(([key, value]) => [key, this.moved.get(key) ?? value]));
    this.values = isAllowed(start, kept) ? kept : first;
    this.first = scene.compute(this.model, first);
    this.build();
    this.update();
  }

  build() {
    const { start } = this;
    const { description, remark } = this.models[this.model];
    const sliders = start.sliders.map(
      (each, i) =>
        new Slider(each, this.values.get(each.key), (wanted) => this.propose(each, wanted), start.sliders[i - 1]),
    );
    const elements = (folded) =>
      sliders.filter(({ parameter }) => parameter.folded === folded).map(({ element }) => element);
    this.description.textContent = description;
    this.rates.replaceChildren(...elements(false));
    this.folded.replaceChildren(html("summary", {}, "Offsets and noise"), ...elements(true));
    this.folded.hidden = !elements(true).length;
    this.remark.textContent = [start.note, remark].filter(Boolean).join(" ");
    this.back.textContent = `Return to ${start.origin}`;
    this.equations.textContent = this.parts[start.layouts[0].equations].join("\n");
  }

  propose(parameter, wanted) {
    const allowed = nearestAllowed(parameter, wanted, this.start.constraints, this.values);
    this.values.set(parameter.key, allowed.value);
    this.moved.set(parameter.key, allowed.value);
    this.update();
    this.redraw();
    return allowed;
  }

  reset() {
    this.moved.clear();
    this.enter(this.scene);
    this.redraw();
  }

  update() {
    const hasMoved = this.start.sliders.some(({ key, value }) => this.values.get(key) !== value);
    this.now = hasMoved ? this.scene.compute(this.model, this.values) : this.first;
    if (this.flag) this.offer();
  }

  /** Every value is written in full. A curve needs none of the noise, but does need what a fit could not estimate. */
  offer() {
    const { flag, start, values } = this;
    const [command, settings] = this.models[this.model].commands[flag];
    const idle = new Map(flag === "set" ? start.layouts.flatMap(({ idle }) => idle) : []);
    const texts = [
      ...start.sliders
        .filter(({ noise }) => flag === "fix" || !noise)
        .map(({ key, written }) => written.join(values.get(key))),
      ...[...idle].filter(([key]) => !values.has(key)).map(([, text]) => text),
    ];
    const options = [...settings, ...texts.map((text) => `--${flag} ${text}`)].join(" ");
    const { whole = command, after } = this.scene.advice(flag, command, this.model);
    if (options !== this.options.value) this.status.textContent = "Not copied since the last change.";
    this.options.value = options;
    this.advice.replaceChildren(
      flag === "fix" ? "Add them, and your options for reading the data, to: " : "Add them to: ",
      html("code", {}, ...unbrokenWords(whole)),
      after ?? "",
      options.includes(" '") ? " A name here needs single quotes, so on Windows use PowerShell." : "",
    );
  }

  async copy(flag) {
    this.flag = flag;
    this.offer();
    this.copied.hidden = false;
    try {
      await navigator.clipboard.writeText(this.options.value);
      this.status.textContent = "Copied.";
    } catch {
      this.status.textContent = "Copy these yourself: the browser will not.";
      this.options.select();
    }
  }
}
