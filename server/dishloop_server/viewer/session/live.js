import { api, ApiError, hasEnded, isTransient, openLink } from "../lib/api.js";
import { sleep } from "../lib/dom.js";
import { HISTORY } from "./tape.js";

const RETRY_MS = 1000;
/** The server speaks at least every two seconds, so a link this quiet is dead. */
const SILENCE_MS = 10_000;
/** Frames come in batches. The playhead trails them by this long, so that it moves evenly. */
const TRAIL_MS = 120;
/** The recording lags the stream by about half a second. */
const RECORDED_AFTER_MS = 1000;

/** Follows a session's watch link until the session ends, and reconnects whenever it drops. */
export class Live {
  #session;
  #windowsPerMs = 0;

  constructor(session) {
    this.#session = session;
    this.#follow();
  }

  advance(elapsedMs) {
    const session = this.#session;
    session.head = Math.min(session.tape.newest, session.head + this.#windowsPerMs * elapsedMs);
  }

  async #follow() {
    const session = this.#session;
    while (!hasEnded(session.doc)) {
      const refusal = await this.#listen();
      try {
        // A socket does not say why it failed. This call does, and a restart may have ended it all.
        session.change({ doc: await api.get(session.id) });
        if (hasEnded(session.doc)) break;
        session.change({ problem: new ApiError(0, refusal ?? "The live link dropped.") });
      } catch (problem) {
        session.change({ problem });
        if (!isTransient(problem)) return;
      }
      await sleep(RETRY_MS);
    }
    session.end();
  }

  /** Take updates until the link closes or falls silent. Resolve to the server's refusal, if any. */
  #listen() {
    return new Promise((resolve) => {
      const socket = openLink(this.#session.id, "watch");
      let first = true;
      let refusal;
      let watchdog;
      const finish = () => {
        clearTimeout(watchdog);
        socket.onmessage = socket.onclose = null;
        socket.close();
        resolve(refusal);
      };
      const keepAlive = () => {
        clearTimeout(watchdog);
        watchdog = setTimeout(finish, SILENCE_MS);
      };
      keepAlive();
      socket.onclose = finish;
      socket.onmessage = ({ data }) => {
        keepAlive();
        const message = JSON.parse(data);
        if (message.type === "error") refusal = message.message;
        if (message.type !== "update") return;
        this.#take(message, first);
        first = false;
      };
    });
  }

  #take({ frames, document: doc, learned }, first) {
    const session = this.#session;
    const { tape } = session;
    const afterHole = frames.length > 0 && frames[0].window > tape.newest + 1;
    session.add(frames);
    session.change({ doc: doc ?? session.doc, learned: learned ?? session.learned, problem: null });
    // A hidden tab draws nothing, so its playhead must not hold old frames on the tape.
    if (first || afterHole || tape.newest - session.head > HISTORY) session.head = tape.newest;
    this.#windowsPerMs = (tape.newest - session.head) / TRAIL_MS;
    tape.trim(session.head);
    if (first && afterHole) this.#fillInBefore(frames[0].window);
  }

  /** Fetch what a late joiner has missed. The page works without it, so a failure is let pass. */
  async #fillInBefore(window) {
    const session = this.#session;
    for (let tries = 0; tries < 2; tries++) {
      const frames = await api.framesBefore(session.id, window, HISTORY).catch(() => []);
      if (session.playback) return;
      session.add(frames);
      if (frames.at(-1)?.window === window - 1) return;
      await sleep(RECORDED_AFTER_MS);
    }
  }
}
