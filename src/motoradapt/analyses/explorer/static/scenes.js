// What the sliders act on: people's trials, or a paradigm.
//
// A scene's `start(model)` gives that model's sliders and constraints, or a `refusal`. Its `compute(model, values)`
// gives the `trials`, a curve for each output, the states and the scores. Its `advice` says how a command gives those
// from the copied values, which are kept for its `learner`. It also has `axes`, and any `data`.

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A stored list of numbers, in which null stands for NaN. It is converted once. */
const numbers = (list) => (list.numbers ??= Float64Array.from(list, (value) => value ?? NaN));

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** On each trial, the mean of the series that have a value there. */
function meanOf(series, length) {
  const [totals, counts] = [new Float64Array(length), new Float64Array(length)];
  for (const values of series) {
    for (let t = 0; t < values.length; t++) {
      if (Number.isNaN(values[t])) continue;
      totals[t] += values[t];
      counts[t] += 1;
    }
  }
  return totals.map((total, t) => total / counts[t]);
}

function slidersOf(layout, { sliders }) {
  return layout.parameters.map((parameter, i) => ({
    ...parameter,
    bounds: [parameter.bounds[0] ?? -Infinity, parameter.bounds[1] ?? Infinity],
    value: sliders[i][0],
    ends: sliders[i].slice(1),
  }));
}

const valuesOf = (sliders) => new Map(sliders.map(({ key, value }) => [key, value]));

/** What `run` reads: parameters from `values`, at each trial's level if they have no one value, and all else from `column`. */
function readerOf(layout, values, column) {
  const varying = new Map(layout.varying);
  const known = new Map([...layout.held, ...values]);
  return ([kind, name, level]) => {
    if (kind !== "parameter") return column([kind, name, level]);
    if (known.has(name)) return known.get(name);
    return column(["level", varying.get(name), ""]).map((own) => known.get(`${name}[${own}]`));
  };
}

function expected(parts, layout, read, length) {
  const [response, , ...rest] = run(parts[layout.expected], read, length);
  return {
    curves: [response, ...rest.slice(layout.states.length)],
    states: layout.states.map((name, i) => ({ name, values: rest[i], auxiliary: i >= layout.noisy })),
  };
}

/** One person, or a group whose members all take the same values, as they do under --fix and --set. */
class PeopleScene {
  constructor({ parts, main }, people) {
    Object.assign(this, { parts, people, axes: main.axes, isJoint: main.joint, isGroup: people.length > 1 });
    this.learner = people.map(({ id }) => id);
    this.isMixed = people.some(({ upward }) => upward !== people[0].upward);
    this.length = Math.max(...people.map((person) => parts[person.feedback].length));
    const mean = (of) => meanOf(people.map(of), this.length);
    const share = (kind) => mean((person) => parts[person.feedback].map((own) => +(own === kind)));
    const [normal, clamp, none] = ["normal", "clamp", "none"].map(share);
    const drive = (name, kind) =>
      mean((person) =>
        this.turned(person, numbers(parts[person[name]])).map((x, t) => (parts[person.feedback][t] === kind ? x : NaN)),
      );
    this.trials = {
      first: this.isGroup ? 1 : people[0].first,
      feedback: range(this.length).map((t) => (clamp[t] > 0.5 ? "clamp" : none[t] > 0.5 ? "none" : "normal")),
      perturbation: drive("perturbation", "normal").map((x, t) => (normal[t] >= 0.5 ? x : NaN)),
      clamp_error: drive("clamp_error", "clamp"),
      break_before: mean((person) => parts[person.break_before]).map((share) => share > 0.5),
      phase: people.every((person) => person.phase === people[0].phase) ? parts[people[0].phase] : undefined,
    };
    this.data = people[0].records.map((_, k) => ({
      scored: mean((person) => this.shown(person, numbers(parts[person.records[k]]), k)),
      unscored: this.isGroup ? [] : this.shown(people[0], numbers(parts[people[0].unscored[k]]), k),
    }));
  }

  /** Counterbalanced people are turned the same way before they are averaged. */
  turned(person, values) {
    return this.isMixed ? values.map((value) => value * person.upward) : values;
  }

  shown(person, values, output) {
    const perturbation = this.parts[person.perturbation];
    return this.turned(person, this.axes.showsErrors && !output ? values.map((x, t) => perturbation[t] - x) : values);
  }

  members(model) {
    return this.people.flatMap((person) => {
      const own = person.cases[model];
      return own.refusal ? [] : [{ ...own, person, layout: this.parts[own.layout] }];
    });
  }

