
// The tables' buttons, and the gallery. Text reaches the page only as text nodes.
const PAGE = 10;
const byId = (id) => document.getElementById(id);

for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), 1500);
  });
}

function unpack(script) {
  const bytes = new Blob([Uint8Array.fromBase64(script.textContent)]).stream();
  return new Response(bytes.pipeThrough(new DecompressionStream("gzip"))).json();
}

// A case is a number. A column holds distinct `texts`, and for each case its place `of` them.
function startGallery({ clips, references, exemplars, trees, systems, digits }) {
  const [search, chosen, order, only, list, more] =
    ["search", "system", "order", "only", "cases", "more"].map(byId);
  const packedTrees = document.querySelectorAll(".packed-trees");
  const pictures = new Map(
    [...document.querySelectorAll("[data-clip]")].map((one) => [one.dataset.clip, one.content]),
  );
  const textOf = (column, at) => column.texts[column.of[at]];
  let found = [], pattern = null, drawing = 0;

  function write(parent, text) {
    for (const [at, piece] of (pattern ? text.split(pattern) : [text]).entries()) {
      parent.append(at % 2 ? element("mark", piece) : piece);
    }
  }

  async function showTrees(article, at, system) {
    for (const button of article.querySelectorAll(".outputs button")) {
      button.ariaPressed = button.textContent === system.name;
    }
    article.shown = system;
    list.ariaBusy = ++drawing > 0;
    const own = await (system.trees ??= unpack(packedTrees[systems.indexOf(system)]));
    if (article.shown === system) {
      const sides = [["Exemplar", trees[exemplars.of[at]]], [system.name, own[system.captions.of[at]]]];
      article.querySelector(".trees").replaceChildren(...treePanels(...sides));
    }
    list.ariaBusy = --drawing > 0;
  }

  function caseOf(at) {
    const article = byId("case").content.firstElementChild.cloneNode(true);
    const part = (selector) => article.querySelector(selector);
    write(part("h3"), textOf(clips, at));
    part("h3").after(pictures.get(textOf(clips, at))?.cloneNode(true) ?? "");
    write(part(".exemplar"), textOf(exemplars, at));
    const items = references[clips.of[at]].map((text) => element("li", text));
    part(".references > ul").append(...items.slice(0, 3));
    part("details ul").append(...items.slice(3));
    part("summary").append(`${items.length - 3} more`);
    part("details").hidden = items.length <= 3;
    part(".references").hidden = !items.length;
    const blank = part("tbody tr");
    blank.replaceWith(...systems.filter((system) => system.captions.of[at] >= 0).map((system) => {
      const row = blank.cloneNode(true), button = row.querySelector("button");
      button.textContent = row.dataset.system = system.name;
      button.addEventListener("click", () => showTrees(article, at, system));
      write(row.querySelector(".caption"), textOf(system.captions, at));
      for (const [metric, scores] of Object.entries(system.scores)) {
        row.querySelector(`.${metric}`).append(scores[at]?.toFixed(digits[metric]) ?? "–");
      }
      return row;
    }));
    showTrees(article, at, systems[chosen.selectedIndex]);
    return article;
  }

  function showMore() {
    const added = found.slice(list.children.length, list.children.length + PAGE).map(caseOf);
    list.append(...added);
    list.ariaBusy = drawing > 0;
    more.hidden = list.children.length === found.length;
    const [some, all] = [found.length, clips.of.length].map((count) => count.toLocaleString("en"));
    byId("count").textContent = pattern ? `${some} of ${all} cases match.` : `${all} cases.`;
    return added[0];
  }

  function arrange() {
    const system = systems[chosen.selectedIndex], query = search.value.trim();
    pattern = query && new RegExp(`(${RegExp.escape(query)})`, "i");
    found = [...clips.of.keys()];
    if (pattern) {
      const columns = only.checked
        ? [system.captions]
        : [clips, exemplars, ...systems.map(({ captions }) => captions)];
      const hits = columns.map(({ texts }) => texts.map((text) => pattern.test(text)));
      found = found.filter((at) => columns.some(({ of }, column) => hits[column][of[at]]));
    }
    if (order.value) {
      const [metric, direction] = order.value.split(" "), sign = direction === "rising" ? 1 : -1;
      const ranks = system.scores[metric].map((score) => (score === null ? 1e9 : sign * score));
      found.sort((a, b) => ranks[a] - ranks[b]);
    }
    list.replaceChildren();
    showMore();
  }

  // The controls are kept in the history, so that Back returns to the same cases.
  function remember() {
    const values = [search, chosen, order].map(({ value }) => value);
    history.replaceState({ values, only: only.checked }, "");
  }
  if (history.state && systems.some(({ name }) => name === history.state.values[1])) {
    [search.value, chosen.value, order.value] = history.state.values;
    only.checked = history.state.only;
  }
  addEventListener("hashchange", remember);
  search.form.addEventListener("input", () => (arrange(), remember()));
  search.form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => showMore().querySelector("h3").focus());
  arrange();
}

if (byId("gallery")) unpack(byId("packed-cases")).then(startGallery);
