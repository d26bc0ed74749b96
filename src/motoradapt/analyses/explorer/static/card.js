// One model's card: its sliders, and its values as options of a command.

/** With as few digits as keep them within the bounds and constraints, six at least. */
function asOptions(flag, model, start, values) {
  const rounded = (digits) => new Map([...values].map(([key, value]) => [key, Number(value.toPrecision(digits))]));
  const chosen = [6, 8, 10, 12, 15].map(rounded).find((each) => isAllowed(start, each)) ?? values;
  const moved = start.sliders.filter(({ written }) => written).map(({ key, written }) => written.join(chosen.get(key)));
  const held = model.held.filter(([key]) => !values.has(key)).map(([, , text]) => text);
  return [...model.commands[flag][1], ...[...held, ...moved].map((text) => `--${flag} ${text}`)].join(" ");
}

class Card {
  /** `place` is 0 for the first model, and 1 for the one laid over it, whose `model` may be undefined. */
  constructor({ parts, main }, place, model, redraw) {
    Object.assign(this, { parts, models: main.models, place, model, redraw });
    // In paradigms a learner keeps their values from one experiment to the next. People each have their own.
    this.kept = main.paradigms && new Map();
    const items = main.models.map(({ label }, value) => ({ name: label, value }));
    const choose = (value) => {
      this.model = value;
      this.enter(this.scene);
      redraw();
    };
    const select = menu(place ? [{ name: "None" }, ...items] : items, model, choose);
    this.body = html("div");
    // These stay open or shut from one person or model to the next.
    this.folded = html("details", { class: "folded" });
    this.equations = html("details");
    this.element = html(
      "div",
      { class: `card card-${place}` },
      labelled(place ? "Lay a second model over it" : "Model", select),
      this.body,
    );
  }

  /** What the chart draws of it, if anything. */
  get shown() {
    return this.now && { label: this.models[this.model].label, place: this.place, now: this.now, first: this.first };
  }

  enter(scene) {
    Object.assign(this, { scene, now: undefined, flag: undefined });
    this.start = this.model === undefined ? undefined : scene.start(this.model);
    if (!this.start || this.start.refusal) {
      this.body.replaceChildren(this.start ? html("p", { class: "warning" }, this.start.refusal) : "");
      return;
    }
    const first = valuesOf(this.start.sliders);
    const kept = new Map([...first].map(([key, value]) => [key, this.kept?.get(this.model)?.get(key) ?? value]));
    this.values = isAllowed(this.start, kept) ? kept : first;
    this.first = scene.compute(this.model, first);
    this.build();
    this.update();
  }

  build() {
    const { start } = this;
    const { description, held } = this.models[this.model];
    this.sliders = start.sliders.map(
      (each, i) =>
        new Slider(each, this.values.get(each.key), (wanted) => this.propose(each, wanted), start.sliders[i - 1]),
    );
    this.warning = html("p", { class: "warning", role: "status" });
    this.options = html("textarea", {
      readonly: true,
      rows: 5,
      spellcheck: "false",
      "aria-label": "The values as options",
    });
    this.advice = html("p", { class: "remark", role: "status" });
    this.copied = html("div", { class: "copied", hidden: true }, this.options, this.advice);
    const fixed = held.filter(([key]) => !this.values.has(key)).map(([key, value]) => `${key} = ${short(value)}`);
    const remarks = [start.note, fixed.length && `Held at ${fixed.join(", ")}.`].filter(Boolean);
    const copiers = Object.keys(this.models[this.model].commands).map((flag) =>
      button(`Copy --${flag}`, () => this.copy(flag)),
    );
    const elements = (folded) =>
      this.sliders.filter(({ parameter }) => parameter.folded === folded).map(({ element }) => element);
    const equations = html("pre", { tabindex: 0 }, this.parts[start.layout.equations].join("\n"));
    this.equations.replaceChildren(html("summary", {}, "Equations"), equations);
    this.folded.replaceChildren(html("summary", {}, "Offsets and noise"), ...elements(true));
    this.body.replaceChildren(
      html("p", { class: "remark" }, description),
      ...elements(false),
      elements(true).length ? this.folded : "",
      this.warning,
      html("p", { class: "remark" }, remarks.join(" ")),
      html(
        "div",
        { class: "buttons" },
        button(`Return to ${start.origin}`, () => this.reset()),
        copiers,
      ),
      this.copied,
      this.equations,
    );
  }

  propose(parameter, wanted) {
    const allowed = nearestAllowed(parameter, wanted, this.start.constraints, this.values);
    this.values.set(parameter.key, allowed.value);
    if (this.kept) this.kept.set(this.model, new Map([...(this.kept.get(this.model) ?? []), ...this.values]));
    for (const slider of this.sliders) slider.message.textContent = "";
    this.update();
    this.redraw();
    return allowed;
  }

  reset() {
    this.values = valuesOf(this.start.sliders);
    this.kept?.delete(this.model);
    for (const slider of this.sliders) slider.show(slider.parameter.value);
    this.update();
    this.redraw();
  }

  update() {
    const { start, values } = this;
    const hasMoved = start.sliders.some(({ key, value }) => values.get(key) !== value);
    this.now = hasMoved ? this.scene.compute(this.model, values) : this.first;
    this.warning.textContent = this.now.warning || "";
    if (this.flag) this.offer("");
  }

  offer(lead) {
    const model = this.models[this.model];
    const text = (this.options.value = asOptions(this.flag, model, this.start, this.values));
    const advice = [
      `${lead}Add them to: `,
      html("code", {}, ...unbrokenWords(model.commands[this.flag][0])),
      this.start.sliders.some(({ written }) => !written) && " The targets' offsets stay as the fit finds them.",
      this.flag === "set" &&
        this.start.layout.varying.length > 0 &&
        text.includes("[") &&
        " The paradigm must have the levels in brackets.",
      text.includes(" '") && " A name here needs single quotes, so on Windows use PowerShell.",
    ];
    this.advice.replaceChildren(...advice.filter(Boolean));
    this.copied.hidden = false;
  }

  async copy(flag) {
    this.flag = flag;
    this.offer("");
    try {
      await navigator.clipboard.writeText(this.options.value);
      this.offer("Copied. ");
    } catch {
      this.offer("The browser keeps its clipboard closed, so copy these yourself. ");
      this.options.select();
    }
  }
}
