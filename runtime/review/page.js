// The page. Everything from the episodes goes in as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const RESULTS = { right: "#1b8a4b", wrong: ALARM, stopped: "#e08a00", unmarked: "#7b8794", finished: "#2166ac", flagged: "#a23bb5" };
const ACTIONS = ["#9fb3c8", "#1b9e77", "#d95f02", "#1c2430", "#7570b3", "#e7298a"];
const DRIVERS = { policy: "#9fb3c8", pad: "#a23bb5" };
const GATE = { driving: "#9fb3c8", holding: "#e0b000", asking: "#e06000", stopped: ALARM };
const PAUSE = -1;

let episode, across, span, player;
let place = 0;

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatch(colour) {
  const element = make("i", { className: "swatch" });
  element.style.background = colour;
  return element;
}

const legend = (pairs) => pairs.map(([name, colour]) => make("span", {}, swatch(colour), name));
const items = (texts) => texts.filter(Boolean).map((text) => make("li", {}, text));
const number = (value, digits = 2) => (value === null ? "–" : value.toFixed(digits));
const degrees = (radians) => (radians === null ? null : (radians * 180) / Math.PI);
const standing = (each) => (each.kind === "demonstration" && each.flags.length ? "flagged" : each.result);
const actionColour = (action) => (action === PAUSE ? null : ACTIONS[action % ACTIONS.length]);
const signColour = (sign) => `hsl(${sign.hue} 70% 45%)`;
/** Frames and memories are kept for some ticks only. */
const latest = (moments) => moments.findLast((moment) => moment.at <= place);
const cellsOf = (memory) => (memory.values ??= Array.from(atob(memory.cells), (c) => ((c.charCodeAt() << 24) >> 24) / 127));

function showOverview() {
  document.title = byId("title").textContent = `Review of ${report.path}`;
  byId("totals").append(...items([...report.totals, report.aside.length && `Set aside: ${report.aside.join(", ")}`]));
  byId("problems").append(...items(report.problems));
  document.querySelector("thead").append(make("tr", {}, ...report.headings.map((text) => make("th", {}, text))));
  for (const each of report.episodes) {
    const cells = each.cells.map((text) => make("td", {}, text));
    cells[0].prepend(swatch(RESULTS[standing(each)]));
    cells.at(-1).append(make("ul", { className: "flags" }, ...items(each.flags)));
    const onkeydown = (event) => event.key === "Enter" && choose(each);
    each.row = make("tr", { tabIndex: 0, onclick: () => choose(each), onkeydown }, ...cells);
    document.querySelector("tbody").append(each.row);
  }
  const present = new Set(report.episodes.map(standing));
  byId("legend").append(...legend(Object.entries(RESULTS).filter(([name]) => present.has(name))));
  byId("overview").hidden = report.episodes.length < 2;
  byId("episode").hidden = !report.episodes.length;
}

function drawPaths() {
  const { pen, at } = floor(byId("paths"), report.episodes.map((each) => each.pose));
  const ends = [];
  for (const each of [...report.episodes, episode].filter((other) => other.ticks)) {
    const [x, y] = each.pose, colour = RESULTS[standing(each)], end = at(x.at(-1), y.at(-1));
    pen.globalAlpha = each === episode ? 1 : 0.55;
    stroke(pen, colour, each === episode ? 3.5 : 1.3, x.length, (i) => at(x[i], y[i]));
    dot(pen, colour, end, each === episode ? 5 : 3);
    ends.push({ each, end });
  }
  byId("paths").onclick = ({ offsetX, offsetY }) => {
    const gap = ({ end }) => Math.hypot(end[0] - offsetX, end[1] - offsetY);
    const [nearest] = ends.sort((a, b) => gap(a) - gap(b));
    if (nearest) choose(nearest.each);
  };
}

