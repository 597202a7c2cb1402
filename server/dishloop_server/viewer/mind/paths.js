// How strongly each sensory electrode drives each motor region of a spiking culture.

import { el, setText } from "../lib/dom.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { legend, panel } from "../panels/panel.js";
import { latestLearned, listOf, numbersOf, spaced, textOf } from "./reading.js";

const COLOURS = ["hit", "miss", "pulse", "ink"];
const MOST_SENSORY = 64;
const LEAST_RANGE = 0.5;

/** Give the rows' places in the task's order of electrodes, which the culture does not know. */
function inTaskOrder(channels, sensory) {
  const rank = (place) => sensory.indexOf(channels[place]);
  return [...channels.keys()].sort((a, b) => rank(a) - rank(b));
}

export function pathsPanel(session) {
  const { sensory, motor } = session.settings.array;
  const regions = motor.slice(0, COLOURS.length).map((_, region) => region);
  const plot = new Plot("The strength of the path from each sensory electrode to each region");
  const tools = legend(Object.fromEntries(regions.map((at) => [`path-${at}`, `motor ${at}`])));
  const about = el("span");
  const element = panel("paths", "Paths", { tools, about }, plot.element);
  const more = motor.length > regions.length ? ` It shows ${regions.length} of the regions.` : "";
  setText(
    about,
    "The summed weights from the neurons that a pulse recruits to a neuron that the region " +
      `hears. Dashed: at the start.${more}`,
  );

  function draw() {
    const paths = latestLearned(session)?.paths;
    const channels = listOf(paths?.sensory).slice(0, MOST_SENSORY);
    element.hidden = !(channels.length && regions.length);
    if (element.hidden || !plot.begin()) return;
    const order = inTaskOrder(channels, sensory);
    const [first, now] = [paths.first, paths.now].map((rows) =>
      order.map((place) => numbersOf(listOf(rows)[place]).slice(0, regions.length)),
    );
    const values = [...first, ...now].flat().filter(Number.isFinite);
    const [low, high] = [Math.min(-LEAST_RANGE, ...values), Math.max(LEAST_RANGE, ...values)];
    const box = plot.box({});
    const room = (high - low) / 20;
    const y = plot.yAxis(box, low - room, high + room, "strength", { grid: true });
    const x = plot.xAxis(box, -0.5, order.length - 0.5, "sensory electrode", {
      ticks: spaced(order.length, box.width / order.length, 28),
      format: (at) => textOf(channels[order[at]]),
    });
    for (const region of regions) {
      const stroke = colour[COLOURS[region]];
      const points = (rows) => rows.map((row, at) => [x(at), y(row[region])]);
      plot.path(points(first), { stroke, dash: [3, 3], alpha: 0.6 });
      plot.path(points(now), { stroke, width: 2 });
      for (const point of points(now)) plot.circle(...point, 3, { fill: stroke });
    }
  }
  return { element, draw };
}
