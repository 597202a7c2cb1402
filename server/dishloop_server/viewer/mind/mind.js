// The culture's mind, where it has one.

import { el, setText } from "../lib/dom.js";
import { beliefsPanel } from "./beliefs.js";
import { choicePanel } from "./choice.js";
import { elboPanel } from "./elbo.js";
import { learnedPanel } from "./learned.js";
import { neuronsPanel } from "./neurons.js";
import { pathsPanel } from "./paths.js";

export function mindPart(session) {
  const makers = [beliefsPanel, choicePanel, learnedPanel, elboPanel, neuronsPanel, pathsPanel];
  const panels = makers.map((make) => make(session));
  const grid = el(
    "div.panels",
    {},
    panels.map((part) => part.element),
  );
  const lead = el("p");
  const element = el(
    "section.mind",
    {},
    el("header", {}, el("h2", {}, "The culture's mind"), lead),
    grid,
  );
  const absent =
    session.settings.culture.kind === "device"
      ? "A device shows only its spikes."
      : "This culture has shown none so far. The intentional, sentient and spiking ones do.";
  return {
    element,
    everyMs: 120,
    draw() {
      const mind = session.tape.last(session.head, "mind")?.mind;
      for (const part of panels) part.draw(mind ?? {});
      grid.hidden = panels.every((part) => part.element.hidden);
      setText(lead, grid.hidden ? absent : "It never sees the game or the score: only pulses.");
    },
  };
}
