// What a learning curve is judged against, as hit rates.

const STANDARD_COURT = {
  width_px: 600,
  height_px: 600,
  paddle_px: 250,
  ball_radius_px: 5,
  max_slope: 1,
};

/** The median 20-minute session of a paddle parked on the standard court. A test checks it. */
export const PARKED_HIT_RATE = 0.52;

/**
 * Kagan et al. (Neuron, 2022) give hits a rally for minutes 0 to 5 and 5 to 20. Every rally has one
 * miss, so h hits a rally is a hit rate of h / (h + 1).
 */
function published(name, early, late, dash) {
  const rate = (hits) => hits / (hits + 1);
  const steps = [
    { from: 0, to: 300, rate: rate(early) },
    { from: 300, to: 1200, rate: rate(late) },
  ];
  return { name, steps, dash, tone: "pulse" };
}

const level = (name, rate, dash) => ({
  name,
  steps: [{ from: 0, to: Infinity, rate }],
  dash,
  tone: "soft",
});

/** List the references that hold for a court. Chance is the share of the wall that is guarded. */
export function referencesFor(court) {
  if (court.kind === "grid") return [level("chance", 1 / court.columns, [5, 4])];
  const standard = Object.entries(STANDARD_COURT).every(([key, value]) => court[key] === value);
  return [
    level("chance", court.paddle_px / court.height_px, [5, 4]),
    standard && level("parked paddle", PARKED_HIT_RATE, [1, 3]),
    published("human cells", 0.66, 1.12, []),
    published("mouse cells", 0.77, 1.02, [2, 2]),
  ].filter(Boolean);
}

/** List those for a session. They hold only for Pong, on a court that no phase changes. */
export function referencesOf({ drawing, settings }) {
  const steady = drawing === "court" && !settings.phases.some((phase) => phase.court);
  return steady ? referencesFor(settings.court) : [];
}