function choose(chosen) {
  episode?.row.classList.remove("chosen");
  episode = chosen;
  episode.row.classList.add("chosen");
  const list = byId("listing"), top = episode.row.offsetTop;
  if (top < list.scrollTop || top > list.scrollTop + list.clientHeight - 60) list.scrollTop = top - 60;
  play(false);
  const driver = episode.policy ? `Run of ${episode.policy}, seed ${episode.seed}` : "Demonstration";
  const verdict = episode.verdict && episode.policy ? `; marked ${episode.verdict}` : "";
  byId("name").textContent = `${episode.name}: ${episode.cells.at(-1)}`;
  byId("about").textContent = `${driver}, ${episode.date}${verdict}. ${episode.route}. It ended because ${episode.reason}.`;
  byId("flags").replaceChildren(...items([...episode.flags, ...episode.notes]));
  byId("ticks").hidden = !episode.ticks;
  byId("memory-panel").hidden = !episode.memories[0]?.cells;
  byId("scrubber").max = episode.ticks - 1;
  const jump = ([at, text]) => make("button", { type: "button", onclick: () => seek(at) }, `${episode.index[at]}: ${text}`);
  byId("events").replaceChildren(...episode.events.map(jump));
  span = Math.max(0.1, episode.duration_s + 0.1);
  across = episode.time.map((time) => Math.max(0, time) / span);
  // Open where the trouble is.
  const doubt = episode.variance.findIndex((variance) => variance > (episode.threshold ?? Infinity));
  place = doubt >= 0 ? doubt : episode.fault ? episode.ticks - 1 : episode.features[0]?.findIndex(Boolean);
  draw();
}

function draw() {
  drawPaths();
  if (!episode.ticks) return;
  drawCharts();
  seek(place);
}

