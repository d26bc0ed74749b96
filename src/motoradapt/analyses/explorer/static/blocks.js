// The boxes in which a paradigm's blocks get other lengths and sizes.

/** The sizes that teach something in a block: its perturbation, its clamped error, or both. */
function sizesOf(block) {
  const settings = new Map(block.settings);
  const kinds = { perturbation: "normal", clamp_error: "clamp" };
  return SIZES.filter((name) => settings.get("feedback").includes(kinds[name])).map((name) => [
    name,
    settings.get(name),
  ]);
}

/** An editor of a copy of the paradigm's blocks. It calls `changed` with them at once, and after each valid change. */
function blockEditor(paradigm, mostTrials, changed) {
  const blocks = structuredClone(paradigm.blocks);
  const message = html("p", { class: "limit", role: "status" });
  const file = html("a", { download: "paradigm.toml" }, "Save this paradigm");
  const announce = () => {
    file.href = `data:application/toml;charset=utf-8,${encodeURIComponent(asToml(paradigm, blocks))}`;
    changed(blocks);
  };

  /** `take` stores what was typed, or returns why it cannot. A box that is left with such text gets its value back. */
  function box(text, index, attributes, current, take) {
    const input = html("input", { ...attributes, value: current(), "aria-label": `${text} of block ${index + 1}` });
    input.addEventListener("input", () => take(input.value) || ((message.textContent = ""), announce()));
    input.addEventListener("change", () => {
      const refusal = take(input.value);
      if (refusal) [input.value, message.textContent] = [current(), `Block ${index + 1} ${refusal}`];
    });
    return labelled(text, input);
  }

  function lengthBox(block, index) {
    const rows = (each) => each.trials * (1 + each.returns);
    return box(
      block.until ? "Most trials" : "Trials",
      index,
      { type: "number", min: block.fewest },
      () => block.trials,
      (text) => {
        const most = Math.floor((mostTrials - sum(blocks.map(rows)) + rows(block)) / (1 + block.returns));
        const trials = typed(text);
        if (!(Number.isInteger(trials) && block.fewest <= trials && trials <= most)) {
          return `takes a whole number of trials from ${block.fewest} to ${most}.`;
        }
        block.trials = trials;
      },
    );
  }

  function sizeBox([name, values], index) {
    const isList = values.length > 1;
    const attributes = isList ? { type: "text", class: "list" } : { type: "number", step: "any" };
    return box(
      name === "perturbation" ? "Size" : "Error",
      index,
      attributes,
      () => values.join(" "),
      (text) => {
        const given = (isList ? text.trim().split(/[\s,;]+/) : [text]).map(typed);
        if (given.length !== values.length || !given.every((value) => Math.abs(value) < 1e15)) {
          return isList ? `takes ${values.length} numbers, with spaces between them.` : "takes a number.";
        }
        values.splice(0, values.length, ...given);
      },
    );
  }

  const boxes = blocks.map((block, i) =>
    html(
      "fieldset",
      { class: `block block-${new Map(block.settings).get("feedback").join("-")}` },
      html("legend", {}, block.phase, block.until && ", until zero"),
      lengthBox(block, i),
      sizesOf(block).map((size) => sizeBox(size, i)),
    ),
  );
  announce();
  return [
    html("p", { class: "remark" }, paradigm.description, " ", file),
    html("div", { class: "blocks" }, boxes),
    message,
  ];
}
