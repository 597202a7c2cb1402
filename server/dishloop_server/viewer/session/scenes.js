// Which drawing a session's scenes get. A game may put any JSON in them.

const isShare = (value) => typeof value === "number" && value >= 0 && value <= 1;

export const isPongScene = (scene) =>
  scene?.ball?.length === 2 && [scene.ball[0], scene.ball[1], scene.paddle].every(isShare);

export const isPoleScene = (scene) =>
  ["cart_m", "angle_deg", "force_n", "step"].every((key) => Number.isFinite(scene?.[key]));

const DRAWINGS = { pong: ["court", isPongScene], cartpole: ["pole", isPoleScene] };

/** Name the panel that draws a session: by its task, unless a remote game's `scene` says otherwise. */
export function drawingOf({ task, game }, scene) {
  const kind = task?.kind ?? "pong";
  if (!Object.hasOwn(DRAWINGS, kind)) return "scene";
  const [name, fits] = DRAWINGS[kind];
  return game === "hosted" || fits(scene) ? name : "scene";
}
