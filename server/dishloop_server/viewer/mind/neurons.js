// A spiking culture's neurons on the array, as they fire.

import { el, setText } from "../lib/dom.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { mapAxes, rolesOf, trace } from "../panels/array.js";
import { legend, panel } from "../panels/panel.js";
import { latestLearned, listOf, numbersOf } from "./reading.js";

const MOST_NEURONS = 2000;
const MARGIN_UM = 130;

export function neuronsPanel(session) {
  const { array } = session.settings;
  const roles = rolesOf(array);
  const plot = new Plot("A map of the neurons, with those that have just fired");
  const about = el("span");
  const tools = legend({ excitatory: "excitatory", inhibitory: "inhibitory" });
  const element = panel("neurons", "Neurons", { tools, about }, plot.element);

  function drawElectrodes(x, y) {
    const radius = Math.min(9, Math.max(2.5, x(55) - x(0)));
    array.positions_um.forEach(([u, v], channel) => {
      const role = roles[channel];
      if (role === "other" || role === "excluded") return;
      plot.pen.beginPath();
      trace(plot.pen, role, [x(u), y(v)], radius);
      plot.pen.strokeStyle = role === "sensory" ? colour.pulse : colour.faint;
      plot.pen.stroke();
    });
  }

  function draw(mind) {
    const neurons = latestLearned(session)?.neurons;
    const [across, down] = [neurons?.x_um, neurons?.y_um].map((axis) =>
      numbersOf(axis).slice(0, MOST_NEURONS),
    );
    element.hidden = !across.length;
    if (element.hidden) return;
    const [count] = numbersOf([neurons.count]);
    const [shown, all] = [across.length, count].map((n) => n.toLocaleString("en"));
    const sample = count > across.length ? ` It shows ${shown} of the ${all}.` : "";
    setText(about, `A large dot is a neuron that fired in the last 100 ms.${sample}`);
    if (!plot.begin()) return;
    const { x, y } = mapAxes(plot, array.positions_um, MARGIN_UM);
    drawElectrodes(x, y);
    const [fired, inhibitory] = [mind.fired, neurons.inhibitory].map((of) => new Set(listOf(of)));
    across.forEach((u, at) => {
      const [left, top] = [x(u), y(down[at])];
      const fill = inhibitory.has(at) ? colour.miss : colour.ink;
      if (fired.has(at)) plot.circle(left, top, 2.4, { fill });
      else plot.rect(left - 0.75, top - 0.75, 1.5, 1.5, fill, 0.35);
    });
  }
  return { element, draw };
}
