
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
const say = (id, ...texts) => { byId(id).textContent = texts.filter(Boolean).join(" "); };
const count = (number) => number.toLocaleString("en");
const textOf = (coded, k) => coded.texts[coded.codes[k]];
const colour = (k) => `color-mix(in srgb, ${content.colours[k % content.colours.length]}, white var(--lift))`;
const rowName = (row) => `row ${content.rows[row]} (${classes[labels[row]]})`;

const circle = ([x, y], r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
const polygon = (sides, turn, stretch, dent = 1) => ([x, y], r) =>
  "M" + Array.from({ length: sides }, (_, k) => {
    const angle = 2 * Math.PI * (k + turn) / sides, reach = r * stretch * (k % 2 ? dent : 1);
    return `${Math.round(x + reach * Math.sin(angle))} ${Math.round(y - reach * Math.cos(angle))}`;
  }).join("L") + "z";
const MARKERS = [circle, polygon(4, 0.5, 1.25), polygon(3, 0, 1.4), polygon(4, 0, 1.3), polygon(3, 0.5, 1.4), polygon(5, 0, 1.2), polygon(8, 0, 1.5, 0.5)];
const marker = (k) => MARKERS[k % MARKERS.length];
const star = polygon(10, 0, 1.3, 0.45);

// A browser that darkens a page by force leaves its drawings as they are, so each brings its own ground.
const ground = () => svg("rect", { width: "100%", height: "100%", fill: "var(--paper)" });

// A point is solid if it is always defended, hollow if it is given up, and pale in between.
const KINDS = [["given up", 0], ["partly defended", 0.45], ["defended", 1]];
const NEAR = 1e-6; // irrational costs leave potentials just short of 0 and 1
const kindOf = (potential) => (potential > NEAR) + (potential >= 1 - NEAR);
const dot = (d, fill, kind, width = 1.5) => [
  svg("path", { d, fill: "var(--paper)" }),
  svg("path", { d, fill, "fill-opacity": KINDS[kind][1], stroke: fill, "stroke-width": width, "data-kind": KINDS[kind][0] }),
];

function drawPicture(frame) {
  const layers = [ground()], size = Math.max(22, Math.min(190, 1200 / Math.sqrt(labels.length)));
  const [width, height] = plane.size, { codes, values } = frame.potentials, { reach, regions } = frame;
  if (regions) layers.push(svg("image", { href: regions.image, width, height, preserveAspectRatio: "none" }));
  const balls = classes.map(() => ""), marks = classes.map(() => KINDS.map(() => ""));
  plane.points.forEach((point, row) => {
    if (reach) balls[labels[row]] += `M${point}m${reach.shapes[reach.codes[row]]}z`;
    marks[labels[row]][kindOf(values[codes[row]])] += marker(labels[row])(point, size);
  });
  const faint = Math.min(1, 5 / Math.sqrt(labels.length));
  balls.forEach((d, k) => d && layers.push(svg("path", { d, fill: "none", stroke: colour(k), "stroke-opacity": faint })));
  const lines = frame.groups.flatMap((group, k) => group.map((row) => `M${plane.points[row]}L${frame.meetings[k]}`));
  const thin = Math.min(1.3, 12 / Math.sqrt(lines.length || 1));
  layers.push(svg("path", { id: "moves", d: lines.join(""), stroke: "currentColor", "stroke-width": thin }));
  marks.forEach((paths, k) => paths.forEach((d, kind) => d && layers.push(...dot(d, colour(k), kind, size > 40 ? 1.5 : 0.7))));
  layers.push(svg("path", { d: frame.meetings.map((point) => star(point, 0.8 * size)).join(""), fill: "currentColor" }));
  byId("picture").replaceChildren(...layers);
  byId("picture").setAttribute("aria-label", `${count(labels.length)} points, and ${count(frame.groupCount)} groups that meet`);
  say("caption",
    plane.caption,
    regions && `The tint is the class that the ${frame.unsolved ? "best classifier so far" : "optimal classifier"} answers.`,
    frame.groupCount > frame.groups.length && `Only ${count(frame.groups.length)} of the groups are drawn.`);
}

function drawLegend(frame) {
  const key = (text, ...shapes) => make("li", {}, [svg("svg", { viewBox: "-150 -150 300 300", "aria-hidden": true }, shapes), text]);
  const kinds = new Set(frame.potentials.values.map(kindOf)), centre = [0, 0];
  const stripes = () => svg("path", { d: "M-150 50L50 -150M-50 150L150 -50", stroke: "var(--paper)", "stroke-width": 2 });
  byId("legend").replaceChildren(
    ...classes.map((name, k) => key(name, ...dot(marker(k)(centre, 100), colour(k), 2))),
    key("meeting point", svg("path", { d: star(centre, 110), fill: "currentColor" })),
    ...KINDS.flatMap(([text], kind) => kinds.has(kind) ? [key(text, ...dot(circle(centre, 90), "currentColor", kind))] : []).reverse(),
    ...(frame.reach ? [key("ball: where a point can go", svg("path", { d: circle(centre, 135), fill: "none", stroke: "currentColor" }))] : []),
    ...(frame.regions?.mixes ?? []).map(([text, fill]) => key(text, svg("path", { d: "M-150 -150h300v300h-300z", fill }), stripes())),
  );
}

// The risk never falls as the budget grows. That is all that is known between two budgets, unless a path is.
function drawCurve(chosen) {
  const { known, ticks } = content, first = frames[0].position, last = known?.path.at(-1)[0] ?? frames.at(-1).position;
  const x = (position) => 60 + 325 * (position - first) / (last - first || 1), y = (risk) => 185 - 160 * risk / ticks.at(-1)[0];
  const label = (text, at, anchor) => svg("text", { x: at[0], y: at[1], "text-anchor": anchor, fill: "currentColor" }, [text]);
  const line = (d, width) => svg("path", { d, fill: "none", stroke: "currentColor", "stroke-width": width });
  const ring = (cx, cy, r, fill) => svg("circle", { cx, cy, r, fill, stroke: "currentColor", "stroke-width": 1.5 });
  const marks = frames.flatMap((frame, k) => {
    const [low, high] = frame.bounds.map((bound) => y(bound.value)), left = x(frame.position), next = frames[k + 1];
    const here = high < low - 1 ? line(`M${left} ${low}V${high}`, 4) : ring(left, low, 2, "currentColor");
    if (known || !next) return [here];
    const box = `M${left} ${low}H${x(next.position)}V${y(next.bounds[1].value)}H${left}z`;
    return [svg("path", { d: box, fill: "currentColor", "fill-opacity": 0.25 }), here];
  });
  const points = (known?.path ?? []).map(([position, risk]) => [x(position), y(risk)]);
  const path = points.slice(1).map((to, k) => // a jump leaves a hollow dot where the lower step ends
    to[0] === points[k][0] ? ring(...points[k], 2.5, "var(--paper)") : line(`M${points[k]}L${to}`, 2));
  byId("curve").replaceChildren(
    ground(),
    line("M60 20V185H390", 0.5),
    ...ticks.map(([risk, text]) => label(text, [54, y(risk) + 4], "end")),
    label("optimal risk", [60, 12], "middle"),
    label(frames[0].budget, [60, 202], "start"),
    label(frames.length > 1 ? frames.at(-1).budget : "", [x(frames.at(-1).position), 202], "end"),
    label(content.budget, [222, 216], "middle"),
    svg("g", {}, [...path, ...marks]),
    svg("g", { class: "chosen" }, [ring(x(chosen.position), y(chosen.bounds[0].value), 6.5, "none")]),
  );
}

function drawPairs(frame) {
  const figure = (src, text) => make("figure", {}, [make("img", { src, alt: text }), make("figcaption", {}, [text])]);
  const card = ({ meeting, rows }) =>
    make("div", { class: "card" }, [figure(meeting, "attacked"), ...rows.map((row) => figure(content.images[row], rowName(row)))]);
  byId("pairs").replaceChildren(...frame.pairs.map(({ pair: [a, b], risk, share, cards }) => make("div", { class: "pair" }, [
    make("p", {}, [make("strong", {}, [`${classes[a]} and ${classes[b]}`]), risk, make("meter", { value: share, "aria-label": "share of the risk" })]),
    ...cards.map(card),
  ])));
  say("pairs-caption",
    frame.pairs.length ? "The part of the risk that each two classes cause, the largest first." : nothingMeets(frame),
    frame.pairs.length && (frame.oneAttack ? "The shares are those of the attack above; another may differ." : "Where several attacks are optimal, the shares are spread evenly over them."),
    frame.pairCount > frame.pairs.length && `These are ${frame.pairs.length} of ${count(frame.pairCount)} pairs.`,
    content.images && frame.pairs.length && "Beside each pair are a few of its groups: the attacker turns the originals into the image on their left.");
}

const nothingMeets = (frame) => frame.unsolved ? `${frame.unsolved}: no attack has been found yet.` : "No group meets at this budget.";

function drawTable(name, headings, items, line, summary) {
  const shown = items.slice(0, lengths[name]);
  const row = (tag, cells) => make("tr", {}, cells.map((cell) => make(tag, {}, [String(cell)])));
  byId(name).replaceChildren(make("thead", {}, [row("th", headings)]), make("tbody", {}, shown.map((item) => row("td", line(item)))));
  say(`${name}-count`, summary(count(shown.length)));
  byId(`${name}-more`).hidden = shown.length === items.length;
}

function drawTables(frame) {
  const kept = frame.groupCount > frame.groups.length ? ` This page holds the first ${count(frame.groups.length)}.` : "";
  drawTable("groups", ["mass", "members"], [...frame.groups.keys()],
    (k) => [textOf(frame.masses, k), frame.groups[k].map(rowName).join(", ")],
    (shown) => frame.groupCount ? `${shown} of ${count(frame.groupCount)} groups, the most harmful first.${kept}` : nothingMeets(frame));
  const { codes } = frame.potentials;
  const cut = features && features.of > features.names.length ? ` ${features.names.length} of ${count(features.of)} features are shown.` : "";
  drawTable("potentials", ["row", "label", "potential", "weight", ...(features?.names ?? [])],
    [...labels.keys()].sort((a, b) => codes[a] - codes[b]),
    (row) => [content.rows[row], classes[labels[row]], textOf(frame.potentials, row), textOf(content.weights, row), ...(features?.cells[row] ?? [])],
    (shown) => `${shown} of ${count(labels.length)} rows, the lowest potentials first.${cut}`);
}

const addressOf = (frame) => `#${content.budget}=${frame.address}`;

function draw() {
  const frame = frames[slider.value], budget = `${content.budget} = ${frame.budget}`;
  say("budget", budget);
  say("brief", frame.headline);
  slider.setAttribute("aria-valuetext", `${budget}, ${frame.headline}`);
  byId("link").href = addressOf(frame);
  say("unsolved", frame.unsolved && `${frame.unsolved}.`);
  say("meaning-text", frame.meaning);
  say("sums-heading", frame.unsolved ? "Two sums that have not met yet" : "Two sums that meet");
  ["lower", "upper"].forEach((id, k) => {
    say(id, frame.bounds[k].text);
    say(`${id}-words`, frame.bounds[k].words);
    say(`${id}-sum`, frame.bounds[k].terms.replaceAll("*", "×").replaceAll(" - ", " − ").replace("~", "≈"));
  });
  byId("statement").replaceChildren(...frame.statement.flatMap(([name, text]) => [make("dt", {}, [name]), make("dd", {}, [text])]));
  say("commands", frame.commands.join("\n"));
  if (plane) drawPicture(frame);
  if (plane) drawLegend(frame);
  drawCurve(frame);
  drawTables(frame);
  drawPairs(frame);
}

// The address is the page's only state, so a link, a reload and Back all agree with the slider.
function frameInAddress() {
  const exact = frames.findIndex((frame) => addressOf(frame) === location.hash);
  if (exact >= 0) return exact;
  const [top, bottom = 1] = location.hash.split("=")[1]?.split("/") ?? [], wanted = top / bottom;
  if (!(wanted >= 0)) return content.start;
  if (content.known) return Math.max(0, frames.findLastIndex((frame) => frame.position <= wanted));
  const distances = frames.map((frame) => Math.abs(frame.position - wanted));
  return distances.indexOf(Math.min(...distances));
}

function followAddress() {
  slider.value = frameInAddress();
  draw();
}

document.title += `: ${content.name}`;
say("about", content.about);
say("notes", ...content.notes.map((note) => `Note: ${note}.`));
say("footer", `Made by exactrisk ${content.version}. Each budget's bounds were checked in exact arithmetic. They hold for these rows, and promise nothing about new data. Rows count from 0, and the weights add up to 1. A number after ≈ is rounded.`);
say("potentials-caption", `A row's potential is the classifier's chance of being right about it under attack${content.hard ? "" : ", plus the price of the move"}.`);
say("curve-caption", content.known ? `Between the dots: ${content.known.words}.` : "Between two solved budgets the risk lies in the shaded box. A bar spans the bounds of an unsolved one.");
byId("view").hidden = !plane;
if (plane) {
  const [width, height] = plane.size;
  byId("picture").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("picture").style.width = `calc(max(16rem, 100vh - 19rem) * ${width / height})`;
}
for (const name of Object.keys(lengths)) {
  byId(`${name}-more`).addEventListener("click", () => { lengths[name] *= 4; draw(); });
}
slider.max = frames.length - 1;
slider.addEventListener("input", () => {
  draw();
  history.replaceState(null, "", addressOf(frames[slider.value]));
});
addEventListener("hashchange", followAddress);
addEventListener("pageshow", followAddress);
followAddress();
