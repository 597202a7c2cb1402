// Numbers and sessions, in words.

export const MISSING = "–";

export const fixed = (value, digits = 2) =>
  Number.isFinite(value) ? (+value.toFixed(digits)).toFixed(digits).replace("-", "−") : MISSING;

export const percent = (share) => (share == null ? MISSING : `${Math.round(share * 100)}%`);

export const count = (value) => value.toLocaleString("en");

/** Write a tick or a setting with no trailing noise, such as 0.3 for 0.1 + 0.2. */
export const plain = (value) => String(+value.toPrecision(6)).replace("-", "−");

/** Write seconds as m:ss, or as h:mm:ss. */
export function clock(seconds) {
  const whole = Math.floor(seconds + 1e-6);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
}

export const secondsOf = (doc, windows) => (windows * doc.settings.window_ms) / 1000;

export const progressOf = (doc, windows = doc.windows) =>
  `${clock(secondsOf(doc, windows))} / ${clock(secondsOf(doc, doc.total_windows))}`;

const SOURCES = {
  tissue: "living tissue",
  simulation: "simulated",
  replay: "replayed file",
  person: "a person",
};

/** Say where a session's spikes come from. */
export function sourceOf({ source, device }) {
  const detail = source === "replay" ? device.file : source !== "person" && device?.name;
  return `${SOURCES[source] ?? "not declared"}${detail ? ` (${detail})` : ""}`;
}

export const cultureOf = ({ settings, source, device }) =>
  device ? `device, ${SOURCES[source]}` : settings.culture.kind;

export const conditionsOf = (doc) => doc.conditions.join(" then ");

export const stateOf = (doc) =>
  doc.state === "finished" && doc.stopped_early ? "stopped early" : doc.state;

export const nameOf = (doc) =>
  doc.settings.label.trim() || `${cultureOf(doc)} · ${conditionsOf(doc)}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
