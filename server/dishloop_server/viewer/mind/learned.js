// What the culture has learned, as a heat map.

import { el, setText } from "../lib/dom.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { legend, panel } from "../panels/panel.js";
import { latestLearned, listOf, numbersOf, spaced, textOf } from "./reading.js";

const LABEL_PX = 42;

/** Make an image with one pixel a value, in the accent colour and as opaque as the value is high. */
function imageOf(rows, columns) {
  const image = Object.assign(document.createElement("canvas"), {
    width: columns,
    height: rows.length,
  });
  const pen = image.getContext("2d");
  const pixels = pen.createImageData(columns, rows.length);
  rows.forEach((row, at) =>
    row.slice(0, columns).forEach((value, column) => {
      pixels.data[4 * (at * columns + column) + 3] = 255 * value;
    }),
  );
  pen.putImageData(pixels, 0, 0);
  Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: colour.hit });
  pen.fillRect(0, 0, columns, rows.length);
  return image;
}

function drawMap(plot, learned, rows) {
  const columns = rows[0].length;
  const [rowLabels, columnLabels, blocks] = [
    learned.row_labels,
    learned.column_labels,
    learned.blocks,
  ].map(listOf);
  const upright = columnLabels.length > 0;
  const box = plot.box({
    left: rowLabels.length ? 62 : 44,
    top: blocks.length ? 16 : 8,
    bottom: upright ? 60 : 34,
  });
  plot.pen.imageSmoothingEnabled = columns > box.width;
  plot.pen.drawImage(imageOf(rows, columns), box.left, box.top, box.width, box.height);
  plot.frame(box);

  const name = (labels, at) => plot.fit(textOf(labels[at], String(at)), LABEL_PX);
  const [tall, wide] = [box.height / rows.length, box.width / columns];
  for (const row of spaced(rows.length, tall, 10)) {
    plot.text(name(rowLabels, row), box.left - 5, box.top + (row + 0.5) * tall, { align: "right" });
  }
  const groups = blocks.length ? blocks : [""];
  groups.forEach((block, at) => {
    const width = box.width / groups.length;
    const left = box.left + at * width;
    if (at) plot.rect(Math.round(left), box.top, 1, box.height, colour.faint);
    plot.text(plot.fit(textOf(block), width), left + width / 2, box.top - 8, {
      align: "center",
      fill: colour.ink,
    });
    for (const column of spaced(columns / groups.length, wide, upright ? 10 : 34)) {
      const [label, x] = [name(columnLabels, column), left + (column + 0.5) * wide];
      if (upright) plot.text(label, x, box.bottom + 5, { align: "right", upright });
      else plot.text(label, x, box.bottom + 11, { align: "center" });
    }
  });
  const [across, down] = [box.left + box.width / 2, box.top + box.height / 2];
  const blank = rows.every((row) => row.every((value) => !value));
  if (blank) plot.text("Nothing yet", across, down, { align: "center" });
  plot.text(plot.fit(textOf(learned.columns), box.width), across, plot.height - 8, {
    align: "center",
  });
  plot.text(plot.fit(textOf(learned.rows), box.height), 6, down, {
    align: "center",
    upright: true,
  });
}

export function learnedPanel(session) {
  const plot = new Plot("A heat map of what the culture has learned");
  const about = el("span");
  const tools = legend({ ramp: "0 to 1" });
  const element = panel("learned", "Learned", { tools, about }, plot.element);
  let drawn = [];

  function draw() {
    const learned = latestLearned(session);
    const wanted = [learned, plot.width, plot.height, colour.edition, devicePixelRatio];
    if (wanted.every((part, at) => part === drawn[at])) return;
    drawn = wanted;
    const rows = listOf(learned?.values).map(numbersOf);
    element.hidden = !rows[0]?.length;
    if (element.hidden) return;
    setText(element.querySelector("h2"), textOf(learned.title, "Learned"));
    setText(about, textOf(learned.about, "What it has learned so far."));
    if (plot.begin()) drawMap(plot, learned, rows);
  }
  return { element, draw };
}
