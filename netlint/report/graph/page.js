"use strict";

// Graphviz placed each group's members as folded boxes. To make room for an open one, the band of the plane that it
// lies in is stretched, across and down. That keeps the order of all else, so nothing comes to overlap.

const PADDING = 14;
const STEPS = 16;
const MOST_LISTED = 100;
const byId = (id) => document.getElementById(id);
const boxes = JSON.parse(byId("boxes").textContent);
const [network] = boxes;
const layers = boxes.filter((box) => box.name !== undefined);
const [canvas, scene, panel, search] = ["canvas", "scene", "panel", "search"].map(byId);
const view = { x: 0, y: 0, scale: 1 };
let chosen = null;
let found = [];

const parentOf = (box) => boxes[box.parent];
const membersOf = (group) => group.members.map((number) => boxes[number]);

function* groupsAround(box) {
  for (let group = parentOf(box); group; group = parentOf(group)) yield group;
}

// Layout

/** A function from Graphviz's coordinates on one axis to those with room for the open members. */
function stretching(members, axis) {
  const bands = members.filter((box) => box.open).map((box) => {
    const folded = [box.w, box.h][axis];
    return { from: box.centre[axis] - folded / 2, to: box.centre[axis] + folded / 2, factor: box.size[axis] / folded };
  });
  const cuts = [...new Set(bands.flatMap((band) => [band.from, band.to]))].sort((a, b) => a - b);
  const strips = cuts.slice(1).map((to, index) => {
    const from = cuts[index];
    const covering = bands.filter((band) => band.from <= from && to <= band.to);
    return { from, to, extra: Math.max(1, ...covering.map((band) => band.factor)) - 1 };
  });
  return (at) => strips.reduce((sum, { from, to, extra }) => sum + extra * Math.max(0, Math.min(at, to) - from), at);
}

/** Sets the `size` of the box, and the `corner` of each member within it. */
function measure(box) {
  box.size = [box.w, box.h];
  if (!box.open) return;
  const members = membersOf(box);
  members.forEach(measure);
  const stretch = [0, 1].map((axis) => stretching(members, axis));
  const inside = box.inside.map((length, axis) => stretch[axis](length));
  const header = box === network ? 0 : box.h;
  box.size = [Math.max(box.w, inside[0] + 2 * PADDING), header + inside[1] + 2 * PADDING];
  const offset = [(box.size[0] - inside[0]) / 2, header + PADDING];
  box.moved = (point) => point.map((at, axis) => offset[axis] + stretch[axis](at));
  for (const member of members) {
    const half = [member.w / 2, member.h / 2];
    const [start, end] = [-1, 1].map((side) => box.moved(member.centre.map((at, axis) => at + side * half[axis])));
    member.corner = start.map((at, axis) => (at + end[axis] - member.size[axis]) / 2);
  }
}

/** Where a point on the folded box's border is now. */
function onBorder(box, point) {
  return point.map((at, axis) => box.corner[axis] + box.size[axis] * (0.5 + (at - box.centre[axis]) / [box.w, box.h][axis]));
}

/** The arrow's Bezier curves as many points, since stretching only their control points would cut through frames. */
function route(group, { from, to, points }) {
  const along = [points[0]];
  for (let start = 0; start + 3 < points.length; start += 3) {
    for (let step = 1; step <= STEPS; step++) {
      const t = step / STEPS;
      const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
      along.push([0, 1].map((axis) => weights.reduce((sum, weight, i) => sum + weight * points[start + i][axis], 0)));
    }
  }
  // A folded box beside an open one keeps its size, so the stretched arrow would stop short of it.
  const [first, last] = [[from, points[0]], [to, points.at(-1)]].map(([end, point]) =>
    onBorder(boxes[end], point).map((at, axis) => at - group.moved(point)[axis]));
  return along.map((point, index) => {
    const t = index / (along.length - 1);
    return group.moved(point).map((at, axis) => (at + first[axis] * (1 - t) + last[axis] * t).toFixed(1));
  });
}

/** The top centre of a box, in the scene. */
function topOf(box) {
  const nested = [box, ...groupsAround(box)].filter((each) => each !== network);
  const [x, y] = [0, 1].map((axis) => nested.reduce((sum, each) => sum + each.corner[axis], 0));
  return [x + box.size[0] / 2, y];
}

// Drawing