  start(model) {
    const members = this.members(model);
    if (!members.length) return this.people[0].cases[model];
    const all = members.flatMap((member) => slidersOf(member.layout, member));
    // Where one member has a single offset, it stands for those of the others' targets too.
    const present = valuesOf(all);
    const keys = new Set(all.map(({ key, name }) => (present.has(name) ? name : key)));
    const sliders = [...keys].map((key) => {
      const own = all.filter((slider) => key === slider.key || key === slider.name);
      const ends = own.flatMap((slider) => slider.ends);
      const value = median(own.map((slider) => slider.value));
      return { ...own.find((slider) => slider.key === key), value, ends: [Math.min(...ends), Math.max(...ends)] };
    });
    const layouts = [...new Set(members.map(({ layout }) => layout))];
    const unfitted = this.people.length - members.length;
    const notes = [
      this.isGroup && "All take these values, offsets and noise too. The score is their total.",
      this.isMixed && "Those whose first perturbation is negative are turned round.",
      unfitted && `The curve and the score leave out ${unfitted} without a fit.`,
      this.isJoint && !this.isGroup && "These were fitted jointly with others', so a better score is within reach.",
    ];
    const origin = this.isGroup ? "the medians" : "the fitted values";
    const constraints = layouts.flatMap((layout) => layout.constraints);
    return { layouts, sliders, constraints, origin, note: notes.filter(Boolean).join(" ") };
  }

  advice(flag, command, model) {
    const members = this.members(model);
    const ids = (some) => some.map(({ person }) => person.id).join(", ");
    if (flag === "fix") {
      const score = "likelihood" in members[0].layout ? "log_likelihood" : "mse × n_observed";
      return { after: `In fits.csv, the score is “${score}” ${this.isGroup ? "summed over" : "of"} ${ids(members)}.` };
    }
    const curve = this.axes.showsErrors ? "“perturbation − expected”" : "“expected”";
    const turned = this.isMixed ? `, negated for ${ids(members.filter(({ person }) => person.upward < 0))}` : "";
    const mean = `the mean of ${curve} over ${ids(members)}${turned}. On a trial where only some were scored, it is theirs`;
    return { after: `The curve is ${this.isGroup ? mean : `${curve} of ${ids(members)}`}.` };
  }

  computeOne({ person, layout, tracks }, values) {
    const { parts } = this;
    const records = person.records.map((part) => numbers(parts[part]));
    const columns = new Map(tracks.map(([symbol, part]) => [JSON.stringify(symbol), parts[part]]));
    const read = readerOf(layout, values, (symbol) => {
      const column = columns.get(JSON.stringify(symbol));
      return symbol[0] === "record" ? records[symbol[1]] : symbol[0] === "level" ? column : numbers(column);
    });
    const { curves, states } = expected(parts, layout, read, records[0].length);
    const scores =
      "likelihood" in layout
        ? [sum(run(parts[layout.likelihood], read, records[0].length)[0])]
        : records.map((own, k) => sum(own.map((x, t) => (Number.isNaN(x) ? 0 : (x - curves[k][t]) ** 2))));
    for (const state of states) state.values = this.turned(person, state.values);
    return { person, records, curves, states, scores };
  }

  compute(model, values) {
    const members = this.members(model);
    const each = members.map((member) => this.computeOne(member, values));
    const curves = this.data.map((_, k) => {
      // Where anyone was scored, the mean is of the same people as the data's.
      const all = each.map(({ person, curves }) => this.shown(person, curves[k], k));
      const scored = all.map((curve, i) => curve.map((x, t) => (Number.isNaN(each[i].records[k][t]) ? NaN : x)));
      const everywhere = meanOf(all, this.length);
      return meanOf(scored, this.length).map((x, t) => (Number.isNaN(x) ? everywhere[t] : x));
    });
    const named = new Map(each.flatMap(({ states }) => states.map((state) => [state.name, state])));
    const states = [...named].map(([name, state]) => {
      const series = each.flatMap(({ states }) => states.filter((own) => own.name === name).map((own) => own.values));
      return { ...state, values: meanOf(series, this.length) };
    });
    const { layout } = members[0];
    const names =
      "likelihood" in layout
        ? ["Log-likelihood"]
        : ["Sum of squares", ...layout.outputs.map((name) => `Sum of squares, ${name}`)];
    const scores = names.map((name, k) => ({
      name,
      value: sum(each.map(({ scores }) => scores[k])),
      better: "likelihood" in layout ? 1 : -1,
    }));
    scores.push({ name: "R² of the curve", value: explained(this.data[0].scored, curves[0]), better: 1, digits: 3 });
    return { trials: this.trials, outputs: layout.outputs, curves, states, scores };
  }
}

