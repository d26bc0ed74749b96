// A paradigm's trials, as data/paradigms/block.py lays them out. A row is a Map from column to value.

const range = (length) => Array.from({ length }, (_, i) => i);

/** `length` indices that go through all `size` entries before any repeats, shuffled if there is a generator. */
function cycles(size, length, random) {
  const whole = range(Math.ceil(length / size)).flatMap(() => (random ? random.shuffle(range(size)) : range(size)));
  return whole.slice(0, length);
}

function rowsOfBlock(block) {
  const { trials, settings } = block;
  const random = new Random(block.generator);
  const count = roundHalfEven(block.probes * trials);
  const edge = (i) => Math.floor((i * trials) / count);
  const probes = new Set(range(count).map((i) => edge(i) + random.below(edge(i + 1) - edge(i))));
  const entries = cycles(Math.max(...settings.map(([, values]) => values.length)), trials, block.shuffle && random);
  const targets = [block.probe_target ?? []].flat();
  const probed = targets.length ? cycles(targets.length, count, random).reverse() : [];

  let regular = 0;
  return range(trials).flatMap((t) => {
    const isProbe = probes.has(t);
    regular += !isProbe;
    const entry = entries[Math.floor(Math.max(regular - 1, 0) / block.hold)];
    const row = new Map(settings.map(([name, values]) => [name, values[entry % values.length]]));
    if (block.ramp_from !== null) {
      const progress = ((t + 1) / trials) ** block.ramp_power;
      row.set("perturbation", block.ramp_from + (row.get("perturbation") - block.ramp_from) * progress);
    }
    if (isProbe || row.get("feedback") !== "clamp") row.set("clamp_error", 0);
    if (isProbe) {
      row
        .set("feedback", block.probe_feedback)
        .set("perturbation", block.probe_perturbation ?? row.get("perturbation"));
      if (targets.length) row.set("target", targets[probed.pop()]);
    }
    row.set("_regular", !isProbe);
    if (!block.returns) return [row];
    const back = new Map(row).set("perturbation", 0).set("feedback", "clamp").set("clamp_error", 0);
    return [row, back.set("target", FUNCTIONS.remainder(row.get("target") + 180, 360)).set("_regular", false)];
  });
}

/** The rows if no block ends early. */
function longestSchedule(blocks) {
  return blocks.flatMap((block, index) =>
    rowsOfBlock(block).map((row, t) =>
      row
        .set("phase", block.phase)
        .set("_block", index)
        .set("break_before", block.break_before && t === 0),
    ),
  );
}

/** As inference/simulation/crossings.py. `stuck` is the first block in which `outputOn` the rows never crosses zero. */
function cutAtCrossings(blocks, rows, outputOn) {
  let stuck;
  blocks.forEach((block, index) => {
    if (!block.until) return;
    const output = outputOn(rows);
    const judged = range(rows.length).filter((t) => rows[t].get("_block") === index && rows[t].get("_regular"));
    const crossing = judged.find((t) => output[t] * output[judged[0]] <= 0);
    if (crossing === undefined) stuck ??= index;
    else rows = rows.filter((row, t) => t < crossing || row.get("_block") !== index);
  });
  return { rows, stuck };
}

const driveOf = (row) => ({ normal: row.get("perturbation"), clamp: row.get("clamp_error") })[row.get("feedback")] ?? 0;

/** As inference/fitting/degrees.py, from the largest drive. */
const isInDegrees = (size) => (size > 3.15 ? size <= 360 : size > 1 && size % 0.25 === 0);

/** As models/keys.py. */
function levelName(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  return typeof value === "number" ? String(Number(value.toPrecision(12))) : value;
}

/** The paradigm as a file that Python reads, with the lengths and sizes that the blocks now have. */
function asToml(head, blocks) {
  const texts = blocks.map((block) => {
    const sizes = block.settings.filter(([name, values]) => SIZES.includes(name) && (values.length > 1 || values[0]));
    const written = (values) => (values.length > 1 ? `[${values.join(", ")}]` : values[0]);
    const lines = [`trials = ${block.trials}`, ...sizes.map(([name, values]) => `${name} = ${written(values)}`)];
    return block.toml.replace(/^(perturbation|clamp_error) = .*\n/gm, "").replace(/^trials = .*$/m, lines.join("\n"));
  });
  return [head, ...texts].join("\n[[block]]\n");
}

const SIZES = ["perturbation", "clamp_error"];
