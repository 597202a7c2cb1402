// The learning curve, beside chance and the published cultures.

import { el, option, rebuilder, setText } from "../lib/dom.js";
import { brief, nameOf, percent, secondsOf, titleOf } from "../lib/format.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { legend, panel } from "./panel.js";
import { referencesOf } from "./references.js";

/** A bin holds only a few hits and misses, so each point pools earlier bins until it has this many. */
const POOLED_EVENTS = 12;
const Z_95 = 1.96;
const LABEL_PX = 13;
const TIME_UNITS = [
  [3 * 3600, 3600, "h"],
  [300, 60, "min"],
  [0, 1, "s"],
];

const sum = (values) => values.reduce((total, value) => total + value, 0);

const middleOf = (doc, bin) => Math.min((bin + 0.5) * doc.curve.bin_s, secondsOf(doc, doc.windows));

/** Wilson's 95% interval for a share of `hits` in `tries`. */
function interval(hits, tries) {
  const z2 = Z_95 ** 2;
  const centre = (hits + z2 / 2) / (tries + z2);
  const reach = (Z_95 * Math.sqrt((hits * (tries - hits)) / tries + z2 / 4)) / (tries + z2);
  return { low: centre - reach, high: centre + reach };
}

/** Give a point for each bin with a hit or a miss: its own rate, and the pooled one. */
function pointsOf(doc) {
  const { hits, misses } = doc.curve;
  return hits.flatMap((own, bin) => {
    if (own + misses[bin] === 0) return [];
    let first = bin;
    const near = (counts) => sum(counts.slice(first, bin + 1));
    while (first > 0 && near(hits) + near(misses) < POOLED_EVENTS) first -= 1;
    const tries = near(hits) + near(misses);
    return {
      seconds: middleOf(doc, bin),
      own: own / (own + misses[bin]),
      rate: near(hits) / tries,
      ...interval(near(hits), tries),
    };
  });
}

/** Name each reference at its right end, with the names pushed apart where they would collide. */
function drawReferences(plot, box, references, x, y, endS) {
  const labels = references.map(({ name, steps, dash, tone }) => {
    const shown = steps.filter(({ from }) => from < endS);
    const points = shown.flatMap(({ from, to, rate }) =>
      [from, Math.min(to, endS)].map((seconds) => [x(seconds), Math.round(y(rate)) + 0.5]),
    );
    plot.path(points, { stroke: colour[tone], dash });
    const { rate } = shown.at(-1);
    return { text: `${name} ${percent(rate)}`, dash, tone, at: y(rate) };
  });
  labels.sort((a, b) => b.at - a.at);
  let floor = Infinity;
  for (const { text, dash, tone, at } of labels) {
    floor = Math.round(Math.min(at, floor - LABEL_PX));
    plot.line(box.right + 5, floor + 0.5, box.right + 19, floor + 0.5, {
      stroke: colour[tone],
      dash,
    });
    plot.text(text, box.right + 23, floor + 1);
  }
}

/** Mark where each phase begins, and name it if there is room. */
function drawPhases(plot, box, doc, x, labelY) {
  for (const { start, stop, condition, swap_motor: swapped, phase } of doc.spans) {
    const [left, right] = [start, stop].map((window) => Math.round(x(secondsOf(doc, window))));
    const changed = Object.values(doc.settings.phases[phase]).some(
      (value) => value?.constructor === Object,
    );
    const name = `${condition}${swapped ? ", swapped" : ""}${changed ? ", changed" : ""}`;
    plot.rect(left, box.top, 1, box.height, colour.rule);
    if (right - left > 40) plot.text(plot.fit(name, right - left - 8), left + 5, labelY);
  }
}

/** Draw the time axis, the phases and the playhead. Return the function that places a time. */
function drawTime(plot, box, { doc, head }, labelY = box.bottom - 9) {
  const endS = secondsOf(doc, doc.total_windows);
  const [, unitS, unit] = TIME_UNITS.find(([from]) => endS >= from);
  const along = plot.xAxis(box, 0, endS / unitS, `session time (${unit})`);
  const x = (seconds) => along(seconds / unitS);
  drawPhases(plot, box, doc, x, labelY);
  const now = x(secondsOf(doc, head + 1));
  if (now > box.left && now < box.right)
    plot.rect(Math.round(now), box.top, 1, box.height, colour.faint);
  return x;
}

