// The page: a choice of people or of a paradigm, the chart, and a card for each of two models.

const NARROW = 700;
const LEAD =
  "Move a slider to see what a parameter does. The lines are without noise, and a faint one stays where you began.";

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function choiceOfPeople(content, enter) {
  const { people, groups, noun } = content.main;
  const items = [
    ...groups.map(({ name, members }) => ({ name, section: "Groups", value: members.map((i) => people[i]) })),
    ...people.map((person) => ({ name: person.name, section: groups.length ? "Participants" : "", value: [person] })),
  ];
  const choose = (chosen) => enter(new PeopleScene(content, chosen));
  const { value: first } = items.slice(groups.length).find(({ value }) => !value[0].cases[0].refusal) ?? items.at(-1);
  choose(first);
  return [labelled(groups.length ? `${noun} or group` : noun, menu(items, first, choose))];
}

function choiceOfParadigm(content, enter) {
  const { paradigms, first, mostTrials } = content.main;
  const items = paradigms.map((value) => ({ name: value.versions[0].name, value }));
  const select = menu(items, paradigms[first], choose);
  const [file, undo] = [html("a", {}, "Save this paradigm"), button("Undo the edits", () => choose(chosen, true))];
  const [about, boxes] = [html("p", { class: "remark stacked" }), html("div", { class: "blocks" })];
  let chosen;

  function choose(paradigm, isUndone) {
    chosen = paradigm;
    if (isUndone || !paradigm.edits) paradigm.edits = structuredClone(paradigm.blocks);
    boxes.replaceChildren(...blockBoxes(paradigm.edits, mostTrials, changed));
    changed();
  }
  function changed() {
    const isEdited = JSON.stringify(chosen.edits) !== JSON.stringify(chosen.blocks);
    const version = chosen.versions[+isEdited];
    select.selectedOptions[0].text = version.name;
    about.replaceChildren(...chosen.versions.map((own) => html("span", { inert: own !== version }, own.description)));
    undo.disabled = !isEdited;
    file.download = version.file;
    file.href = `data:application/toml;charset=utf-8,${encodeURIComponent(asToml(version.toml, chosen.edits))}`;
    enter(new ParadigmScene(content, chosen, version));
  }
  choose(paradigms[first]);
  return [html("div", { class: "paradigm" }, labelled("Paradigm", select), undo, file), about, boxes];
}

function open(root, content) {
  const [scores, figure] = [html("div", { class: "scores", role: "status" }), html("div", { class: "figure" })];
  const chart = html("div", { class: "chart" }, scores, figure);
  const cards = [0, content.main.overlaid ? 1 : undefined].map(
    (model, place) => new Card(content, place, model, redraw),
  );
  const choices = html("div", { class: "choices" }, html("p", { class: "lead" }, LEAD));
  const elements = cards.map(({ element }) => element);
  root.replaceChildren(choices, html("div", { class: "stage" }, chart, html("div", { class: "cards" }, elements)));
  // A message lies over the page, so that nothing moves under the pointer. It stays until the next thing is done.
  const dismiss = () => root.querySelectorAll(".limit").forEach((message) => message.replaceChildren());
  for (const kind of ["pointerdown", "keydown"]) root.addEventListener(kind, dismiss, true);

  let width;
  function redraw() {
    width = chart.clientWidth;
    // On a narrow screen the chart stays in sight above the sliders, so it must leave them room.
    const height = root.clientWidth < NARROW ? 230 : 460;
    const shown = cards.map((card) => card.shown).filter(Boolean);
    scores.replaceChildren(scoreTable(shown));
    figure.replaceChildren(...drawChart(cards[0].scene, shown, Math.max(width, 240), height));
    root.style.setProperty("--chart-height", `${chart.offsetHeight}px`);
    root.classList.toggle("cramped", chart.offsetHeight > (root.clientWidth < NARROW ? 0.62 : 1) * innerHeight);
  }
  function enter(scene) {
    for (const card of cards) card.enter(scene);
    redraw();
  }
  choices.append(...(content.main.paradigms ? choiceOfParadigm : choiceOfPeople)(content, enter));
  new ResizeObserver(() => requestAnimationFrame(() => chart.clientWidth !== width && redraw())).observe(chart);
  // For tests, and for anyone who wants the numbers behind the lines.
  root.cards = cards;
}

/** In a notebook the page is alone in a frame, which takes the page's height as far as the window has room. */
function fitFrame(frame) {
  document.body.classList.add("framed");
  const most = Math.max(0.85 * window.parent.innerHeight, 720);
  const fit = () => (frame.style.height = `${Math.min(document.documentElement.offsetHeight + 2, most)}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.documentElement);
}

const root = document.getElementById("explorer");
if (window.DecompressionStream) {
  if (window.frameElement?.name === "motoradapt-explorer") fitFrame(window.frameElement);
  unpacked(root.dataset.content).then((content) => open(root, content));
} else {
  root.replaceChildren(html("p", { class: "caption" }, "The explorer needs a browser from 2023 or later."));
}
