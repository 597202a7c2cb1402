// Choosing a culture or a task by name, with the fields of its own settings.

import { el, option } from "../lib/dom.js";
import { capital } from "../lib/format.js";

/** `key` is the setting's, and `fields` are the form's. */
export function choicePicker(key, fields, names, first) {
  const select = el(
    "select",
    {},
    names.map((name) => option(name)),
  );
  select.value = first;
  const [about, own] = [el("small"), el("div")];
  const group = el("details", {}, el("summary", {}, `${capital(key)}'s settings`), own);
  return {
    select,
    element: el("div.field", {}, el("label", {}, capital(key), select), about),
    group,
    /** Show the chosen one of `described`, with a preset's `defaults` for its settings. */
    show(described, defaults) {
      const { about: text, settings } = described[select.value];
      about.textContent = text;
      own.replaceChildren(fields.buildAll(`${key}.`, settings, settings.$defs, defaults));
      group.hidden = !Object.keys(settings.properties ?? {}).length;
    },
  };
}
