import { api, isTransient } from "../lib/api.js";
import { sleep } from "../lib/dom.js";
import { clamp } from "../lib/format.js";
import { HISTORY } from "./tape.js";

const RETRY_MS = 1000;

/** Plays an ended session from its recording, of which it holds only the part near the playhead. */
export class Playback {
  playing = false;
  speed = 1;
  /** The window asked for. The session's `head` follows as soon as its frames are here. */
  position;
  #session;
  #loaded = { from: 0, to: 0 };
  #loading = false;
  #leader = null;

  constructor(session) {
    this.#session = session;
    this.last = session.doc.windows - 1;
    this.position = this.last;
  }

  seek(window) {
    this.position = clamp(window, 0, this.last);
    this.#session.change();
  }

  toggle() {
    this.playing = !this.playing;
    this.seek(this.playing && this.position >= this.last ? 0 : this.position);
  }

  /** Go to the moment that another session's playback is at, and keep level with it as it plays. */
  follow(other) {
    [this.#leader, other.#leader] = [other, null];
    this.seek(this.#levelWith(other));
    this.speed = other.speed;
    this.playing = other.playing && this.position < this.last;
  }

  #levelWith(other) {
    const ratio = other.#session.settings.window_ms / this.#session.settings.window_ms;
    return (other.position + 1) * ratio - 1;
  }

  advance(elapsedMs) {
    const session = this.#session;
    if (this.last < 0) return;
    const { from, to } = this.#loaded;
    const here = this.position >= from && this.position < to;
    if (here && this.playing) {
      const step = (elapsedMs * this.speed) / session.settings.window_ms;
      const wanted = this.#leader?.playing ? this.#levelWith(this.#leader) : this.position + step;
      this.position = clamp(wanted, this.position, to - 1);
      if (this.position >= this.last) this.toggle();
    }
    if (here) session.head = this.position;
    if (this.#loading) return;
    if (!here) this.#load(() => this.#jump());
    else if (this.playing && to <= this.last && to - this.position < HISTORY) {
      this.#load(() => this.#readAhead());
    }
  }

  async #jump() {
    const session = this.#session;
    const head = Math.floor(this.position);
    const frames = await api.framesBefore(session.id, head + 1, HISTORY);
    session.tape.clear();
    session.add(frames);
    session.head = head;
    this.#loaded = { from: frames.length > head ? 0 : head, to: head + 1 };
  }

  async #readAhead() {
    const session = this.#session;
    const { to } = this.#loaded;
    const { frames } = await api.frames(session.id, to, HISTORY);
    session.add(frames);
    session.tape.trim(session.head);
    this.#loaded = { from: Math.floor(session.head), to: to + frames.length };
  }

  async #load(work) {
    this.#loading = true;
    try {
      await work();
      this.#session.change({ problem: null });
    } catch (problem) {
      this.#session.change({ problem });
      if (!isTransient(problem)) return;
      await sleep(RETRY_MS);
    }
    this.#loading = false;
  }
}
