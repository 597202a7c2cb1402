// A mind comes from a culture, which may be anyone's plug-in, so no shape is taken on trust.

export const listOf = (value) => (Array.isArray(value) ? value : []);

export const numbersOf = (value) => listOf(value).map((one) => (Number.isFinite(one) ? one : NaN));

export const textOf = (value, fallback = "") =>
  ["string", "number"].includes(typeof value) ? String(value) : fallback;

export const latestLearned = (session) =>
  session.learned ?? session.tape.last(session.head, "learned")?.learned;

/** Pick the items to label along an axis, so that each label has `neededPx` of its own. */
export function spaced(length, eachPx, neededPx) {
  const every = Math.ceil(neededPx / eachPx);
  return Array.from({ length: Math.floor(length / every) }, (_, at) => at * every);
}
