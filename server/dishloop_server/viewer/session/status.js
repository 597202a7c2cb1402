// What a session that isn't simply running needs from its user.

import { sessionUrl } from "../lib/api.js";
import { el, rebuilder } from "../lib/dom.js";
import { capital, clock, plain, secondsOf } from "../lib/format.js";
import { command, notice, paragraph } from "../lib/notice.js";
import { problemNotice } from "../pages/problems.js";

const sentence = (reason) => (reason ? `${capital(reason).replace(/\.$/, "")}. ` : "");

function howToConnect({ id, settings, device }) {
  const url = sessionUrl(id);
  return [
    settings.game === "remote" &&
      paragraph(
        "Connect your game, or play the session's own task:",
        command(`dishloop play ${url}`),
      ),
    settings.culture.kind === "device" &&
      (device
        ? paragraph(`Only the session's own device can join it: ${device.name ?? "unnamed"}.`)
        : paragraph(
            "Start your rig's driver, or the mock:",
            command(`dishloop device mock ${url}`),
          )),
  ];
}

/** Say how much of the session, and of its late period, the scores cover. */
function coverage(doc) {
  const { windows, total_windows: total } = doc;
  const quarter = Math.ceil(total / 4);
  const share = (ran, planned) => [ran, planned].map((n) => clock(secondsOf(doc, n))).join(" of ");
  const late =
    windows > quarter
      ? `The late scores cover ${share(windows - quarter, total - quarter)}.`
      : "Its late period never began.";
  return `It ran for ${share(windows, total)}. ${late} `;
}

function stateNotice(doc, control) {
  const { state, settings, windows } = doc;
  const reason = sentence(doc.reason);
  const next = control ? howToConnect(doc) : [paragraph("This page goes on by itself.")];
  const kept = windows ? "What was recorded is kept, and you can replay it below. " : "";
  const again = control ? "Once the cause is mended, choose Run again." : "";
  if (state === "waiting") {
    const patience = `It gives up after ${plain(settings.wait_s)} s.`;
    return notice("info", "Waiting to start", paragraph(reason, patience), next);
  }
  if (state === "paused") {
    const grace = `No pulses go out. It resumes if the link is back within ${plain(settings.grace_s)} s.`;
    return notice("info", "Paused", paragraph(reason, grace), next);
  }
  if (state === "failed" || state === "interrupted") {
    const title = state === "failed" ? "The session failed" : "The session was interrupted";
    return notice("fault", title, paragraph(reason, windows > 0 && coverage(doc), kept, again));
  }
  if (state === "finished" && !windows) {
    const advice = control && "Choose Run again to start it afresh.";
    return notice(
      "info",
      "Nothing was recorded",
      paragraph("It ended before its first window. ", advice),
    );
  }
  if (doc.stopped_early) return notice("info", "Stopped early", paragraph(coverage(doc)));
}

export function statusPart(session, control) {
  const element = el("div.status");
  const show = rebuilder(element);
  return {
    element,
    everyMs: 200,
    draw() {
      const { doc, problem } = session;
      if (problem) show([problem.message], () => problemNotice(problem));
      else show([doc.state, doc.reason], () => stateNotice(doc, control));
    },
  };
}
