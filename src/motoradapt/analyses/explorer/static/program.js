// Steps through the programs of engine/portable.py. No model's arithmetic is written here.

function roundHalfEven(x) {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 ? up - 1 : up;
}

// The operations of models/expression.py that Math lacks, or does otherwise. It has the rest, with "a" for "arc".
const FUNCTIONS = {
  neg: (a) => -a,
  lt: (a, b) => +(a < b),
  le: (a, b) => +(a <= b),
  eq: (a, b) => +(a === b),
  pow: (a, b) => (a === 1 ? 1 : a ** b),
  rint: roundHalfEven,
  remainder: (a, b) => a - b * Math.floor(a / b),
};
const INLINE = ["add", "mul", "sub", "div", "where"];
const prepared = new WeakMap();

function prepare(program) {
  const firstCarried = program.reads.length + program.constants.length;
  const firstStep = firstCarried + program.carried.length;
  const code = new Int32Array(4 * program.steps.length);
  const slots = new Float64Array(firstStep + program.steps.length);
  slots.set(
    program.constants.map((text) => Number(text.replace("inf", "Infinity"))),
    program.reads.length,
  );
  const functions = program.steps.map(([name, ...back], i) => {
    code.set([INLINE.indexOf(name), ...back.map((distance) => firstStep + i - distance)], 4 * i);
    return FUNCTIONS[name] ?? Math[name.replace("arc", "a")];
  });
  return { code, functions, slots, firstCarried, firstStep };
}

function step({ code, functions, slots, firstStep }) {
  for (let i = 0; i < functions.length; i++) {
    const a = slots[code[4 * i + 1]];
    const b = slots[code[4 * i + 2]];
    let value;
    switch (code[4 * i]) {
      case 0:
        value = a + b;
        break;
      case 1:
        value = a * b;
        break;
      case 2:
        value = a - b;
        break;
      case 3:
        value = a / b;
        break;
      case 4:
        value = a !== 0 ? b : slots[code[4 * i + 3]];
        break;
      default:
        value = functions[i](a, b);
    }
    slots[firstStep + i] = value;
  }
}

/** Each output on every trial. `read` gives a symbol's value: one number, or one for each trial. */
function run(program, read, length) {
  if (!prepared.has(program)) prepared.set(program, prepare(program));
  const machine = prepared.get(program);
  const { slots, firstCarried } = machine;
  const given = program.reads.map(read);
  const outputs = program.outputs.map(() => new Float64Array(length));
  const load = (t) => given.forEach((value, i) => (slots[i] = typeof value === "number" ? value : value[t]));
  const carry = (end) =>
    slots.set(
      program.carried.map((ends) => slots[ends[end]]),
      firstCarried,
    );

  load(0);
  step(machine);
  carry(0);
  for (let t = 0; t < length; t++) {
    load(t);
    step(machine);
    program.outputs.forEach((slot, i) => (outputs[i][t] = slots[slot]));
    carry(1);
  }
  return outputs;
}
