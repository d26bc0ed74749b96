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

function extent(series, low = 0, high = 0) {
  for (const values of series) {
    for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

/** The axis holds all that is `steady`, so it stays still under a slider, and gives way to the `moving` only so far. */
function limitsOf(steady, moving, schedule) {
  const [low, high] = extent(steady).map((end) => Math.max(-1e100, Math.min(end, 1e100)));
  const [least, most] = extent(moving, low, high);
  const room = 3 * Math.max(high - low, ...extent(schedule).map(Math.abs)) || 1e100;
  const limits = [Math.max(least, low - room), Math.min(most, high + room)];
  const margin = 0.06 * (limits[1] - limits[0]) || 1;
  return [limits[0] - margin, limits[1] + margin];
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
    panels.push({
      title,
      weight: statesOf === few ? 0.45 : 0.62,
      schedule: axes.otherUnits && statesOf !== few ? schedule : [],
      keys: shown.map(({ place, now }) =>
        statesOf(now).map(({ name }) => ({ name, class: `state of-${place}`, stroke: colour(names.indexOf(name)) })),
      ),
      steady: shown.flatMap(({ first }) => statesOf(first).map(({ values }) => values)),
      lines: shown.flatMap(({ place, now }) =>
        statesOf(now).map(({ name, values }) => ({
          values,
          class: `state of-${place}`,
          stroke: colour(names.indexOf(name)),
        })),
      ),
    });
  }
  return panels;
}

function drawPanel(panel, trials, { width, height, length, step, isFirst, isLast }) {
  const [top, bottom] = [
    MARGIN.top + (isFirst && trials.phase ? 14 : 0),
    height - (isLast ? MARGIN.axis : MARGIN.bottom),
  ];
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const { scored = [], unscored = [] } = panel.data ?? {};
  const moving = panel.lines.map(({ values }) => values);
  const schedule = [trials.perturbation, trials.clamp_error];
  const [low, high] = limitsOf([scored, ...panel.schedule, ...panel.steady], moving, schedule);
  const x = (t) => left + ((t + 0.5) * (right - left)) / length;
  const y = (value) => bottom - (bottom - top) * Math.max(0, Math.min((value - low) / (high - low), 1));
  const isInside = (value) => low <= value && value <= high;
  // A line ends at the edge where it leaves, and does not run along it.
  const line = (values) =>
    pathThrough(
      Array.from(values.slice(0, length), (v, t) => [
        x(t),
        [v, values[t - 1], values[t + 1]].some(isInside) ? y(v) : NaN,
      ]),
    );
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

  const figure = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${panel.title} by ${step.toLowerCase()}` },
    Object.keys(SHADE_NAMES).map((kind) => svg("path", { class: `shade-${kind}`, d: boxes(kind).join("") })),
    ticksOf(low, high, Math.max((bottom - top) / 28, 2.5)).flatMap((tick) => [
      svg("path", { class: tick ? "grid" : "zero", d: `M${left} ${y(tick)}H${right}` }),
      svg(
        "text",
        { class: "end", x: left - 6, y: y(tick) + 4 },
        withMinus(Math.abs(tick) < 1e5 ? tick : tick.toExponential()),
      ),
    ]),
    svg("text", { class: "title", x: 0, y: 13 }, panel.title),
    isFirst &&
      phases.map(([name, first, end]) =>
        svg("text", { class: "phase", x: x((first + end - 1) / 2), y: top - 4 }, name),
      ),
    isFirst &&
      svg("path", {
        class: "break",
        d: marks(
          trials.break_before.map((is) => (is ? high : NaN)),
          "m-4 0h8l-4 7z",
        ),
      }),
    panel.schedule.map((values, i) =>
      svg("path", {
        class: i ? "clamped" : "perturbation",
        d: steps(i ? values.map((v) => v || NaN) : bridged(values)),
      }),
    ),
    svg("path", { class: "data", d: marks(scored, "h0.01") }),
    svg("path", { class: "unscored", d: marks(unscored, "m-2.5-2.5l5 5m0-5l-5 5") }),
    panel.lines.map(({ values, ...look }) => svg("path", { ...look, d: line(values) })),
    svg("path", { class: "axis", d: `M${left} ${bottom}H${right}` }),
    !moving.every((values) => values.every(isInside)) &&
      svg("text", { class: "end leaves", x: right, y: 13 }, "runs away, or is undefined"),
  );
  if (isLast) {
    for (const tick of ticksOf(trials.first, trials.first + length - 1, (right - left) / 60, 1)) {
      const at = x(tick - trials.first);
      figure.append(
        svg("path", { class: "axis", d: `M${at} ${bottom}v4` }),
        svg("text", { class: "middle", x: at, y: bottom + 16 }, tick),
      );
    }
    figure.append(svg("text", { class: "middle title", x: (left + right) / 2, y: bottom + 31 }, step));
  }
  return figure;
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
  const stateKeys = panels
    .flatMap(({ keys = [] }) => keys)
    .flatMap((keys) => {
      const key = ({ name, ...look }) => keyOf(name, look);
      return keys.length <= MOST_KEYS
        ? keys.map(key)
        : [key(keys[0]), html("span", {}, `and ${keys.length - 2} more, to`), key(keys.at(-1))];
    });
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
  return [
    html("div", { class: "legend" }, legendOf(scene, trials, shown)),
    ...figures,
    html("div", { class: "legend" }, stateKeys),
    html("p", { class: "remark" }, notes.filter(Boolean).join(" ")),
  ];
}
