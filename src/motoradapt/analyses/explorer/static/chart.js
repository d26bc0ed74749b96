// The figure: a panel for each output and one for the states, above one axis of trials.

const MARGIN = { left: 46, right: 10, top: 22, bottom: 8, axis: 34 };
const STATE_COLOURS = ["#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9", "#882255", "#999933", "#000"];
const SHADE_NAMES = { clamp: "clamp", none: "no feedback" };
const MOST_AUXILIARY = 8;
const MOST_KEYS = 8;

function ticksOf(low, high, count, least = 0) {
  const rough = Math.max((high - low) / count, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const size = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / size);
  const ticks = range(Math.floor(high / size) - first + 1).map((i) => Number(((first + i) * size).toPrecision(12)));
  return ticks.length > 1 || rough === least ? ticks : ticksOf(low, high, 1.3 * count, least);
}

/** The axis has no room for the labels of larger numbers. */
const canBeDrawn = (value) => Math.abs(value) < 1e99;

function extent(series) {
  let [low, high] = [0, 0];
  for (const values of series) {
    for (const value of values) if (canBeDrawn(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

/** Each stretch of equal values, as `[value, first, end]`. */
function runsOf(values) {
  const starts = range(values.length).filter((t) => t === 0 || values[t] !== values[t - 1]);
  return starts.map((first, i) => [values[first], first, starts[i + 1] ?? values.length]);
}

/** With the gaps that single probes leave closed, so that a steady perturbation is one line. */
function bridged(values) {
  const whole = Array.from(values);
  whole.forEach((value, t) => {
    if (Number.isNaN(value) && values.slice(t + 1, t + 4).includes(whole[t - 1])) whole[t] = whole[t - 1];
  });
  return whole;
}

/** A line through the points, broken where a value is missing. */
function pathThrough(points) {
  const isDrawn = (point) => point && !Number.isNaN(point[1]);
  const written = ([x, y], i) => `${isDrawn(points[i - 1]) ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`;
  return points.map((point, i) => (isDrawn(point) ? written(point, i) : "")).join("");
}

/** What each panel shows. `shown` holds each model's `place`, its result `now` and, once moved, its result at `first`. */
function panelsOf(scene, trials, shown) {
  const { axes, data } = scene;
  const schedule = [trials.perturbation, trials.clamp_error];
  const outputs = [
    ...new Set([...(axes.outputs ?? []).map(([name]) => name), ...shown.flatMap(({ now }) => now.outputs)]),
  ];
  const panels = [undefined, ...outputs].map((name, k) => {
    const curve = (result) => result.curves[k && (result.outputs.indexOf(name) + 1 || -1)];
    const having = shown.filter(({ now }) => curve(now));
    return {
      title: k ? (new Map(axes.outputs).get(name) ?? name[0].toUpperCase() + name.slice(1)) : axes.response,
      weight: k ? 0.55 : 1,
      data: data[k],
      schedule: axes.otherUnits ? [] : schedule,
      steady: having.map(({ first }) => curve(first)),
      lines: having.flatMap(({ place, now, first }) => [
        ...(now === first ? [] : [{ values: curve(first), class: `before model-${place}` }]),
        { values: curve(now), class: `curve model-${place}` },
      ]),
    };
  });

  const of = (result, auxiliary) => result.states.filter((state) => state.auxiliary === auxiliary);
  const few = (result) => (of(result, true).length <= MOST_AUXILIARY ? of(result, true) : []);
  for (const [title, statesOf] of [
    [axes.state, (result) => of(result, false)],
    ["Auxiliary state", few],
  ]) {
    const names = [...new Set(shown.flatMap(({ now }) => statesOf(now).map(({ name }) => name)))];
    const colour = (i) =>
      names.length <= STATE_COLOURS.length ? STATE_COLOURS[i] : `hsl(${(300 * i) / names.length} 60% 42%)`;
    if (!names.length) continue;
    const look = (place, name) => ({ class: `state of-${place}`, stroke: colour(names.indexOf(name)) });
    panels.push({
      title,
      weight: statesOf === few ? 0.45 : 0.62,
      schedule: axes.otherUnits && statesOf !== few ? schedule : [],
      keys: shown.map(({ place, now }) => statesOf(now).map(({ name }) => keyOf(name, look(place, name)))),
      steady: shown.flatMap(({ first }) => statesOf(first).map(({ values }) => values)),
      lines: shown.flatMap(({ place, now }) =>
        statesOf(now).map(({ name, values }) => ({ values, ...look(place, name) })),
      ),
    });
  }
  return panels;
}

function drawPanel(panel, trials, { width, height, length, step, isFirst, isLast }) {
  const top = MARGIN.top + (isFirst && trials.phase ? 14 : 0);
  const bottom = height - (isLast ? MARGIN.axis : MARGIN.bottom);
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const { scored = [], unscored = [] } = panel.data ?? {};
  const moving = panel.lines.map(({ values }) => values);
  // The axis holds every line whole. It also holds them as they began, which keeps it still under most moves.
  const [least, most] = extent([scored, ...panel.schedule, ...panel.steady, ...moving]);
  const margin = 0.06 * (most - least) || 1;
  const [low, high] = [least - margin, most + margin];
  const x = (t) => left + ((t + 0.5) * (right - left)) / length;
  const y = (value) => bottom - (bottom - top) * Math.max(0, Math.min((value - low) / (high - low), 1));
  const line = (values) =>
    pathThrough(Array.from(values.slice(0, length), (v, t) => [x(t), canBeDrawn(v) ? y(v) : NaN]));
  const steps = (values) =>
    pathThrough(
      runsOf(values).flatMap(([v, first, end]) => [
        [x(first - 0.5), y(v)],
        [x(end - 0.5), y(v)],
      ]),
    );
  const marks = (values, shape) =>
    Array.from(values, (v, t) => (Number.isNaN(v) ? "" : `M${x(t).toFixed(1)} ${y(v).toFixed(1)}${shape}`)).join("");
  const boxes = (kind) =>
    runsOf(trials.feedback).map(([own, first, end]) =>
      own === kind ? `M${x(first - 0.5)} ${top}H${x(end - 0.5)}V${bottom}H${x(first - 0.5)}z` : "",
    );
  const phases = runsOf(trials.phase ?? []).filter(([name, first, end]) => x(end) - x(first) > 6.2 * name.length + 4);

  const path = (kind, d) => svg("path", { class: kind, d });
  const text = (kind, x, y, words) => svg("text", { class: kind, x, y }, words);
  const level = (tick) => [
    path(tick ? "grid" : "zero", `M${left} ${y(tick)}H${right}`),
    text("end", left - 6, y(tick) + 4, withMinus(Math.abs(tick) < 1e5 ? tick : tick.toExponential().replace("+", ""))),
  ];
  const trialTick = (tick) => [
    path("axis", `M${x(tick - trials.first)} ${bottom}v4`),
    text("middle", x(tick - trials.first), bottom + 16, tick),
  ];
  const breaks = trials.break_before.map((is) => (is ? high : NaN));
  const [perturbation = [], clamped = []] = panel.schedule;

  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${panel.title} by ${step.toLowerCase()}` },
    Object.keys(SHADE_NAMES).map((kind) => path(`shade-${kind}`, boxes(kind).join(""))),
    ticksOf(low, high, Math.max((bottom - top) / 28, 2.5)).flatMap(level),
    text("title", 0, 13, panel.title),
    isFirst && phases.map(([name, first, end]) => text("phase", x((first + end - 1) / 2), top - 4, name)),
    isFirst && path("break", marks(breaks, "m-4 0h8l-4 7z")),
    path("perturbation", steps(bridged(perturbation))),
    path("clamped", steps(clamped.map((value) => value || NaN))),
    path("data", marks(scored, "h0.01")),
    path("unscored", marks(unscored, "m-2.5-2.5l5 5m0-5l-5 5")),
    panel.lines.map(({ values, ...look }) => svg("path", { ...look, d: line(values) })),
    path("axis", `M${left} ${bottom}H${right}`),
    isLast && ticksOf(trials.first, trials.first + length - 1, (right - left) / 60, 1).flatMap(trialTick),
    isLast && text("middle title", (left + right) / 2, bottom + 31, step),
  );
}

function keyOf(name, attributes, d = "M1 6H21") {
  return html(
    "span",
    { class: "key" },
    svg("svg", { viewBox: "0 0 22 12", "aria-hidden": true }, svg("path", { ...attributes, d })),
    name,
  );
}

function legendOf(scene, trials, shown) {
  const has = (values) => values.some((value) => value);
  return [
    scene.data.length > 0 &&
      keyOf(scene.isGroup ? "mean of the data" : "data", { class: "data" }, "M5 8h.01M11 4h.01M17 7h.01"),
    scene.data.some(({ unscored }) => has(unscored)) && keyOf("not scored", { class: "unscored" }, "M8 3l6 6m0-6l-6 6"),
    ...shown.map(({ label, place }) => !scene.data.length && keyOf(label, { class: `curve model-${place}` })),
    has(trials.perturbation) && keyOf("perturbation", { class: "perturbation" }),
    has(trials.clamp_error) && keyOf("clamped error", { class: "clamped" }),
    ...Object.entries(SHADE_NAMES).map(
      ([kind, name]) => trials.feedback.includes(kind) && keyOf(name, { class: `shade-${kind}` }, "M3 0h16v12H3z"),
    ),
    has(trials.break_before) && keyOf("break", { class: "break" }, "M7 3h8l-4 7z"),
  ];
}

/** The figure's elements, for a space of this size in pixels. */
function drawChart(scene, shown, width, height) {
  const trials = shown[0]?.now.trials ?? scene.trials;
  const length = Math.max(trials.feedback.length, ...shown.map(({ now }) => now.curves[0].length));
  const panels = panelsOf(scene, trials, shown);
  const unit = height / Math.max(sum(panels.map(({ weight }) => weight)), 1.62);
  const figures = panels.map((panel, i) => {
    const isLast = i === panels.length - 1;
    const own = Math.round(Math.max(unit * panel.weight, 72)) + (isLast ? MARGIN.axis - MARGIN.bottom : 0);
    return drawPanel(panel, trials, { width, height: own, length, step: scene.axes.step, isFirst: i === 0, isLast });
  });
  const abridged = (keys) =>
    keys.length <= MOST_KEYS ? keys : [keys[0], html("span", {}, `and ${keys.length - 2} more, to`), keys.at(-1)];
  const stateKeys = panels.flatMap(({ keys = [] }) => keys).flatMap(abridged);
  // None of these comes or goes with a slider, which would then shift under the finger.
  const notes = [
    shown.length > 1 &&
      scene.blocks?.some(({ until }) => until) &&
      "A block ends where each model's own output crosses zero. The schedule shown is the first model's.",
    ...shown.map(({ label, now }) => {
      const count = now.states.filter(({ auxiliary }) => auxiliary).length;
      return count > MOST_AUXILIARY && `The ${count} auxiliary states of ${label} are not drawn.`;
    }),
  ];
  const warnings = shown.flatMap(({ label, now }) => {
    const lost = range(now.curves[0].length).find((t) => !canBeDrawn(now.curves[0][t]));
    const where = `${scene.axes.step.toLowerCase()} ${trials.first + lost}`;
    const text = lost === undefined ? now.warning : `The output is too large to draw, or undefined, at ${where}.`;
    return text ? html("p", {}, `${label}: ${text}`) : [];
  });
  return [
    html("div", { class: "over", role: "status" }, warnings),
    html("div", { class: "legend" }, legendOf(scene, trials, shown)),
    ...figures,
    html("div", { class: "legend" }, stateKeys),
    html("p", { class: "remark" }, notes.filter(Boolean).join(" ")),
  ];
}
