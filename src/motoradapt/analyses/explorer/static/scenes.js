// What the sliders act on: people's trials, or a paradigm.
//
// A scene's `start(model)` gives that model's sliders and constraints, or a `refusal`. Its `compute(model, values)`
// gives the `trials`, a curve for each output, the states and the scores. It also has `axes`, and any `data`.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const tracks = new WeakMap();

/** A stored list of numbers, in which null stands for NaN. */
function numbers(list) {
  if (!tracks.has(list))
    tracks.set(
      list,
      Float64Array.from(list, (value) => value ?? NaN),
    );
  return tracks.get(list);
}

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

/** What `run` reads: parameters from `values`, at each trial's level if they vary, and all else from `column`. */
function readerOf(layout, values, column) {
  const varying = new Map(layout.varying);
  const known = new Map([...layout.held, ...values]);
  return ([kind, name, level]) => {
    if (kind !== "parameter") return column([kind, name, level]);
    if (!varying.has(name)) return known.get(name);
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

/** One person, or a group whose members take the same rates and keep their own offsets and noise. */
class PeopleScene {
  constructor({ parts, main }, people) {
    Object.assign(this, { parts, people, axes: main.axes, isJoint: main.joint, isGroup: people.length > 1 });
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
      break_before: Array.from(
        mean((person) => parts[person.break_before]),
        (own) => own > 0.5,
      ),
      phase: people.every((person) => person.phase === people[0].phase) ? parts[people[0].phase] : undefined,
    };
    this.data = people[0].records.map((_, k) => ({
      scored: mean((person) => this.shown(person, numbers(parts[person.records[k]]), k)),
      unscored: this.isGroup ? [] : this.shown(people[0], numbers(parts[people[0].unscored[k]]), k),
    }));
  }

  /** Counterbalanced people are turned the same way before they are averaged. */
  turned(person, values) {
    return this.isGroup ? values.map((value) => value * person.upward) : values;
  }

  shown(person, values, output) {
    const perturbation = this.parts[person.perturbation];
    return this.turned(person, this.axes.showsErrors && !output ? values.map((x, t) => perturbation[t] - x) : values);
  }

  members(model) {
    return this.people.flatMap((person) => {
      const own = person.cases[model];
      if (own.refusal) return [];
      const layout = this.parts[own.layout];
      return [{ person, layout, sliders: slidersOf(layout, own), tracks: own.tracks }];
    });
  }

  start(model) {
    const members = this.members(model);
    if (!members.length) return this.people[0].cases[model];
    if (!this.isGroup) {
      const note = this.isJoint && "These estimates were made jointly with others', so a better score is within reach.";
      return { ...members[0], constraints: members[0].layout.constraints, origin: "the fitted values", note };
    }
    const all = members.flatMap((member) => member.sliders).filter((slider) => !slider.nuisance);
    const sliders = [...new Set(all.map(({ key }) => key))].map((key) => {
      const own = all.filter((slider) => slider.key === key);
      const ends = own.flatMap((slider) => slider.ends);
      return { ...own[0], value: median(own.map(({ value }) => value)), ends: [Math.min(...ends), Math.max(...ends)] };
    });
    const constraints = members
      .flatMap((member) => member.layout.constraints)
      .filter(({ weights }) => weights.every(([key]) => sliders.some((slider) => slider.key === key)));
    const unfitted = this.people.length - members.length;
    const note =
      "All take these rates, and each keeps their own offset and noise. The score is their total." +
      (unfitted ? ` The curve and the score leave out ${unfitted} without a fit.` : "");
    return { layout: members[0].layout, sliders, constraints, origin: "the medians", note };
  }

  computeOne({ person, layout, sliders, tracks }, values) {
    const { parts } = this;
    const records = person.records.map((part) => numbers(parts[part]));
    const columns = new Map(tracks.map(([symbol, part]) => [JSON.stringify(symbol), parts[part]]));
    const read = readerOf(layout, [...valuesOf(sliders), ...values], (symbol) => {
      const column = columns.get(JSON.stringify(symbol));
      return symbol[0] === "record" ? records[symbol[1]] : symbol[0] === "level" ? column : numbers(column);
    });
    const { curves, states } = expected(parts, layout, read, records[0].length);
    const scores =
      "likelihood" in layout
        ? [sum(run(parts[layout.likelihood], read, records[0].length)[0])]
        : records.map((own, k) => sum(own.map((x, t) => (Number.isNaN(x) ? 0 : (x - curves[k][t]) ** 2))));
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
    const turned = each.flatMap(({ person, states }) =>
      states.map((s) => ({ ...s, values: this.turned(person, s.values) })),
    );
    const states = [...new Map(turned.map((state) => [state.name, state])).values()].map((state) => ({
      ...state,
      values: meanOf(
        turned.filter(({ name }) => name === state.name).map(({ values }) => values),
        this.length,
      ),
    }));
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

class ParadigmScene {
  constructor({ parts, main }, paradigm, blocks) {
    Object.assign(this, { parts, paradigm, blocks, axes: paradigm.axes, optional: new Map(main.optional), data: [] });
    this.rows = longestSchedule(blocks);
    this.trials = this.trialsOf(this.rows);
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
    const drive = (row) =>
      ({ normal: row.get("perturbation"), clamp: row.get("clamp_error"), none: 0 })[row.get("feedback")];
    switch (kind) {
      case "input":
        return name === "drive" ? rows.map(drive) : 0;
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
    const own = this.paradigm.cases[model];
    if (own.refusal) return own;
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
    return { layout, sliders: slidersOf(layout, own), constraints: layout.constraints, origin: "the first values" };
  }

  compute(model, values) {
    const layout = this.parts[this.paradigm.cases[model].layout];
    const on = (rows, given) =>
      expected(
        this.parts,
        layout,
        readerOf(layout, given, (symbol) => this.column(rows, symbol)),
        rows.length,
      );
    const unbiased = [...values, ...layout.offsets.map((key) => [key, 0])];
    const { rows, stuck } = cutAtCrossings(this.blocks, this.rows, (own) => on(own, unbiased).curves[0]);
    const warning =
      stuck !== undefined &&
      `The output does not cross zero in block ${stuck + 1}, which here runs to its full length. A simulation refuses that.`;
    return { ...on(rows, values), rows, trials: this.trialsOf(rows), outputs: layout.outputs, scores: [], warning };
  }
}
