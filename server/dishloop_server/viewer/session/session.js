import { hasEnded } from "../lib/api.js";
import { Live } from "./live.js";
import { Playback } from "./playback.js";
import { drawingOf } from "./scenes.js";
import { Tape } from "./tape.js";

/** All that the panels draw. Its `source` is the live link and, after the end, the recording. */
export class Session {
  tape = new Tape();
  /** The window on show. It is fractional while it glides from one frame to the next. */
  head = -1;
  /** Changes whenever there is something new to draw, other than by moving `head`. */
  edition = 0;
  /** The failure that keeps the page from the server, if any. */
  problem = null;
  /** What the culture has learned, as last streamed. */
  learned = null;
  /** The session beside this one, if any. */
  peer = null;

  constructor(doc) {
    this.id = doc.id;
    this.doc = doc;
    /** The panel that draws its scenes. */
    this.drawing = drawingOf(doc.settings);
    this.source = hasEnded(doc) ? new Playback(this) : new Live(this);
  }

  get settings() {
    return this.doc.settings;
  }

  get playback() {
    return this.source instanceof Playback ? this.source : null;
  }

  change(fields = {}) {
    Object.assign(this, fields);
    this.edition += 1;
  }

  add(frames) {
    this.tape.add(frames);
    const scene = frames.findLast((frame) => frame.scene)?.scene;
    this.change(scene && { drawing: drawingOf(this.settings, scene) });
  }

  /** Turn from the live link to the recording. */
  end() {
    this.change({ source: new Playback(this), learned: null, problem: null });
  }

  advance(elapsedMs) {
    this.source.advance(elapsedMs);
  }
}
