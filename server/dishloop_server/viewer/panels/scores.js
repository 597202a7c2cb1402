// The measures of play for the whole session so far: the task's own scores, and the field's.

import { el, rebuilder, setText } from "../lib/dom.js";
import { brief, count, fixed, percent, titleOf } from "../lib/format.js";

const OF_RALLIES = ["rally_length", "longest_rally", "aces"];

const oneDecimal = (value) => fixed(value, value >= 10 ? 1 : 2);

const METRICS = [
  ["hit_rate", "Hit rate", percent, "The share of hits among hits and misses"],
  ["rally_length", "Hits a rally", oneDecimal, "The mean number of hits before a miss"],
  ["longest_rally", "Longest rally", count, "The most hits in a row"],
  ["aces", "Aces", percent, "The share of rallies with no hit"],
  ["hits", "Hits", count, "How many hits there were"],
  ["misses", "Misses", count, "How many misses there were"],
];

/** List the measures to show. A task that has scores of its own has no use for rallies. */
function measuresOf({ scores, metrics }) {
  const meaning = "The mean of one of the task's own scores";
  const own = Object.keys(scores).map((key) => [key, titleOf(key), brief, meaning]);
  if (!own.length) return METRICS;
  return [...own, ...METRICS.filter(([key]) => metrics.all.rallies && !OF_RALLIES.includes(key))];
}

function cell([key, name, format, meaning]) {
  const [value, trend] = [el("dd.value"), el("dd.trend")];
  const title = `${meaning}. Early is the first quarter of the session, and late is the rest.`;
  const element = el("div", { title, "data-measure": key }, el("dt", {}, name), value, trend);
  return { element, key, format, value, trend };
}

export function scoresPart(session) {
  const element = el("dl.scores");
  const show = rebuilder(element);
  let cells;
  return {
    element,
    everyMs: 200,
    draw() {
      const { metrics, scores, windows, total_windows: total } = session.doc;
      const measures = measuresOf(session.doc);
      show(measures, () => {
        cells = measures.map(cell);
        return cells.map((one) => one.element);
      });
      for (const { key, format, value, trend } of cells) {
        const at = (period) =>
          format(Object.hasOwn(scores, key) ? scores[key][period] : metrics[period][key]);
        setText(value, at("all"));
        setText(trend, `early ${at("early")}${4 * windows > total ? ` → late ${at("late")}` : ""}`);
      }
    },
  };
}
