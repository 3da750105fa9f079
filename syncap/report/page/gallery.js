// Orders the gallery and draws its parse trees. Text reaches the page only through textContent.
const ROW = 18, LEVEL = 38, TAG = 44, LETTER = 7.6;
const list = document.getElementById("cases");
const cases = [...list.children];
const system = document.getElementById("system");
const order = document.getElementById("order");

function readTree(brackets) {
  const open = [{ children: [] }];
  for (const piece of brackets.match(/[()]|[^\s()]+/g)) {
    const node = open.at(-1);
    if (piece === "(") {
      open.push({ children: [] });
      node.children.push(open.at(-1));
    } else if (piece === ")") open.pop();
    else node[node.label ? "word" : "label"] = piece;
  }
  return open[0].children[0];
}

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// A word takes a row, so long sentences stay legible. A mirrored tree has its root at the right.
function drawTree(parent, brackets, mirrored) {
  const nodes = [], leaves = [];
  (function place(node) {
    node.children.forEach(place);
    node.height = Math.max(-1, ...node.children.map((child) => child.height)) + 1;
    node.y = node.height
      ? (node.children[0].y + node.children.at(-1).y) / 2
      : (leaves.push(node) - 0.5) * ROW;
    nodes.push(node);
  })(readTree(brackets));
  const words = LETTER * Math.max(...leaves.map((leaf) => (leaf.word ?? "").length)) + 4;
  const width = words + TAG + nodes.at(-1).height * LEVEL + 2, height = leaves.length * ROW;
  const at = (offset) => (mirrored ? offset : width - offset);
  const middle = (node) => words + TAG / 2 + node.height * LEVEL;
  const svg = shape(parent, "svg", { viewBox: `0 0 ${width} ${height}`, width, role: "img" });
  shape(svg, "title", {}, brackets);
  for (const node of nodes) {
    for (const child of node.children) {
      const d = `M${at(middle(node))} ${node.y}V${child.y}H${at(middle(child))}`;
      shape(svg, "path", { d });
    }
  }
  for (const node of nodes) {
    const x = at(middle(node)), half = 3.2 * node.label.length + 4;
    const group = shape(svg, "g", { class: node.height ? "phrase" : "pos" });
    shape(group, "rect", { x: x - half, y: node.y - 7, width: 2 * half, height: 14, rx: 4 });
    shape(group, "text", { x, y: node.y + 3.5 }, node.label);
    if (node.word) {
      const anchor = mirrored ? "end" : "start";
      const place = { class: "word", x: at(words), y: node.y + 4, "text-anchor": anchor };
      shape(svg, "text", place, node.word);
    }
  }
}

function treePanel(title, brackets, mirrored) {
  const panel = document.createElement("div");
  panel.appendChild(document.createElement("h4")).textContent = title;
  if (brackets) drawTree(panel, brackets, mirrored);
  else panel.append("No tree.");
  return panel;
}

function outputOf(one, name) {
  return [...one.querySelectorAll("[data-system]")].find((row) => row.dataset.system === name);
}

function showTrees(one, name) {
  const chosen = outputOf(one, name);
  for (const row of one.querySelectorAll("[data-system]")) {
    row.querySelector("button").setAttribute("aria-pressed", row === chosen);
  }
  one.querySelector(".trees").replaceChildren(
    treePanel("Exemplar", one.dataset.tree, false),
    treePanel(name, chosen?.dataset.tree, true),
  );
}

function arrange() {
  const sign = { ted: -1, cos: 1 }[order.value];
  const rank = (one) => {
    const value = outputOf(one, system.value)?.dataset[order.value];
    return value === undefined ? Number.MAX_VALUE : sign * value;
  };
  list.append(...[...cases].sort((a, b) => rank(a) - rank(b)));
  cases.forEach((one) => showTrees(one, system.value));
}

list.addEventListener("click", ({ target }) => {
  if (target.matches("button")) showTrees(target.closest(".case"), target.textContent);
});
for (const control of [system, order]) {
  control.addEventListener("change", () => {
    arrange();
    if (list.getBoundingClientRect().top < 0) list.parentElement.scrollIntoView();
  });
}
arrange();
