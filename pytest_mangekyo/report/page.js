"use strict";
// Gives a chart's values to a pointer, a finger, the keyboard and a screen reader, all through `choose`.
const { charts, notes } = JSON.parse(document.getElementById("values").textContent);
const chosen = new WeakMap();

const linesOf = (figure) => charts[figure.dataset.chart];
const pointsOf = (figure) => Array.from(figure.querySelectorAll("polyline"), (drawn) => Array.from(drawn.points));
const noteOf = (number) => notes[number].replaceAll("\n", "; ");
const within = (value, length) => Math.max(0, Math.min(value, length - 1));

function made(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function choose(figure, line, at) {
  const [label, values, numbers] = linesOf(figure)[line];
  const reader = figure.querySelector(".reader");
  const rest = `, ${label}; ${noteOf(numbers[at])}`;
  chosen.set(figure, [line, at]);
  figure.querySelector(".readout").replaceChildren(made("b", values[at]), rest);
  reader.setAttribute("aria-valuemax", values.length);
  reader.setAttribute("aria-valuenow", at + 1);
  reader.setAttribute("aria-valuetext", values[at] + rest);
  const point = pointsOf(figure)[line][at];
  const { width, height } = figure.querySelector("[viewBox]").viewBox.baseVal;
  reader.style.setProperty("--x", point.x / width);
  reader.style.setProperty("--y", point.y / height);
}

function nearest(points, distance) {
  const distances = points.map(distance);
  const least = Math.min(...distances);
  return { least, at: distances.indexOf(least) };
}

function pointed(figure, event) {
  const toScreen = figure.querySelector("polyline").getScreenCTM();
  const distance = (point) => {
    const { x, y } = point.matrixTransform(toScreen);
    return Math.hypot(x - event.clientX, y - event.clientY);
  };
  const each = pointsOf(figure).map((points) => nearest(points, distance));
  const line = nearest(each, ({ least }) => least).at;
  choose(figure, line, each[line].at);
}

function pressed(figure, event) {
  const lines = pointsOf(figure);
  const [line, at] = chosen.get(figure) ?? [0, 0];
  const along = { ArrowLeft: -1, ArrowRight: 1, PageUp: 10, PageDown: -10, Home: -Infinity, End: Infinity }[event.key];
  const across = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!(along || across) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (along) return choose(figure, line, within(at + along, lines[line].length));
  const other = (line + across + lines.length) % lines.length;
  choose(figure, other, nearest(lines[other], ({ x }) => Math.abs(x - lines[line][at].x)).at);
}

function focused(figure) {
  if (!chosen.has(figure)) choose(figure, 0, linesOf(figure)[0][1].length - 1);
}

const actions = { pointermove: pointed, pointerdown: pointed, keydown: pressed, focusin: focused };
for (const [kind, act] of Object.entries(actions)) {
  document.addEventListener(kind, (event) => {
    const reader = event.target.closest?.(".reader");
    if (reader) act(reader.closest(".chart"), event);
  });
}

// A table is made only when it is asked for, since all of them would make a long history slow to open.
function tabulate({ target }) {
  if (!target.matches(".values") || target.querySelector("table")) return;
  const row = (tag, cells) => made("tr", ...cells.map((cell) => made(tag, cell)));
  const table = made("table", row("th", ["value", "line", "where"]));
  for (const [label, values, numbers] of linesOf(target.closest(".chart"))) {
    values.forEach((value, at) => table.append(row("td", [value, label, noteOf(numbers[at])])));
  }
  target.append(table);
}
document.addEventListener("toggle", tabulate, true);
