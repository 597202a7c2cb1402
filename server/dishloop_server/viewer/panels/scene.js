// For a task with no drawing of its own: the numbers in its scenes over time, and the latest as text.

import { el, setText } from "../lib/dom.js";
import { brief, secondsOf } from "../lib/format.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { HISTORY } from "../session/tape.js";
import { feedbackAt, feedbackLamps } from "./feedback.js";
import { panel } from "./panel.js";

const LONGEST = 4000;
const MOST_PLOTTED = 8;
/** With this few values, each also gets a dot. */
const FEW = 40;

/** Go through what is inside a scene's lists and groups, as `[path, value]`. */
function* leaves(value, path = "") {
  if (value === null || typeof value !== "object") return yield [path, value];
  for (const [key, inner] of Object.entries(value))
    yield* leaves(inner, Array.isArray(value) ? `${path}[${key}]` : path ? `${path}.${key}` : key);
}

const isNumber = (value) => ["number", "boolean"].includes(typeof value);
const numbersIn = new WeakMap();

/** Gather `[window, value]` pairs for the first few numbers, newest scene first. */
function seriesOf(frames) {
  const series = new Map();
  for (const frame of frames.toReversed()) {
    if (!frame.scene) continue;
    if (!numbersIn.has(frame)) {
      const numbers = [...leaves(frame.scene)].filter(([, value]) => isNumber(value));
      numbersIn.set(frame, numbers.slice(0, MOST_PLOTTED));
    }
    for (const [path, value] of numbersIn.get(frame)) {
      if (!series.has(path) && series.size < MOST_PLOTTED) series.set(path, []);
      series.get(path)?.push([frame.window, Number(value)]);
    }
  }
  return series;
}

/** Give each series a row and a scale of its own. */
function drawSeries(plot, series, { doc, head }) {
  const box = plot.box({ left: 8, right: 8, top: 0 });
  const along = plot.xAxis(box, -secondsOf(doc, HISTORY), 0, "time before now (s)");
  const x = (window) => along(secondsOf(doc, window - Math.floor(head)));
  const height = box.height / series.size;
  [...series].forEach(([path, pairs], row) => {
    const top = box.top + row * height;
    const values = pairs.map(([, value]) => value);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const share = (value) => (high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
    const y = (value) => top + height - 3 - share(value) * (height - 18);
    // A value holds until the next scene.
    const steps = pairs.flatMap(([window, value], at) => [
      [x(at ? pairs[at - 1][0] : window), y(value)],
      [x(window), y(value)],
    ]);
    plot.rect(box.left, Math.round(top), box.width, 1, colour.rule);
    plot.path(steps, { stroke: colour.hit, width: 1.25 });
    for (const [window, value] of pairs.length <= FEW ? pairs : [])
      plot.circle(x(window), y(value), 2, { fill: colour.hit });
    plot.text(plot.fit(`${path}: ${brief(values[0])}`, 0.6 * box.width), box.left, top + 8, {
      fill: colour.ink,
    });
    plot.text(`${brief(low)} to ${brief(high)}`, box.right, top + 8, { align: "right" });
  });
  const latest = [...series].map(([path, [[, value]]]) => `${path} ${brief(value)}`);
  plot.canvas.ariaLabel = `The scene's numbers over time, lately ${latest.join(", ")}`;
}

function asText(scene) {
  const lines = [...leaves(scene)].map(([path, value]) => `${path}: ${JSON.stringify(value)}`);
  const text = lines.join("\n");
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text;
}

export function scenePanel(session) {
  const [plot, text] = [new Plot("The scene's numbers over time"), el("pre", { tabIndex: 0 })];
  const lamps = feedbackLamps();
  const about = "What the task says of itself. It is recorded, and never reaches the culture.";
  const element = panel("scene", "Scene", { tools: lamps.element, about }, plot.element, text);
  return {
    element,
    everyMs: 100,
    draw() {
      const { tape, head } = session;
      element.hidden = session.drawing !== "scene";
      if (element.hidden) return;
      lamps.light(feedbackAt(session));
      const series = seriesOf(tape.between(head - HISTORY, head));
      const scene = tape.last(head, "scene")?.scene;
      setText(text, scene ? asText(scene) : "The task has sent no scene lately.");
      text.hidden = !text.textContent;
      plot.element.hidden = !series.size;
      if (series.size && plot.begin()) drawSeries(plot, series, session);
    },
  };
}
