// Pong's court, continuous or grid. The paddle guards the left wall.

import { settingsAt } from "../lib/format.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { isPongScene } from "../session/scenes.js";
import { feedbackAt, feedbackLamps } from "./feedback.js";
import { panel } from "./panel.js";

const TRAIL_MS = 2400;
const TRAIL_PIECES = 12;
/** A late game leaves a few windows without a scene, and the trail bridges this many. */
const TRAIL_GAP = 10;
const HOLDS = {
  noise: ["Noise", "Pulses that it can't predict"],
  rest: ["Rest", "Silence until play goes on"],
};
const ABOUT = {
  stimulus: "A hit brings a predictable burst. A miss brings noise.",
  "random-feedback": "A hit or a miss brings a burst or noise, at random.",
  silent: "A hit brings nothing. A miss brings silence.",
  "no-feedback": "Hits and misses bring nothing: the ball bounces on.",
  rest: "The culture gets no pulses at all.",
};

/** Give both kinds of court in the same terms, in their own unit. */
function measure(court) {
  if (court.kind === "grid") {
    return { across: court.rows, down: court.columns, paddle: 1, radius: 0.28, grid: true };
  }
  const { width_px: across, height_px: down, paddle_px: paddle, ball_radius_px: radius } = court;
  return { across, down, paddle, radius };
}

function drawWalls(plot, { across, down, grid }) {
  const box = plot.box({ aspect: Math.min(4, Math.max(0.25, across / down)) });
  if (grid) {
    const cells = (length) => {
      const every = Math.ceil(length / 8);
      return { ticks: Array.from({ length: Math.ceil(length / every) }, (_, at) => at * every) };
    };
    const x = plot.xAxis(box, -0.5, across - 0.5, "row", cells(across));
    const y = plot.yAxis(box, down - 0.5, -0.5, "column", cells(down));
    for (let at = 0.5; at < across - 1; at++)
      plot.rect(Math.round(x(at)), box.top, 1, box.height, colour.rule);
    for (let at = 0.5; at < down - 1; at++)
      plot.rect(box.left, Math.round(y(at)), box.width, 1, colour.rule);
  } else {
    plot.xAxis(box, 0, across, "x (px)");
    plot.yAxis(box, down, 0, "y (px)");
  }
  plot.frame(box);
  return box;
}

/** Draw the ball's recent path, fading with age. It starts at the last serve or hole. */
function drawTrail(plot, frames, place) {
  const start = frames.findLastIndex(
    (frame, at) => !at || frame.window - frames[at - 1].window > TRAIL_GAP,
  );
  const points = frames.slice(start).map((frame) => place(frame.scene.ball));
  const size = Math.ceil(points.length / TRAIL_PIECES);
  for (let at = 0; at < points.length; at += size) {
    const alpha = (0.5 * (at + size)) / (points.length + size);
    plot.path(points.slice(at, at + size + 1), { stroke: colour.ink, width: 1.25, alpha });
  }
}

function drawEvent(plot, event, [x, y], age) {
  const alpha = 1 - age * age;
  const stroke = colour[event];
  if (event === "hit") plot.circle(x, y, 8 + 12 * Math.sqrt(age), { stroke, width: 2, alpha });
  else plot.cross(x + 7, y, 6, { stroke, width: 2.5, alpha });
  plot.pen.globalAlpha = alpha;
  plot.text(event, x + 24, y, { fill: stroke });
  plot.pen.globalAlpha = 1;
}

function drawHold(plot, box, kind, frozen) {
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  const fill = kind === "noise" ? colour.miss : colour.soft;
  plot.rect(box.left, box.top, box.width, box.height, fill, 0.08);
  if (!frozen || box.width < 170) return;
  plot.text(HOLDS[kind][1], x, y + 10, { align: "center" });
  plot.pen.save();
  plot.pen.font = plot.pen.font.replace("11px", "600 15px");
  plot.text(HOLDS[kind][0], x, y - 9, { align: "center", fill });
  plot.pen.restore();
}

export function courtPanel(session) {
  const { court, condition, phases, window_ms: windowMs } = session.settings;
  const trailWindows = court.kind === "grid" ? 4 : TRAIL_MS / windowMs;
  const plot = new Plot("The court, with the ball and the paddle");
  const lamps = feedbackLamps();
  const about = phases.length ? "What a hit and a miss bring changes by phase." : ABOUT[condition];
  const element = panel("court", "Court", { tools: lamps.element, about }, plot.element);

  function draw() {
    const { tape, head } = session;
    element.hidden = session.drawing !== "court";
    if (element.hidden || !plot.begin()) return;
    const sizes = measure(settingsAt(session.doc, "court", head));
    const box = drawWalls(plot, sizes);
    const feedback = feedbackAt(session);
    lamps.light(feedback);
    const frozen = tape.last(head)?.hold;
    if (feedback in HOLDS) drawHold(plot, box, feedback, frozen);
    const shown = tape.last(head, "scene");
    if (!isPongScene(shown?.scene)) return;

    const place = ([x, y]) => [box.left + x * box.width, box.top + y * box.height];
    const recent = tape
      .between(shown.window - trailWindows, shown.window)
      .filter((frame) => isPongScene(frame.scene));
    if (!frozen) drawTrail(plot, recent, place);
    const unit = box.height / sizes.down;
    const [length, thickness] = [sizes.paddle * unit, sizes.grid ? box.width / sizes.across : 5];
    const top = place([0, shown.scene.paddle])[1] - length / 2;
    plot.rect(box.left, top, thickness, length, colour.hit, sizes.grid ? 0.55 : 1);
    plot.circle(...place(shown.scene.ball), Math.max(4, sizes.radius * unit), { fill: colour.ink });
    plot.pen.save();
    plot.pen.beginPath();
    plot.pen.rect(box.left, box.top, box.width, box.height);
    plot.pen.clip();
    for (const { events = [], scene, window } of recent) {
      const age = (shown.window - window) / trailWindows;
      for (const event of events) drawEvent(plot, event, place(scene.ball), age);
    }
    plot.pen.restore();
  }
  return { element, draw };
}
