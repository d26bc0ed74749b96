// The table of each model's scores, which stays in sight with the chart.

function scoreCell({ value, better, digits }, first) {
  const places = digits ?? Math.max(2, Math.min(3 - Math.floor(Math.log10(Math.abs(first.value) || 1)), 8));
  const written = (number) => {
    const texts = [places, 0].map((own) => number.toFixed(own));
    return withMinus(texts.find((text) => text.length <= 10) ?? number.toExponential(2));
  };
  const change = Number.isFinite(value) && Number((value - first.value).toFixed(places));
  const verdict = change * better > 0 ? "better" : "worse";
  return html(
    "td",
    {},
    html("strong", {}, Number.isFinite(value) ? written(value) : "undefined"),
    html("small", { class: verdict }, change ? `${written(Math.abs(change))} ${verdict}` : ""),
  );
}

/** The models of one fit all have the same kinds of score. A paradigm has none. */
function scoreTable(shown) {
  if (!shown[0]?.now.scores.length) return "";
  const row = (...cells) => html("tr", {}, ...cells);
  const names = shown[0].now.scores.map(({ name }) => html("th", { scope: "col" }, name));
  const rows = shown.map(({ label, place, now, first }) =>
    row(
      html("th", { scope: "row" }, keyOf(label, { class: `curve model-${place}` })),
      now.scores.map((score, i) => scoreCell(score, first.scores[i])),
    ),
  );
  return html("table", {}, html("tbody", {}, row(html("td"), names), rows));
}
