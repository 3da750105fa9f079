// Draws two parse trees face to face, and marks the edits that TED counts between them.
const ROW = 18, LEVEL = 38, TAG = 44, LETTER = 7.6;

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

// The nodes that TED counts, each with the place of its first leaf. They are in the post-order of
// the mirror image, in which English trees are far quicker to compare.
function counted(node, nodes = []) {
  const first = nodes.length;
  node.children.toReversed().forEach((child) => counted(child, nodes));
  if (node.label !== "S") nodes.push({ node, first });
  return nodes;
}

// Sets `edit` on the nodes of one cheapest edit script (Zhang and Shasha 1989).
function markEdits(left, right) {
  const [a, b] = [left, right].map((tree) => [...counted(tree), { node: {}, first: 0 }]);
  const between = a.map(() => []);
  const relabel = (i, j) => Number(a[i].node.label !== b[j].node.label);
  // costs[x][y] is between the first x nodes under a[top] and the first y under b[other].
  function forests(top, other) {
    const i0 = a[top].first, j0 = b[other].first, costs = [];
    for (let x = 0; x <= top - i0 + 1; x++) {
      costs.push([]);
      for (let y = 0; y <= other - j0 + 1; y++) {
        const i = i0 + x - 1, j = j0 + y - 1;
        if (!x || !y) { costs[x][y] = x + y; continue; }
        const whole = a[i].first === i0 && b[j].first === j0;
        const paired = whole
          ? costs[x - 1][y - 1] + relabel(i, j)
          : costs[a[i].first - i0][b[j].first - j0] + between[i][j];
        costs[x][y] = Math.min(costs[x - 1][y] + 1, costs[x][y - 1] + 1, paired);
        if (whole) between[i][j] = costs[x][y];
      }
    }
    return costs;
  }
  function trace(top, other) {
    const i0 = a[top].first, j0 = b[other].first, costs = forests(top, other);
    for (let i = top, j = other; i >= i0 || j >= j0; ) {
      const x = i - i0 + 1, y = j - j0 + 1;
      if (x && costs[x][y] === costs[x - 1][y] + 1) a[i--].node.edit = "lone";
      else if (y && costs[x][y] === costs[x][y - 1] + 1) b[j--].node.edit = "lone";
      else if (a[i].first === i0 && b[j].first === j0) {
        if (relabel(i, j)) a[i].node.edit = b[j].node.edit = "changed";
        i--, j--;
      } else {
        trace(i, j);
        [i, j] = [a[i].first - 1, b[j].first - 1];
      }
    }
  }
  const keyroots = (nodes) =>
    [...new Map(nodes.map(({ first }, at) => [first, at])).values()].sort((p, q) => p - q);
  for (const i of keyroots(a)) for (const j of keyroots(b)) forests(i, j);
  trace(a.length - 1, b.length - 1);
}

function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// A word takes a row, so long sentences stay legible. A mirrored tree has its root at the right.
function drawTree(parent, tree, brackets, mirrored) {
  const nodes = [], leaves = [];
  (function place(node) {
    node.children.forEach(place);
    node.height = Math.max(-1, ...node.children.map((child) => child.height)) + 1;
    node.y = node.height
      ? (node.children[0].y + node.children.at(-1).y) / 2
      : (leaves.push(node) - 0.5) * ROW;
    nodes.push(node);
  })(tree);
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
    const group = shape(svg, "g", { class: `${node.height ? "phrase" : "pos"} ${node.edit ?? ""}` });
    shape(group, "rect", { x: x - half, y: node.y - 7, width: 2 * half, height: 14, rx: 4 });
    shape(group, "text", { x, y: node.y + 3.5 }, node.label);
    if (node.word) {
      const anchor = mirrored ? "end" : "start";
      const place = { class: "word", x: at(words), y: node.y + 4, "text-anchor": anchor };
      shape(svg, "text", place, node.word);
    }
  }
}

function element(name, text = "") {
  return Object.assign(document.createElement(name), { textContent: text });
}

// `sides` are the exemplar's and the output's [title, brackets]. Brackets may be missing.
function treePanels(...sides) {
  const trees = sides.map(([, brackets]) => brackets && readTree(brackets));
  if (trees.every(Boolean)) markEdits(...trees);
  const panels = sides.map(([title, brackets], side) => {
    const panel = element("div");
    panel.append(element("h4", title));
    if (brackets) drawTree(panel, trees[side], brackets, side === 1);
    else panel.append("No tree.");
    return panel;
  });
  const key = "Where the trees differ: a solid red node is in this tree only, " +
    "and an outlined one has another label in the other.";
  const differ = panels.some((panel) => panel.querySelector(".lone, .changed"));
  return differ ? [...panels, element("p", key)] : panels;
}
