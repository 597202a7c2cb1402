// The cart and its pole. The track has no end, so the view follows the cart.

import { fixed, plain, settingsAt } from "../lib/format.js";
import { Plot } from "../lib/plot.js";
import { colour } from "../lib/theme.js";
import { isPoleScene } from "../session/scenes.js";
import { feedbackAt, feedbackLamps } from "./feedback.js";
import { panel } from "./panel.js";

const POLE_M = 1;
const VIEW_M = 1.6;
const CART_M = [0.36, 0.14];

function drawCart(plot, box, scene, task) {
  const { cart_m: cartM, angle_deg: angleDeg, force_n: forceN } = scene;
  plot.xAxis(box, cartM - VIEW_M / 2, cartM + VIEW_M / 2, "track (m)");
  const metre = box.width / VIEW_M;
  const [width, height] = CART_M.map((length) => length * metre);
  const [x, y] = [box.left + box.width / 2, box.bottom - height];
  const tip = (degrees) => {
    const radians = (degrees * Math.PI) / 180;
    return [x + POLE_M * metre * Math.sin(radians), y - POLE_M * metre * Math.cos(radians)];
  };
  for (const side of [-1, 1])
    plot.line(x, y, ...tip(side * task.fall_deg), { stroke: colour.faint, dash: [3, 4] });
  plot.rect(x - width / 2, y, width, height, colour.faint);
  const fallen = Math.abs(angleDeg) > task.fall_deg;
  plot.line(x, y, ...tip(angleDeg), { stroke: fallen ? colour.miss : colour.ink, width: 5 });
  if (forceN) {
    const [side, middle] = [Math.sign(forceN), y + height / 2];
    const base = x + side * (width / 2 + 4);
    const point = [base + (0.2 * metre * forceN) / task.force_n, middle];
    plot.path([[base, middle - 6], point, [base, middle + 6]], { fill: colour.hit });
  }
  plot.text(`step ${plain(scene.step)}`, box.left, box.top + 6);
  plot.text(`${fixed(angleDeg, 1)}°`, box.right, box.top + 6, { align: "right" });
  if (fallen) plot.text("fallen", box.left, box.top + 22, { fill: colour.miss });
}

export function polePanel(session) {
  const plot = new Plot("The cart and its pole");
  const lamps = feedbackLamps();
  const about = "The arrow is the culture's push. Past a dashed line the pole has fallen.";
  const element = panel("pole", "Cart-pole", { tools: lamps.element, about }, plot.element);
  return {
    element,
    draw() {
      element.hidden = session.drawing !== "pole";
      if (element.hidden || !plot.begin()) return;
      lamps.light(feedbackAt(session));
      const shown = session.tape.last(session.head, "scene");
      if (!isPoleScene(shown?.scene)) return;
      const box = plot.box({ left: 14, right: 14, aspect: VIEW_M / (POLE_M + 2 * CART_M[1]) });
      drawCart(plot, box, shown.scene, settingsAt(session.doc, "task", shown.window));
    },
  };
}