function shape(parent, tag, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS(canvas.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function drawInside(group, parent, marked) {
  for (const arrow of group.arrows) {
    shape(parent, "polyline", { class: arrow.prev ? "arrow prev" : "arrow", points: route(group, arrow).join(" ") });
  }
  for (const box of membersOf(group)) {
    const [width, height] = box.size;
    const holder = shape(parent, "g", { transform: `translate(${box.corner})` });
    if (box.open) shape(holder, "rect", { class: "frame", width, height });
    const states = [box.open && "open", box === chosen && "chosen", !box.open && marked.has(box) && "found"];
    const classes = ["box", ...box.marks, ...states.filter(Boolean)].join(" ");
    box.element = shape(holder, "g", { class: classes, tabindex: 0, role: "button" });
    box.element.onclick = (event) => dragged || activate(box, event.shiftKey);
    box.element.onkeydown = (event) => event.key === "Enter" && activate(box, event.shiftKey);
    shape(box.element, "rect", { width, height: box.h });
    const sign = box.members ? (box.open ? "\u2212 " : "+ ") : "";
    shape(box.element, "text", { x: width / 2, y: 16 }, sign + box.title);
    const detail = shape(box.element, "text", { class: "detail", x: width / 2, y: 32 });
    box.detail.split(/(?<=[[,])(F(?:\([^)]*\))?)/).forEach((part, index) => {
      shape(detail, "tspan", index % 2 ? { class: "feature" } : {}, part);
    });
    if (box.open) drawInside(box, holder, marked);
  }
}

function draw() {
  measure(network);
  scene.replaceChildren();
  drawInside(network, scene, new Set(found.flatMap((box) => [box, ...groupsAround(box)])));
}

// Panning and zooming

function look(change) {
  Object.assign(view, change);
  scene.setAttribute("transform", `translate(${view.x},${view.y}) scale(${view.scale})`);
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.min(4, Math.max(0.01, view.scale * factor));
  const grown = scale / view.scale;
  look({ scale, x: x - (x - view.x) * grown, y: y - (y - view.y) * grown });
}

function fit(smallest = 0.01) {
  const [width, height] = network.size;
  const scale = Math.max(smallest, Math.min(1, canvas.clientWidth / width, canvas.clientHeight / height));
  look({ scale, x: (canvas.clientWidth - width * scale) / 2, y: 0 });
}

function bringTo(box, x, y, scale) {
  const top = topOf(box);
  look({ scale, x: x - top[0] * scale, y: y - top[1] * scale });
}

let grip = null;
let dragged = false;
canvas.onpointerdown = (event) => {
  grip = { x: event.clientX, y: event.clientY, from: { ...view } };
  dragged = false;
};
window.onpointermove = (event) => {
  if (!grip || !event.buttons) return;
  const [x, y] = [event.clientX - grip.x, event.clientY - grip.y];
  dragged ||= Math.hypot(x, y) > 4;
  if (dragged) look({ x: grip.from.x + x, y: grip.from.y + y });
};
window.onpointerup = () => (grip = null);
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = canvas.getBoundingClientRect();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoom(Math.exp(-pixels / 500), event.clientX - left, event.clientY - top);
}, { passive: false });

// Unfolding and choosing

function setOpen(group, open) {
  group.open = open || group === network;
  for (const member of membersOf(group)) if (member.members) setOpen(member, open);
}

function activate(box, throughout) {
  if (box.target !== undefined) return reveal(boxes[box.target]);
  const [x, y] = topOf(box);
  if (!box.members) describe((chosen = box));
  else if (throughout) setOpen(box, !box.open);
  else box.open = !box.open;
  draw();
  bringTo(box, view.x + x * view.scale, view.y + y * view.scale, view.scale);
  box.element.focus({ preventScroll: true });
}

function reveal(box) {
  for (const group of groupsAround(box)) group.open = true;
  if (!box.members) describe((chosen = box));
  draw();
  bringTo(box, canvas.clientWidth / 2, canvas.clientHeight / 2, Math.max(view.scale, 0.8));
}

// The panel

function add(tag, text, parent = panel) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function section(title, items, show) {
  if (!items?.length) return;
  add("h3", title);
  items.slice(0, MOST_LISTED).forEach(show);
  if (items.length > MOST_LISTED) add("p", `and ${items.length - MOST_LISTED} more`);
}

function link(box, prefix = "", parent = panel) {
  add("button", prefix + box.name, parent).onclick = () => reveal(box);
}

function showFinding(finding) {
  const card = add("div", "");
  card.className = finding.severity;
  for (const text of [`${finding.severity} ${finding.text}`, ...finding.more]) add("p", text, card);
  return card;
}

function describe(box) {
  panel.replaceChildren();
  add("h2", box.name);
  add("p", `${box.detail} ${box.dtype ?? ""}`);
  if (box.remark) add("p", box.remark);
  section("Findings", box.findings, showFinding);
  section("Dim tags", box.axes, (tag, axis) => add("p", `${axis}: ${tag}`));
  section("Parameters", box.parameters, (parameter) => add("p", parameter.join(" ")));
  section("Reads", box.reads, ([number, previous]) => link(boxes[number], previous ? "prev:" : ""));
  section("Read by", layers.filter((other) => other.reads.some(([number]) => boxes[number] === box)), (x) => link(x));
  if (box.source) section(box.source.place, [box.source.text], (text) => add("pre", text));
}

function overview() {
  panel.replaceChildren();
  add("h2", network.detail);
  add("p", "Drag to pan and scroll to zoom. Click a grey box to unfold it, with Shift all the way down. Click a layer "
    + "for its parameters, findings and source. Escape comes back here.");
  const all = [network, ...layers].flatMap((box) => (box.findings ?? []).map((finding) => [box, finding]));
  section("Findings", all, ([box, finding]) => {
    const card = showFinding(finding);
    if (box !== network) link(box, "", card);
  });
}

function find() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = (box) => [box.name, box.detail, ...(box.findings ?? []).map((x) => x.text)].join(" ").toLowerCase();
  found = words.length ? layers.filter((box) => words.every((word) => textOf(box).includes(word))) : [];
  found.sort((a, b) => (b.name === search.value) - (a.name === search.value));
  chosen = null;
  draw();
  if (!words.length) return overview();
  panel.replaceChildren();
  add("h2", `${found.length} found`);
  section("Enter goes from one to the next", found, (box) => link(box));
}

search.oninput = find;
search.onkeydown = (event) => {
  if (event.key === "Enter" && found.length) reveal(found[(found.indexOf(chosen) + 1) % found.length]);
};
window.onkeydown = (event) => {
  if (event.key === "Escape") {
    search.value = "";
    find();
  } else if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
};
for (const [id, open] of [["unfold", true], ["fold", false]]) {
  byId(id).onclick = () => {
    setOpen(network, open);
    draw();
    fit(0.6);
  };
}
byId("fit").onclick = () => fit();
byId("closer").onclick = () => zoom(1.25);
byId("further").onclick = () => zoom(0.8);

draw();
overview();
fit(0.6);
