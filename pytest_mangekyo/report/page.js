"use strict";
const hovers = JSON.parse(document.getElementById("hovers").textContent);
const tip = document.getElementById("tip");
const spot = document.getElementById("spot");

function show(text, x, y) {
  tip.textContent = text;
  tip.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const above = y - tip.offsetHeight - 12;
  tip.style.left = `${Math.max(4, Math.min(x + 12, room))}px`;
  tip.style.top = `${above > 0 ? above : y + 16}px`;
}

function hide() {
  tip.hidden = spot.hidden = true;
}

function showNearest(plot, event) {
  const box = plot.getBoundingClientRect();
  let best = { distance: Infinity };
  plot.querySelectorAll("polyline").forEach((drawn, line) => {
    Array.from(drawn.points).forEach((point, at) => {
      const x = box.left + (point.x * box.width) / 1000;
      const y = box.top + (point.y * box.height) / 1000;
      const distance = Math.hypot(x - event.clientX, y - event.clientY);
      if (distance < best.distance) best = { distance, x, y, line, at };
    });
  });
  const [label, values, notes] = hovers.charts[plot.dataset.chart][best.line];
  show(`${values[best.at]}\n${label}\n${hovers.notes[notes[best.at]]}`, best.x, best.y);
  spot.hidden = false;
  spot.style.left = `${best.x}px`;
  spot.style.top = `${best.y}px`;
}

function follow(event) {
  hide();
  const plot = event.target.closest?.(".plot");
  const tipped = event.target.closest?.("[data-tip]");
  if (plot && event.clientX !== undefined) {
    showNearest(plot, event);
  } else if (tipped) {
    const box = tipped.getBoundingClientRect();
    show(tipped.dataset.tip, event.clientX ?? box.left, box.top);
  }
}

for (const kind of ["pointermove", "pointerdown", "focusin"]) document.addEventListener(kind, follow);
document.addEventListener("scroll", hide, true);
