// The array as a map. An electrode's shape gives its role, and it lights with pulses and spikes.

import { knows } from "../lib/format.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { mapAxes, rolesOf, trace } from "./array.js";
import { legend, panel } from "./panel.js";

const SPIKE_FADE_MS = 250;
const PULSE_FADE_MS = 150;
const FULL_RATE_HZ = 40;
const SHADES = 8;

/** Find the usual distance between neighbours, whatever the layout. */
function pitchOf(positions) {
  const nearest = positions.map(([x, y]) =>
    positions.reduce(
      (least, [u, v]) => Math.min(least, (x - u) ** 2 + (y - v) ** 2 || least),
      Infinity,
    ),
  );
  const squared = nearest.sort((a, b) => a - b)[nearest.length >> 1];
  return Number.isFinite(squared) ? Math.sqrt(squared) : 1;
}

/** Sum each electrode's recent events, with older ones counting for less. */
function activity({ tape, head, settings }, kind, fadeMs) {
  const levels = new Float32Array(settings.array.channels);
  const now = Math.floor(head);
  const fadeWindows = fadeMs / settings.window_ms;
  for (const frame of tape.between(now - 4 * fadeWindows, now)) {
    const weight = Math.exp((frame.window - now) / fadeWindows);
    for (const channel of frame[kind].channel) levels[channel] += weight;
  }
  return levels;
}

export function electrodesPanel(session) {
  const { array, window_ms: windowMs } = session.settings;
  const [measured, senses] = ["positions", "sensory"].map((fact) => knows(session.doc, fact));
  const roles = rolesOf(senses ? array : { ...array, sensory: [] });
  const pitch = pitchOf(array.positions_um);
  const hzPerLevel = (-Math.expm1(-windowMs / SPIKE_FADE_MS) * 1000) / windowMs;
  const plot = new Plot(`A map of the ${array.channels} electrodes`);
  const { pen, canvas } = plot;
  // The axes and outlines are drawn once, since a thousand outlines would take most of a frame.
  const backdrop = document.createElement("canvas");
  let drawnFor;
  let places = [];
  let radius;

  function drawBackdrop() {
    const { x, y } = mapAxes(plot, array.positions_um, 0.7 * pitch);
    places = array.positions_um.map(([u, v]) => [x(u), y(v)]);
    radius = Math.max(1.5, Math.min(12, 0.38 * (x(pitch) - x(0)), 0.38 * (y(pitch) - y(0))));
    roles.forEach((role, channel) => {
      if (role === "excluded")
        return plot.cross(...places[channel], radius / 2, { stroke: colour.faint });
      pen.beginPath();
      trace(pen, role, places[channel], radius);
      const quiet = role === "other" || radius < 4;
      pen.strokeStyle = role === "sensory" ? colour.pulse : quiet ? colour.rule : colour.faint;
      pen.lineWidth = role === "sensory" ? 1.25 : 1;
      pen.stroke();
    });
    Object.assign(backdrop, { width: canvas.width, height: canvas.height });
    backdrop.getContext("2d").drawImage(canvas, 0, 0);
  }

  function light(levels, full, fill) {
    pen.fillStyle = fill;
    levels.forEach((level, channel) => {
      const shade = Math.min(SHADES, Math.round((SHADES * level) / full + 0.3));
      if (!shade) return;
      pen.globalAlpha = shade / SHADES;
      pen.beginPath();
      trace(pen, roles[channel], places[channel], radius);
      pen.fill();
    });
    pen.globalAlpha = 1;
  }

  function draw() {
    if (!plot.begin()) return;
    const wanted = [canvas.width, canvas.height, colour.edition].join();
    if (drawnFor === wanted) pen.drawImage(backdrop, 0, 0, plot.width, plot.height);
    else drawBackdrop();
    drawnFor = wanted;
    light(activity(session, "spikes", SPIKE_FADE_MS), FULL_RATE_HZ / hzPerLevel, colour.ink);
    light(activity(session, "delivered", PULSE_FADE_MS), 1, colour.pulse);
  }

  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const channel = places.findIndex(([x, y]) => Math.hypot(x - offsetX, y - offsetY) < radius + 2);
    canvas.title = channel < 0 ? "" : `Electrode ${channel}: ${roles[channel]}`;
  };
  const [up, down] = [0, 1].map((first) => {
    const numbers = array.motor.map((_, at) => at).filter((at) => at % 2 === first);
    return numbers.length && `motor ${numbers.slice(0, 3).join(", ")}${numbers[3] ? "…" : ""}`;
  });
  const tools = legend({
    ...(senses && { sensory: "sensory" }),
    ...(up && { up }),
    ...(down && { down }),
  });
  const doubt = measured ? "" : " The true positions are not known.";
  const about = `Amber: a pulse. Grey: spikes, up to ${FULL_RATE_HZ} Hz.${doubt}`;
  const element = panel("electrodes", "Electrodes", { tools, about }, plot.element);
  return { element, draw, everyMs: 30 };
}
