// What a user with control can do to a session.

import { api, pageUrl, startable } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, nameOf } from "../lib/format.js";
import { action, dialog, paragraph } from "../lib/notice.js";

/** Stop a session. One on a device asks first, because living tissue can't be run again. */
export async function stop(doc, done = () => {}) {
  const now = () => api.stop(doc.id).then(done);
  if (doc.settings.culture.kind !== "device") return now();
  const warning = paragraph(`“${nameOf(doc)}” runs on a device. It can't be resumed once stopped.`);
  dialog("Stop this session?", warning, "Stop the session", now, "danger");
}

export async function erase(doc, done) {
  const followers = await api.startedFrom(doc.id);
  const warning = paragraph(
    `The recording of “${nameOf(doc)}” will be gone for good, and so will any culture that it saved. `,
    followers > 0 &&
      `Sessions that started from that culture: ${count(followers)}. Each keeps a copy, and can still be run again.`,
  );
  const now = () => api.erase(doc.id).then(done);
  dialog("Erase this session?", warning, "Erase for good", now, "danger");
}

export function relabel(session) {
  const input = el("input", { value: session.settings.label, autofocus: true });
  dialog("Label this session", el("label.field", {}, "Label", input), "Save", async () =>
    session.change({ doc: await api.update(session.id, { label: input.value }) }),
  );
  input.select();
}

export async function watchOnlyLink(id) {
  const { token } = await api.share(id);
  // The page's own address is right even behind a proxy, which the server can't see past.
  return new URL(`${pageUrl(id)}#${new URLSearchParams({ token })}`, location.href).href;
}

export async function share({ id }) {
  const link = await watchOnlyLink(id);
  const input = el("input", { value: link, readOnly: true, autofocus: true });
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const copy = action("Copy", async () => {
    await navigator.clipboard.writeText(link);
    copy.textContent = "Copied";
  });
  dialog("Share this session", [
    paragraph("Whoever has this link can watch and replay this one session, and nothing more."),
    el(
      "div.joined",
      {},
      el("label.field", {}, "Watch-only link", input),
      navigator.clipboard && copy,
    ),
    local &&
      paragraph(
        "This address works only on this computer, where a server with no token gives everyone control. To share with others, start it with ",
        el("code", {}, "--host"),
        " and open the viewer by this computer's name.",
      ),
  ]);
  input.select();
}

export async function runAgain({ id }) {
  const { settings } = await api.get(id);
  location.assign(pageUrl((await api.start(startable(settings))).id));
}

/** Fetch a file before saving it, so that a refusal is shown and not saved. */
export async function download({ id }, kind, suffix) {
  const href = URL.createObjectURL(await api.file(id, kind));
  el("a", { href, download: `dishloop-${id}${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
