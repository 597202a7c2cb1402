// The browser as a device: it takes pulses from the device link, and answers with spikes.

import { api, ApiError, hasEnded, isTransient, openLink } from "../lib/api.js";
import { sleep } from "../lib/dom.js";

const RETRY_MS = 1000;

/** In lockstep the game waits for each answer, so a hidden tab pauses it and loses nothing. */
function whenVisible(work) {
  if (document.hidden) document.addEventListener("visibilitychange", work, { once: true });
  else work();
}

/**
 * Stand in for the culture of a lockstep session, and resolve to its document once it has ended.
 * `feel(pulses)` returns the channels that spike, and `onLink(up)` follows the connection.
 */
export async function actAsTissue(id, feel, onLink) {
  let resumeKey;
  // It keeps any other browser from taking over this round.
  const serial = Math.random().toString(36).slice(2);
  for (;;) {
    const socket = openLink(
      id,
      resumeKey ? `device?resume=${encodeURIComponent(resumeKey)}` : "device",
    );
    const send = (message) =>
      socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
    let [ended, refusal] = [false, null];
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "hello") {
        resumeKey = message.resume_key;
        // It is not `simulated`, so that the game keeps to real time. Lights bear any pulse.
        const { unit, max_amplitude } = message.array;
        const name = "A person at the viewer";
        send({ type: "device", name, source: "person", serial, unit, max_amplitude });
        onLink(true);
      } else if (message.type === "stimulate") {
        whenVisible(() => {
          const channel = feel(message);
          const spikes = { channel, at_ms: channel.map(() => 0) };
          send({ type: "recording", window: message.window, spikes });
        });
      } else if (message.type === "end") {
        ended = true;
      } else if (message.code === "device_mismatch") {
        refusal = message.message;
      }
    };
    await new Promise((resolve) => (socket.onclose = resolve));
    if (refusal) throw new ApiError(409, refusal);
    if (!ended) onLink(false);
    try {
      const doc = await api.get(id);
      if (hasEnded(doc)) return doc;
    } catch (error) {
      if (!isTransient(error)) throw error;
    }
    await sleep(RETRY_MS);
  }
}
