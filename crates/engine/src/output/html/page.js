"use strict";

const COLOURS = ["#3b82c4", "#e8863a", "#3fa66b", "#d1495b", "#8e6bbf", "#22a7b3", "#c9a227", "#d66ba0", "#8a6a52"];
const UNKNOWN_COLOUR = "#cbd2d9";
// The force layout takes time in the square of the number of nodes.
const MAX_FORCE_NODES = 300;
const MAX_LABELLED_RELATIONSHIPS = 80;
const ROOM_PER_NODE = 150 * 150;
const PADDING = 30;
const MAX_FIRST_ZOOM = 1.5;

const { elements, starts, partial } = JSON.parse(document.getElementById("data").textContent);
const groups = [...new Set(elements.map((element) => element.group).filter((group) => group !== null))];
const relationshipCount = elements.filter((element) => element.ends).length;
const nodeCount = elements.length - relationshipCount;

// First, since the caption takes its room from the picture.
writeCaption();
const graph = cytoscape({
  container: document.getElementById("picture"),
  elements: elements.map(({ caption, group, ends }, number) => ({
    data: { id: String(number), caption, ...(ends ? { source: String(ends[0]), target: String(ends[1]) } : { colour: colour(group) }) },
  })),
  style: styles(),
  layout: { name: "circle" },
  maxZoom: 4,
});
arrange();
graph.on("resize", fit);
graph.on("tap", (event) => showDetails(event.target === graph ? undefined : elements[event.target.id()]));
document.querySelector("tbody").addEventListener("mouseover", (event) => light(event.target.closest("tr")));
document.querySelector("tbody").addEventListener("mouseleave", () => light(null));

function colour(group) {
  return group === null ? UNKNOWN_COLOUR : COLOURS[groups.indexOf(group) % COLOURS.length];
}

function styles() {
  const text = { "font-family": "system-ui, sans-serif", "text-outline-color": "#f8fafc", "text-outline-width": 2, "min-zoomed-font-size": 5 };
  const node = {
    label: "data(caption)", color: "#1f2933", "font-size": 13, "text-valign": "bottom", "text-margin-y": 4,
    "text-wrap": "ellipsis", "text-max-width": 150, width: 26, height: 26, "background-color": "data(colour)",
  };
  const edge = {
    label: relationshipCount <= MAX_LABELLED_RELATIONSHIPS ? "data(caption)" : "", color: "#616e7c", "font-size": 9,
    "text-rotation": "autorotate", width: 1.5, "curve-style": "bezier", "line-color": "#9aa5b1",
    "target-arrow-shape": "triangle", "target-arrow-color": "#9aa5b1", "control-point-step-size": 50,
  };
  return [
    { selector: "node", style: { ...text, ...node } },
    { selector: "edge", style: { ...text, ...edge } },
    { selector: "node:selected", style: { "border-width": 3, "border-color": "#1f2933" } },
    { selector: "edge:selected", style: { "line-color": "#1f2933", "target-arrow-color": "#1f2933" } },
    { selector: ".dimmed", style: { opacity: 0.15 } },
  ];
}

function arrange() {
  graph.layout({ animate: false, ...layout() }).run();
  fit();
}

function fit() {
  graph.fit(PADDING);
  if (graph.zoom() > MAX_FIRST_ZOOM) {
    graph.zoom(MAX_FIRST_ZOOM);
    graph.center();
  }
}

function layout() {
  if (starts.length === 1 && graph.elements().components().length === 1) {
    return { name: "preset", positions: layers(graph.getElementById(String(starts[0]))) };
  }
  if (nodeCount <= MAX_FORCE_NODES) {
    // The picture's shape, with the same room for each node.
    const scale = Math.sqrt((nodeCount * ROOM_PER_NODE) / Math.max(1, graph.width() * graph.height()));
    const boundingBox = { x1: 0, y1: 0, w: graph.width() * scale, h: graph.height() * scale };
    return { name: "cose", boundingBox, numIter: 2000, initialTemp: 1000, coolingFactor: nodeCount > 60 ? 0.95 : 0.997 };
  }
  return { name: "concentric", minNodeSpacing: 20 };
}

// Paths from one node read from left to right, with a column for each distance.
function layers(start) {
  const columns = [];
  graph.elements().bfs({ roots: start, visit: (node, _edge, _previous, _number, depth) => void (columns[depth] ??= []).push(node) });
  const height = 60 * Math.max(...columns.map((column) => column.length));
  const step = Math.max(130, height / columns.length);
  const place = (column, x) => column.map((node, y) => [node.id(), { x: x * step, y: ((y + 0.5) * height) / column.length }]);
  return Object.fromEntries(columns.flatMap(place));
}

function writeCaption() {
  for (const group of groups) {
    append(document.getElementById("legend"), "li", group || "no label").style.setProperty("--colour", colour(group));
  }
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const counts = `${counted(nodeCount, "node")}, ${counted(relationshipCount, "relationship")}`;
  document.getElementById("counts").textContent = partial ? `Only the first ${counts} are drawn` : counts;
}

function showDetails(element) {
  const panel = document.querySelector("aside");
  panel.hidden = !element;
  if (!element) return;
  panel.querySelector("h2").textContent = element.caption;
  const list = panel.querySelector("dl");
  list.replaceChildren();
  for (const [name, value] of element.details) {
    append(list, "dt", name);
    append(list, "dd", value);
  }
}

function light(row) {
  const lit = new Set(row?.dataset.drawn?.split(" "));
  graph.batch(() => graph.elements().forEach((element) => void element.toggleClass("dimmed", lit.size > 0 && !lit.has(element.id()))));
}

function append(parent, tag, text) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}