function explained(data, curve) {
  const seen = range(data.length).filter((t) => !Number.isNaN(data[t]));
  const mean = sum(seen.map((t) => data[t])) / seen.length;
  return 1 - sum(seen.map((t) => (data[t] - curve[t]) ** 2)) / sum(seen.map((t) => (data[t] - mean) ** 2));
}

/** It has no `learner`, since one learner keeps their values from one paradigm to the next. */
class ParadigmScene {
  constructor({ parts, main }, { cases, edits }, version) {
    Object.assign(this, { parts, main, cases, blocks: edits, version, optional: new Map(main.optional), data: [] });
    this.rows = longestSchedule(edits);
    this.trials = this.trialsOf(this.rows);
    this.size = extent([this.rows.map(driveOf).map(Math.abs)])[1];
    const unit = isInDegrees(this.size) ? "°" : this.size === 1 ? "share of the perturbation" : "perturbation's unit";
    this.axes = { step: "Trial", response: `Adaptation (${unit})`, state: `State (${unit})` };
  }

  trialsOf(rows) {
    const only = (name, kind) => rows.map((row) => (row.get("feedback") === kind ? row.get(name) : NaN));
    return {
      first: 1,
      perturbation: only("perturbation", "normal"),
      clamp_error: only("clamp_error", "clamp"),
      ...Object.fromEntries(
        ["feedback", "phase", "break_before"].map((name) => [name, rows.map((row) => row.get(name))]),
      ),
    };
  }

  /** As engine/columns.py. A paradigm has no blanks. */
  column(rows, [kind, name, level]) {
    const value = (row, t) => (name === "trial" ? t + 1 : (row.get(name) ?? this.optional.get(name)));
    switch (kind) {
      case "input":
        return name === "drive" ? rows.map(driveOf) : 0;
      case "column":
        return rows.map((row, t) => +value(row, t));
      case "level":
        return rows.map((row, t) => levelName(value(row, t)));
      case "indicator":
        return rows.map((row, t) => +(levelName(value(row, t)) === level));
      case "next":
        return rows.map((_, t) => +(rows[t + 1]?.get(name) ?? 0));
      default:
        return 0;
    }
  }

  start(model) {
    const own = this.cases[model];
    if (own.refusal) return own;
    if (own.needsDegrees && this.size && !isInDegrees(this.size)) {
      return {
        refusal:
          `${this.main.models[model].label} is made for degrees, but the largest perturbation is ${short(this.size)}. ` +
          "Give the blocks sizes in degrees, or choose another paradigm.",
      };
    }
    const layout = this.parts[own.layout];
    for (const [name, levels] of layout.levels) {
      const present = new Set(this.column(this.rows, ["level", name, ""]));
      if (present.size !== levels.length || !levels.every((level) => present.has(level))) {
        return {
          refusal:
            `These blocks change which values of '${name}' occur, and with them the model's states or parameters. ` +
            "Save the paradigm, and give that file to motoradapt explore --paradigm.",
        };
      }
    }
    const sliders = slidersOf(layout, own);
    return { layouts: [layout], sliders, constraints: layout.constraints, origin: "the first values", note: own.note };
  }

  advice(flag, command) {
    const { isBuiltIn, name, file } = this.version;
    if (flag === "fix") return {};
    const after = isBuiltIn ? "" : "“Save this paradigm” writes that paradigm's file.";
    return { whole: `${command} --paradigm ${isBuiltIn ? name : file}`, after };
  }

  compute(model, values) {
    const layout = this.parts[this.cases[model].layout];
    const reader = (rows, given) => readerOf(layout, given, (symbol) => this.column(rows, symbol));
    const on = (rows, given) => expected(this.parts, layout, reader(rows, given), rows.length);
    const unbiased = [...values, ...layout.offsets.map((key) => [key, 0])];
    const { rows, stuck } = cutAtCrossings(this.blocks, this.rows, (own) => on(own, unbiased).curves[0]);
    const warning = stuck !== undefined && `Block ${stuck + 1} never crosses zero, which a simulation refuses.`;
    return { ...on(rows, values), rows, trials: this.trialsOf(rows), outputs: layout.outputs, scores: [], warning };
  }
}
