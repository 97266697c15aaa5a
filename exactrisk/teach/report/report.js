
"use strict";
// The user's text only ever enters the page as text nodes or attribute values, never as markup.
const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const { frames, plane, labels, classes, features } = content;
const slider = byId("slider");
const PAGE = 25;
const lengths = { groups: PAGE, potentials: PAGE };

const make = (tag, attributes = {}, children = [], space = document.body.namespaceURI) => {
  const element = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
};
const svg = (tag, attributes, children) => make(tag, attributes, children, byId("curve").namespaceURI);
const count = (number) => number.toLocaleString("en");
const textOf = (coded, k) => coded.texts[coded.codes[k]];
const colour = (k) => content.colours[k % content.colours.length];
const rowName = (row) => `row ${content.rows[row]} (${classes[labels[row]]})`;

const circle = ([x, y], r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
const polygon = (sides, turn, stretch, dent = 1) => ([x, y], r) =>
  "M" + Array.from({ length: sides }, (_, k) => {
    const angle = 2 * Math.PI * (k + turn) / sides, reach = r * stretch * (k % 2 ? dent : 1);
    return `${Math.round(x + reach * Math.sin(angle))} ${Math.round(y - reach * Math.cos(angle))}`;
  }).join("L") + "z";
const BALLS = { l2: circle, linf: polygon(4, 0.5, Math.SQRT2), l1: polygon(4, 0, 1) };
const MARKERS = [circle, polygon(4, 0.5, 1.25), polygon(3, 0, 1.4), polygon(4, 0, 1.3), polygon(3, 0.5, 1.4), polygon(5, 0, 1.2), polygon(8, 0, 1.5, 0.5)];
const marker = (k) => MARKERS[k % MARKERS.length];
const star = polygon(10, 0, 1.3, 0.45);

function drawPicture(frame) {
  const layers = [], size = Math.max(22, Math.min(150, 1100 / Math.sqrt(labels.length)));
  const [width, height] = plane.size, { codes, values } = frame.potentials;
  if (frame.regions) layers.push(svg("image", { href: frame.regions, width, height, preserveAspectRatio: "none" }));
  const balls = classes.map(() => ""), marks = classes.map(() => ["", "", ""]);
  plane.points.forEach((point, row) => {
    const k = labels[row], g = values[codes[row]];
    if (plane.faithful && frame.radius) balls[k] += BALLS[content.metric](point, frame.radius);
    marks[k][(g > 0) + (g >= 1)] += marker(k)(point, size);
  });
  const faint = Math.min(0.9, 4 / Math.sqrt(labels.length));
  balls.forEach((d, k) => d && layers.push(svg("path", { d, fill: colour(k), "fill-opacity": frame.regions ? 0 : 0.1, stroke: colour(k), "stroke-opacity": faint })));
  const lines = frame.groups.flatMap((group, k) => group.map((row) => `M${plane.points[row]}L${frame.meetings[k]}`));
  const thin = Math.min(1.3, 12 / Math.sqrt(lines.length || 1));
  layers.push(svg("path", { id: "moves", d: lines.join(""), stroke: "#222", "stroke-width": thin }));
  marks.forEach((paths, k) => paths.forEach((d, level) =>
    d && layers.push(svg("path", { d, fill: ["#fff", colour(k), colour(k)][level], "fill-opacity": level === 1 ? 0.45 : 1, stroke: colour(k), "stroke-width": size > 40 ? 1.5 : 0.7 }))));
  layers.push(svg("path", { d: frame.meetings.map((point) => star(point, 0.8 * size)).join(""), fill: "#111" }));
  byId("picture").replaceChildren(...layers);
  byId("picture").setAttribute("aria-label", `${count(labels.length)} points, and ${count(frame.groupCount)} groups that meet`);
  const axes = plane.axes.map((name, k) => name && `${["Across", "Up"][k]}: ${name}, ${plane.ranges[k]}.`);
  byId("caption").textContent = [
    ...axes,
    "Solid points have potential 1, pale ones less, and hollow ones 0. Lines lead to the meeting points.",
    frame.regions ? "The tint is the classifier; colours mix where it randomizes." : "",
    plane.faithful ? "" : "This is a projection: points that look close may be far apart.",
    frame.groupCount > frame.groups.length ? `Only ${count(frame.groups.length)} of the groups are drawn.` : "",
  ].join(" ");
}

function drawCurve(chosen) {
  const first = frames[0].position, span = frames.at(-1).position - first || 1;
  const top = Math.max(0.1, Math.ceil(10 * Math.max(...frames.map((frame) => frame.bounds[1].value))) / 10);
  const x = (frame) => 45 + 335 * (frame.position - first) / span, y = (risk) => 185 - 165 * risk / top;
  const side = (k) => frames.map((frame) => `${x(frame)},${y(frame.bounds[k].value)}`);
  const label = (text, at, anchor) => svg("text", { x: at[0], y: at[1], "text-anchor": anchor, fill: "#555" }, [text]);
  byId("curve").replaceChildren(
    svg("path", { d: "M45 15V185H385", fill: "none", stroke: "#999" }),
    ...[0, top / 2, top].map((risk) => label(risk.toFixed(2), [39, y(risk) + 4], "end")),
    label("optimal risk", [52, 22], "start"),
    label(frames[0].budget, [45, 202], "start"),
    label(frames.length > 1 ? frames.at(-1).budget : "", [385, 202], "end"),
    label(content.budget, [215, 214], "middle"),
    svg("polygon", { points: [...side(0), ...side(1).reverse()].join(" "), fill: "#56b4e966", stroke: "#0072b2", "stroke-linejoin": "round" }),
    ...frames.map((frame) => svg("circle", { cx: x(frame), cy: y(frame.bounds[0].value), r: 2.5, fill: "#0072b2" })),
    svg("circle", { cx: x(chosen), cy: y(chosen.bounds[0].value), r: 6, fill: "none", stroke: "#d55e00", "stroke-width": 2.5 }),
  );
}

function drawImages(frame) {
  const figure = (src, text) => make("figure", {}, [make("img", { src, alt: text }), make("figcaption", {}, [text])]);
  const cards = (frame.images ?? []).map((meeting, k) =>
    make("div", {}, [figure(meeting, "meeting point"), ...frame.groups[k].map((row) => figure(content.images[row], rowName(row)))]));
  byId("images").replaceChildren(...cards);
  byId("gallery-caption").textContent = cards.length
    ? `${cards.length} of ${count(frame.groupCount)} groups. The attacker turns each original into the meeting point on its left.`
    : "No two images meet at this budget.";
}

function drawTable(name, headings, items, line, summary) {
  const shown = items.slice(0, lengths[name]);
  const row = (tag, cells) => make("tr", {}, cells.map((cell) => make(tag, {}, [String(cell)])));
  byId(name).replaceChildren(make("thead", {}, [row("th", headings)]), make("tbody", {}, shown.map((item) => row("td", line(item)))));
  byId(`${name}-count`).textContent = summary(count(shown.length));
  byId(`${name}-more`).disabled = shown.length === items.length;
}

function drawTables(frame) {
  const kept = frame.groupCount > frame.groups.length ? ` This page holds the first ${count(frame.groups.length)}.` : "";
  drawTable("groups", ["mass", "members"], [...frame.groups.keys()],
    (k) => [textOf(frame.masses, k), frame.groups[k].map(rowName).join(", ")],
    (shown) => frame.groupCount ? `${shown} of ${count(frame.groupCount)} groups, the most harmful first.${kept}` : "No group meets at this budget.");
  const { codes } = frame.potentials;
  const cut = features && features.of > features.names.length ? ` ${features.names.length} of ${count(features.of)} features are shown.` : "";
  drawTable("potentials", ["row", "label", "potential", "weight", ...(features?.names ?? [])],
    [...labels.keys()].sort((a, b) => codes[a] - codes[b]),
    (row) => [content.rows[row], classes[labels[row]], textOf(frame.potentials, row), textOf(content.weights, row), ...(features?.cells[row] ?? [])],
    (shown) => `${shown} of ${count(labels.length)} rows, the lowest potentials first.${cut}`);
}

function draw() {
  const frame = frames[slider.value], budget = `${content.budget} = ${frame.budget}`, [lower, upper] = frame.bounds;
  const risk = lower.exact === upper.exact ? `risk ${lower.value.toFixed(4)}` : `risk ${Math.floor(1e4 * lower.value) / 1e4} to ${Math.ceil(1e4 * upper.value) / 1e4}`;
  byId("budget").textContent = budget;
  byId("brief").textContent = risk;
  slider.setAttribute("aria-valuetext", `${budget}, ${risk}`);
  byId("lower").textContent = lower.exact;
  byId("upper").textContent = upper.exact;
  byId("statement").replaceChildren(...frame.statement.flatMap(([name, text]) => [make("dt", {}, [name]), make("dd", {}, [text])]));
  if (plane) drawPicture(frame);
  if (content.images) drawImages(frame);
  drawCurve(frame);
  drawTables(frame);
}

document.title += `: ${content.name}`;
byId("about").textContent = content.about;
byId("notes").textContent = content.notes.map((note) => `Note: ${note}`).join(" ");
byId("footer").textContent = `Made by exactrisk ${content.version}. Each budget's bounds were checked in exact arithmetic. They hold for these rows, and promise nothing about new data. Rows count from 0.`;
byId("potentials-caption").textContent = `A row's potential is the classifier's chance of being right about it under attack${content.hard ? "" : ", plus what the attacker pays"}.`;
byId("view").hidden = !plane;
byId("gallery").hidden = !content.images;
if (plane) {
  const [width, height] = plane.size;
  byId("picture").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("picture").style.width = `${70 * width / height}vh`;
  const key = (d, fill, text) => make("li", {}, [svg("svg", { viewBox: "-150 -150 300 300", "aria-hidden": true }, [svg("path", { d, fill })]), text]);
  byId("legend").append(...classes.map((name, k) => key(marker(k)([0, 0], 100), colour(k), name)), key(star([0, 0], 110), "#111", "meeting point"));
}
for (const name of Object.keys(lengths)) {
  byId(`${name}-more`).addEventListener("click", () => { lengths[name] *= 4; draw(); });
}
slider.max = frames.length - 1;
slider.value = Math.floor((frames.length - 1) / (content.images ? 1.2 : 3));
slider.addEventListener("input", draw);
draw();
