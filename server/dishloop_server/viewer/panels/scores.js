// The measures of play for the whole session so far: the task's own scores, and the field's.

import { el, rebuilder, setText } from "../lib/dom.js";
import { brief, count, fixed, percent, titleOf } from "../lib/format.js";

const CELLS = 6;

const oneDecimal = (value) => fixed(value, value >= 10 ? 1 : 2);

const METRICS = [
  ["hit_rate", "Hit rate", percent, "The share of hits among hits and misses"],
  ["rally_length", "Hits a rally", oneDecimal, "The mean number of hits before a miss"],
  ["longest_rally", "Longest rally", count, "The most hits in a row"],
  ["aces", "Aces", percent, "The share of rallies with no hit"],
  ["hits", "Hits", count, "How many hits there were"],
  ["misses", "Misses", count, "How many misses there were"],
];

/** List the measures to show. The task's own come first, in the places of those of rallies. */
function measuresOf({ scores }) {
  const own = Object.keys(scores).map((key) => [
    key,
    titleOf(key),
    brief,
    "The task's score, as a mean",
  ]);
  const spare = Math.min(3, own.length);
  return [...own, ...METRICS.filter((_, at) => at < 1 || at > spare)].slice(0, CELLS);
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
      show(Object.keys(scores), () => {
        cells = measuresOf(session.doc).map(cell);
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
