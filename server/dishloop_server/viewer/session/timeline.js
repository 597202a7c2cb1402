// Where the session is in time: a progress bar while it runs, and a scrubber once it has ended.

import { button, el, option, rebuilder, setText } from "../lib/dom.js";
import { clock, progressOf, secondsOf } from "../lib/format.js";

const SPEEDS = [0.25, 1, 2, 5, 10, 30];
const PAGE_MS = 10_000;
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };

function playbackControls(session) {
  const { playback, settings } = session;
  // Two playbacks side by side keep to the same moment, whichever one is handled.
  const both = (handle) => (event) => {
    handle(event);
    session.peer?.playback?.follow(playback);
  };
  const play = button(
    "Play",
    both(() => playback.toggle()),
    "primary.play",
  );
  const scrubber = el("input", {
    type: "range",
    max: playback.last,
    "aria-label": "Position in the recording",
    oninput: both(() => playback.seek(scrubber.valueAsNumber)),
    onkeydown(event) {
      if (event.key !== " " && !(event.key in KEY_STEPS)) return;
      event.preventDefault();
      const step = KEY_STEPS[event.key] * (event.shiftKey ? PAGE_MS / settings.window_ms : 1);
      both(() =>
        step ? playback.seek(Math.floor(playback.position + step)) : playback.toggle(),
      )();
    },
  });
  const speed = el(
    "select",
    { "aria-label": "Replay speed", onchange: both(() => (playback.speed = Number(speed.value))) },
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
      const { doc, playback } = session;
      if (!playback || playback.last < 0) {
        show("live", () => [bar, time]);
        bar.value = doc.windows;
        setText(time, progressOf(doc));
        return;
      }
      controls ??= playbackControls(session);
      const { play, scrubber, speed } = controls;
      show("playback", () => [play, scrubber, time, speed]);
      const [now, end] = [playback.position + 1, doc.windows].map((at) =>
        clock(secondsOf(doc, at)),
      );
      setText(
        play,
        playback.playing ? "Pause" : playback.position < playback.last ? "Play" : "Replay",
      );
      const planned = doc.stopped_early ? ` of ${clock(secondsOf(doc, doc.total_windows))}` : "";
      setText(time, `${now} / ${end}${planned}`);
      if (Number(speed.value) !== playback.speed) speed.value = playback.speed;
      scrubber.value = Math.floor(playback.position);
      scrubber.style.setProperty("--played", `${(100 * playback.position) / playback.last || 0}%`);
      scrubber.ariaValueText = `${now} of ${end}`;
    },
  };
}
