"use strict";
// Drawing on canvases. Nothing here knows the page.

const INK = "#1c2430", FAINT = "#5a6675", GRID = "#dde2e8", PAPER = "#f7f8fa", ALARM = "#c62828";

/** A cleared canvas's context, in CSS pixels. */
function surface(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, density = devicePixelRatio;
  canvas.width = width * density;
  canvas.height = height * density;
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  pen.fillStyle = PAPER;
  pen.fillRect(0, 0, width, height);
  pen.font = "11px system-ui, sans-serif";
  pen.lineJoin = "round";
  return { pen, width, height };
}

function extent(columns, low, high) {
  for (const column of columns) {
    for (const value of column) {
      if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  return [low, high];
}

/** A step of 1, 2 or 5 times a power of ten that cuts the span into at most `most` parts. */
function roundStep(span, most) {
  const power = 10 ** Math.floor(Math.log10(span / most));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= most);
}

/** A line through `count` points, broken where `point` gives null. */
function stroke(pen, colour, lineWidth, count, point) {
  pen.beginPath();
  let down = false;
  for (let i = 0; i < count; i++) {
    const here = point(i);
    if (here) pen[down ? "lineTo" : "moveTo"](...here);
    down = Boolean(here);
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth });
  pen.stroke();
}

function rule(pen, colour, from, to) {
  stroke(pen, colour, 1, 2, (i) => [from, to][i]);
}

function dot(pen, colour, [x, y], radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function label(pen, text, x, y, colour = FAINT, align = "left") {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

/** A grid seen from above that holds all the poses, with ahead pointing up. Returns the pen and the projection. */
function floor(canvas, poses) {
  const { pen, width, height } = surface(canvas);
  const [back, front] = extent(poses.map(([x]) => x), -0.2, 0.5);
  const [right, left] = extent(poses.map(([, y]) => y), -0.3, 0.3);
  const scale = Math.min((height - 36) / (front - back), (width - 36) / (left - right));
  const at = (x, y) => [width / 2 - (y - (left + right) / 2) * scale, height / 2 - (x - (front + back) / 2) * scale];
  const step = roundStep(Math.max(width, height) / scale, 14), cell = step * scale, [u, v] = at(0, 0);
  for (let x = u % cell; x < width; x += cell) rule(pen, GRID, [x, 0], [x, height]);
  for (let y = v % cell; y < height; y += cell) rule(pen, GRID, [0, y], [width, y]);
  label(pen, `grid ${+step.toFixed(2)} m`, 4, height - 5);
  label(pen, "start", u + 6, v + 12);
  return { pen, at };
}

/** Curves over time. `across` gives each tick's place from 0 to 1. */
function drawCurves(canvas, across, curves, range, threshold = null) {
  const { pen, width, height } = surface(canvas);
  const [low, high] = extent(curves.map((curve) => curve.values), ...range);
  const up = (value) => height - 4 - ((value - low) / (high - low)) * (height - 8);
  rule(pen, GRID, [0, up(0)], [width, up(0)]);
  if (threshold !== null) {
    pen.setLineDash([5, 4]);
    rule(pen, ALARM, [0, up(threshold)], [width, up(threshold)]);
    pen.setLineDash([]);
    label(pen, `threshold ${threshold.toFixed(2)}`, width / 2, up(threshold) + 12, ALARM, "center");
  }
  for (const { values, colour } of curves) {
    const point = (i) => (values[i] === null ? null : [across[i] * width, up(values[i])]);
    stroke(pen, colour, 1.5, values.length, point);
    if (threshold !== null) values.forEach((value, i) => value > threshold && dot(pen, ALARM, point(i), 2.5));
  }
  label(pen, +high.toPrecision(2), 3, 12);
  label(pen, +low.toPrecision(2), 3, height - 6);
}

/** Rows of colour over time. `colour(row, i)` may give nothing. */
function drawBands(canvas, across, rows, colour) {
  const { pen, width, height } = surface(canvas), tall = height / rows;
  for (let row = 0; row < rows; row++) {
    for (let start = 0, end = 1; start < across.length; start = end++) {
      const fill = colour(row, start);
      while (end < across.length && colour(row, end) === fill) end++;
      if (!fill) continue;
      pen.fillStyle = fill;
      const left = across[start] * width;
      pen.fillRect(left, row * tall, Math.max(1, (across[end] ?? 1) * width - left), tall);
    }
  }
}

function drawTimeAxis(canvas, span) {
  const { pen, width } = surface(canvas), step = roundStep(span, width / 70);
  for (let time = 0; time < span; time += step) {
    const x = (time / span) * width;
    rule(pen, FAINT, [x, 0], [x, 5]);
    label(pen, `${+time.toFixed(2)} s`, x + 2, 14);
  }
}

/** Values from -1 (blue) to 1 (orange), row by row. */
function drawMatrix(canvas, rows, values) {
  const { pen, width, height } = surface(canvas), columns = values.length / rows;
  const wide = width / columns, tall = height / rows;
  values.forEach((value, i) => {
    pen.fillStyle = `rgb(${value > 0 ? "217 95 2" : "33 102 172"} / ${Math.abs(value)})`;
    pen.fillRect((i % columns) * wide, Math.floor(i / columns) * tall, wide - (wide > 6), tall - (tall > 6));
  });
}