function drawHitRate(plot, session, references) {
  const { doc, peer } = session;
  const endS = secondsOf(doc, doc.total_windows);
  const box = plot.box({ right: references.length ? 122 : 12 });
  const up = plot.yAxis(box, 0, 100, "hit rate (%)", { ticks: [0, 25, 50, 75, 100], grid: true });
  const [x, y] = [drawTime(plot, box, session), (rate) => up(100 * rate)];
  const trace = (points, key) => points.map((point) => [x(point.seconds), y(point[key])]);

  const points = pointsOf(doc);
  const band = [...trace(points, "high"), ...trace(points, "low").reverse()];
  plot.path(band, { fill: colour.hit, alpha: 0.13 });
  drawReferences(plot, box, references, x, y, endS);
  if (peer) {
    const theirs = pointsOf(peer.doc).filter(({ seconds }) => seconds <= endS);
    plot.path(trace(theirs, "rate"), { stroke: colour.ink, width: 1.25 });
  }
  for (const place of trace(points, "own"))
    plot.circle(...place, 1.75, { fill: colour.hit, alpha: 0.55 });
  plot.path(trace(points, "rate"), { stroke: colour.hit, width: 2.25 });
  if (!points.length)
    plot.text("No hit or miss yet", box.left + box.width / 2, y(0.87), { align: "center" });
  plot.canvas.ariaLabel = `The hit rate over the session, lately ${percent(points.at(-1)?.rate)}`;
}

/** Give `[seconds, mean]` for each bin that has a value of one of the task's own scores. */
function meansOf(doc, name) {
  const { sums, counts } = Object.hasOwn(doc.scores, name) ? doc.scores[name] : { counts: [] };
  return counts.flatMap((values, bin) =>
    values ? [[middleOf(doc, bin), sums[bin] / values]] : [],
  );
}

function drawScore(plot, session, name) {
  const { doc, peer } = session;
  const endS = secondsOf(doc, doc.total_windows);
  const ours = meansOf(doc, name);
  const theirs = peer ? meansOf(peer.doc, name).filter(([seconds]) => seconds <= endS) : [];
  const values = [0, ...[...ours, ...theirs].map(([, mean]) => mean)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const box = plot.box({ right: 12 });
  const label = titleOf(name).toLowerCase();
  const y = plot.yAxis(box, low, high + 0.12 * (high - low || 10), label, {
    grid: true,
    format: brief,
  });
  const x = drawTime(plot, box, session, box.top + 6);
  const trace = (points) => points.map(([seconds, mean]) => [x(seconds), y(mean)]);
  plot.path(trace(theirs), { stroke: colour.ink, width: 1.25 });
  plot.path(trace(ours), { stroke: colour.hit, width: 1.75 });
  for (const place of trace(ours)) plot.circle(...place, 2.5, { fill: colour.hit });
  plot.canvas.ariaLabel = `The ${label} over the session, lately ${brief(ours.at(-1)?.[1])}`;
}

export function curvePanel(session) {
  const plot = new Plot("The hit rate over the session");
  const about = el("span");
  const marks = legend({ line: "this session", band: "95% interval" });
  const beside = el("li", { "data-mark": "peer", hidden: true });
  marks.append(beside);
  const measure = el("select", { "aria-label": "Measure", onchange: () => session.change() });
  const offer = rebuilder(measure);

  function draw() {
    const { doc, peer } = session;
    const own = Object.keys(doc.scores);
    offer(own, () => [...own, "hit_rate"].map((name) => option(name, titleOf(name))));
    const isHitRate = measure.value === "hit_rate";
    measure.hidden = !own.length;
    marks.querySelector("[data-mark=band]").hidden = !isHitRate;
    beside.hidden = !peer;
    if (peer) setText(beside, nameOf(peer.doc));
    const references = isHitRate ? referencesOf(session) : [];
    const cells = references.length > 1 ? " Cells: Kagan et al. 2022, on their own Pong." : "";
    const line = isHitRate
      ? `, and the line is the last ${POOLED_EVENTS} or so hits and misses`
      : "";
    setText(about, `Dots are bins of ${brief(doc.curve.bin_s)} s${line}.${cells}`);
    if (!plot.begin()) return;
    if (isHitRate) drawHitRate(plot, session, references);
    else drawScore(plot, session, measure.value);
  }
  const tools = el("div.tools", {}, marks, measure);
  const element = panel("curve", "Learning curve", { tools, about }, plot.element);
  return { element, draw, everyMs: 100 };
}
