// The boxes in which a paradigm's blocks get other lengths and sizes.

/** The sizes that teach something in a block: its perturbation, its clamped error, or both. */
function sizesOf({ settings }) {
  const kinds = { perturbation: "normal", clamp_error: "clamp" };
  return settings.filter(([name]) => new Map(settings).get("feedback").includes(kinds[name]));
}

/** `take` stores what was typed, or returns why it cannot. A box that is left with such text gets its value back. */
function blockBox(label, index, values, take, changed) {
  let settled = values.join(" ");
  const attributes = { "aria-label": `${label} of block ${index + 1}`, autocomplete: "off", spellcheck: "false" };
  const box = html(values.length > 1 ? "textarea" : "input", { ...attributes, rows: values.length > 1 && 1 });
  // An unseen copy of the text gives the box its size.
  const sized = html("span", { class: "sized", "data-text": settled }, box);
  const message = html("span", { class: "limit", role: "status" });
  function offer() {
    if (take(box.value)) return;
    sized.dataset.text = box.value;
    changed();
  }
  box.value = settled;
  box.addEventListener("input", offer);
  box.addEventListener("change", () => {
    const refusal = take(box.value);
    if (!refusal) return (settled = box.value);
    message.textContent = `Block ${index + 1} ${refusal}`;
    box.value = settled;
    offer();
  });
  return [labelled(label, sized), message];
}

/** The boxes of `blocks`, which they change in place. They call `changed` after each valid change. */
function blockBoxes(blocks, mostTrials, changed) {
  const rows = (block) => block.trials * (1 + block.returns);
  const takeLength = (block) => (text) => {
    const most = Math.floor((mostTrials - sum(blocks.map(rows)) + rows(block)) / (1 + block.returns));
    if (!(/^\s*\d+\s*$/.test(text) && block.fewest <= +text && +text <= most)) {
      return `takes a whole number of trials from ${block.fewest} to ${most}.`;
    }
    block.trials = +text;
  };
  const takeSizes = (values) => (text) => {
    // A comma parts two numbers only before a space. Otherwise it is a decimal mark.
    const words = text.trim().split(/,?\s+|;\s*/);
    const given = words.map(typed);
    if (given.length !== values.length || !given.every((value) => Math.abs(value) < 1e15)) {
      return values.length > 1
        ? `takes ${values.length} numbers, with spaces between them.`
        : "takes a number, such as -7.5.";
    }
    values.splice(0, values.length, ...given);
  };
  return blocks.map((block, i) =>
    html(
      "fieldset",
      { class: `block block-${new Map(block.settings).get("feedback").join("-")}` },
      html("legend", {}, block.phase, block.until && ", until zero"),
      blockBox(block.until ? "Most trials" : "Trials", i, [block.trials], takeLength(block), changed),
      sizesOf(block).flatMap(([name, values]) =>
        blockBox(name === "perturbation" ? "Size" : "Error", i, values, takeSizes(values), changed),
      ),
    ),
  );
}
