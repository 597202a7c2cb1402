// Where the session is in time: a progress bar while it runs, and a scrubber once it has ended.

import { button, el, option, rebuilder, setText } from "../lib/dom.js";
import { clock, progressOf, secondsOf } from "../lib/format.js";

const SPEEDS = [0.25, 1, 2, 5, 10, 30];
const PAGE_MS = 10_000;
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

function replayControls(session) {
  const { replay, settings } = session;
  // Two replays side by side keep to the same moment, whichever one is handled.
  const both = (handle) => (event) => {
    handle(event);
    session.peer?.replay?.follow(replay);
  };
  const play = button(
    "Play",
    both(() => replay.toggle()),
    "primary.play",
  );
  const scrubber = el("input", {
    type: "range",
    max: replay.last,
    "aria-label": "Position in the recording",
    oninput: both(() => replay.seek(scrubber.valueAsNumber)),
    onkeydown(event) {
      if (event.key !== " " && !(event.key in KEY_STEPS)) return;
      event.preventDefault();
      const step = KEY_STEPS[event.key] * (event.shiftKey ? PAGE_MS / settings.window_ms : 1);
      both(() => (step ? replay.seek(Math.floor(replay.position + step)) : replay.toggle()))();
    },
  });
  const speed = el(
    "select",
    { "aria-label": "Replay speed", onchange: both(() => (replay.speed = Number(speed.value))) },
    SPEEDS.map((value) => option(value, `${value}×`)),
  );
  return { play, scrubber, speed };
}

export function timelinePart(session) {
  const element = el("div.timeline");
  const show = rebuilder(element);
  const bar = el("progress", { max: session.doc.total_windows, "aria-label": "Progress" });
  const time = el("span.time");
  let controls;
  return {
    element,
    everyMs: 60,
    draw() {
      const { doc, replay } = session;
      if (!replay || replay.last < 0) {
        show("live", () => [bar, time]);
        bar.value = doc.windows;
        setText(time, progressOf(doc));
        return;
      }
      controls ??= replayControls(session);
      const { play, scrubber, speed } = controls;
      show("replay", () => [play, scrubber, time, speed]);
      const [now, end] = [replay.position + 1, doc.windows].map((at) => clock(secondsOf(doc, at)));
      setText(play, replay.playing ? "Pause" : replay.position < replay.last ? "Play" : "Replay");
      const planned = doc.stopped_early ? ` of ${clock(secondsOf(doc, doc.total_windows))}` : "";
      setText(time, `${now} / ${end}${planned}`);
      if (Number(speed.value) !== replay.speed) speed.value = replay.speed;
      scrubber.value = Math.floor(replay.position);
      scrubber.style.setProperty("--played", `${(100 * replay.position) / replay.last || 0}%`);
      scrubber.ariaValueText = `${now} of ${end}`;
    },
  };
}