function chart(title, height, key = []) {
  const canvas = make("canvas"), plot = make("div", { className: "plot" }, canvas);
  canvas.style.height = `${height}px`;
  plot.onpointerdown = plot.onpointermove = (event) => {
    const fraction = (event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth;
    if (event.buttons) seek(across.findLastIndex((start) => start <= fraction));
  };
  const caption = make("figcaption", {}, title, make("div", { className: "legend" }, ...legend(key)));
  byId("charts").append(make("figure", { className: "chart" }, caption, plot));
  return canvas;
}

function drawCharts() {
  const { features, signs, threshold } = episode;
  const curve = (title, values, range) => drawCurves(chart(title, 48), across, [{ values, colour: INK }], range);
  const band = (title, key, colour) => drawBands(chart(title, 18, key), across, 1, (_, i) => colour(i));
  const used = (colours, column) => Object.entries(colours).filter(([name]) => column.includes(name));
  const actionKey = episode.actionNames.map((name, action) => [name, actionColour(action)]);
  byId("charts").replaceChildren();
  signs.forEach((sign, s) => band(`${sign.name} seen`, [], (i) => features[s + 1][i] && signColour(sign)));
  curve("marker distance, m", features[0], [0, 1]);
  curve("heading, degrees left", features.at(-2).map(degrees), [-10, 10]);
  curve("distance since turn, m", features.at(-1), [0, 1]);
  drawBands(chart("action", 30, actionKey), across, 1, (_, i) => actionColour(episode.action[i]));
  if (episode.policy) {
    const odds = episode.probabilities.map((values, action) => ({ values, colour: actionColour(action) }));
    drawCurves(chart("action probabilities", 56), across, odds, [0, 1]);
    drawCurves(chart("variance", 72), across, [{ values: episode.variance, colour: INK }], [0, 1.25 * threshold], threshold);
  }
  if (!byId("memory-panel").hidden) drawWrites();
  if (episode.takeover) band("driver", used(DRIVERS, episode.driver), (i) => DRIVERS[episode.driver[i]]);
  band("gate", used(GATE, episode.gate), (i) => GATE[episode.gate[i]]);
  drawTimeAxis(chart("", 18), span);
}

/** How much each slot changed since the memory before; the first is held against an empty one. */
function drawWrites() {
  const { memories } = episode, [slots] = episode.memoryShape;
  const changes = memories.map((memory, m) => {
    const before = memories[m - 1] ?? { ...memory, scale: 0 }, sums = new Array(slots).fill(0), cells = cellsOf(memory);
    cells.forEach((value, i) => {
      sums[Math.floor((i * slots) / cells.length)] += Math.abs(value * memory.scale - cellsOf(before)[i] * before.scale);
    });
    return sums;
  });
  const [, most] = extent(changes, 0, 1), starts = memories.map((memory) => across[memory.at]);
  const shade = (slot, m) => `rgb(28 36 48 / ${Math.sqrt(changes[m][slot] / most).toFixed(1)})`;
  drawBands(chart("memory writes, by slot", 64), starts, slots, shade);
}

function seek(wanted) {
  place = Math.max(0, Math.min(episode.ticks - 1, wanted));
  byId("scrubber").value = place;
  byId("now").textContent = `tick ${episode.index[place]} of ${episode.index.at(-1)}, ${number(episode.time[place], 1)} s`;
  byId("charts").style.setProperty("--now", `${100 * across[place]}%`);
  showFrame();
  drawPath();
  const memory = latest(episode.memories);
  byId("memory-caption").textContent = memory
    ? `One sample's memory at tick ${episode.index[memory.at]}, ±${memory.scale}; rows are slots`
    : "Memory: the policy has not started";
  if (!byId("memory-panel").hidden) drawMatrix(byId("memory"), episode.memoryShape[0], memory ? cellsOf(memory) : []);
  byId("readout").replaceChildren(...readout(memory).flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
}

function showFrame() {
  const frame = latest(episode.frames);
  byId("camera").hidden = !frame;
  byId("frame-caption").textContent = frame ? `Frame of tick ${episode.index[frame.at]}, as detected` : "No frame yet";
  if (!frame) return;
  byId("frame").src = `data:image/jpeg;base64,${frame.jpeg}`;
  const outline = ({ label: text, box, marker }) => {
    const element = make("div", {}, make("span", {}, text));
    element.classList.toggle("far-right", box[0] > 0.65);
    element.classList.toggle("above", marker && box[1] > 0.1);
    ["left", "top", "width", "height"].forEach((side, i) => (element.style[side] = `${100 * box[i]}%`));
    return element;
  };
  byId("boxes").replaceChildren(...frame.boxes.map(outline));
}

function drawPath() {
  const { pen, at } = floor(byId("path"), [episode.pose]), [x, y, heading] = episode.pose;
  episode.signs.forEach((sign, s) => {
    const whileSeen = (i) => (episode.features[s + 1][i] ? at(x[i], y[i]) : null);
    if (sign.name !== episode.marker) stroke(pen, signColour(sign), 8, x.length, whileSeen);
  });
  stroke(pen, INK, 1.5, x.length, (i) => at(x[i], y[i]));
  stroke(pen, DRIVERS.pad, 3, x.length, (i) => (episode.takeover && episode.driver[i] === "pad" ? at(x[i], y[i]) : null));
  const [u, v] = at(x[place], y[place]), nose = [u - 16 * Math.sin(heading[place]), v - 16 * Math.cos(heading[place])];
  stroke(pen, ALARM, 2, 2, (i) => [[u, v], nose][i]);
  dot(pen, ALARM, [u, v], 6);
}

function readout(memory) {
  const features = episode.features.map((column) => column[place]), action = episode.action[place];
  const seen = episode.signs.filter((_, s) => features[s + 1]).map((sign) => sign.name);
  const velocity = ([speed, turn]) => `${number(speed)} m/s, ${number(turn)} rad/s`;
  const rows = [
    ["signs seen", seen.join(", ") || "none"],
    ["marker distance", seen.includes(episode.marker) ? `${number(features[0])} m` : "–"],
    ["heading", `${number(degrees(episode.pose[2][place]), 0)}°`],
    ["since the turn", `${number(features.at(-1))} m`],
    ["action", `${action === PAUSE ? "pause" : episode.actionNames[action]}, by ${episode.driver[place]}`],
    ["asked for", velocity(episode.asked[place])],
    ["sent", `${velocity(episode.sent[place])}, ${episode.gate[place]}`],
  ];
  if (!episode.policy) return rows;
  const variance = episode.variance[place], votes = memory?.at === place ? memory.votes : null;
  rows.push(["variance", `${number(variance)}, ${variance > episode.threshold ? "over" : "threshold"} ${number(episode.threshold)}`]);
  episode.actionNames.forEach((name, a) => {
    const chosen = votes ? `; ${votes[a]} of ${votes.reduce((sum, count) => sum + count)} samples` : "";
    rows.push([`p(${name})`, number(episode.probabilities[a][place]) + chosen]);
  });
  return rows;
}

function play(on) {
  clearInterval(player);
  player = on && setInterval(() => (place < episode.ticks - 1 ? seek(place + 1) : play(false)), 100);
  byId("play").textContent = on ? "Pause" : "Play";
  if (on && place === episode.ticks - 1) seek(0);
}

showOverview();
if (report.episodes.length) {
  choose(report.episodes.find((each) => ["wrong", "stopped", "flagged"].includes(standing(each))) ?? report.episodes[0]);
  byId("play").onclick = () => play(!player);
  byId("scrubber").oninput = (event) => seek(event.target.valueAsNumber);
  addEventListener("resize", draw);
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || !episode.ticks) return;
    event.preventDefault();
    seek(place + step * (event.shiftKey ? 10 : 1));
  });
}
