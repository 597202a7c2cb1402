// The form that starts a session. Its fields come from the server, so plug-ins appear.

import { api, pageUrl } from "../lib/api.js";
import { el, option } from "../lib/dom.js";
import { form, showFailure } from "../lib/notice.js";
import { startTwin, twinOptions } from "../session/compare.js";
import { choicePicker } from "./choice.js";
import { Fields } from "./fields.js";

const UP_FRONT = ["preset", "condition", "speed", "seconds", "seed", "label"];

export async function startForm() {
  let options = await api.options();
  const fields = new Fields();
  const usual = (key) => options.settings.properties[key].default;
  const task = choicePicker("task", fields, Object.keys(options.tasks), usual("task"));
  const culture = choicePicker("culture", fields, Object.keys(options.cultures), usual("culture"));
  const [twin, basics, rest] = [el("select"), el("div"), el("div")];
  const body = el(
    "div.stack",
    {},
    task.element,
    culture.element,
    basics,
    el(
      "div.field",
      {},
      el("label", {}, "Beside it", twin),
      el("small", {}, "A second session with the same seed, shown side by side."),
    ),
    el(
      "div",
      {},
      task.group,
      culture.group,
      el("details", {}, el("summary", {}, "All settings"), rest),
    ),
  );
  const chosen = (name) => body.querySelector(`[name=${name}]`).value;

  function showTwins() {
    const before = twin.value;
    twin.replaceChildren(
      option("", "nothing"),
      ...twinOptions(options, chosen("condition"), culture.select.value),
    );
    twin.value = [...twin.options].some(({ value }) => value === before) ? before : "";
  }

  function showAll() {
    const { properties, $defs } = options.settings;
    const focused = document.activeElement.name;
    const defaults = { ...options.defaults, seed: "random" };
    const build = (keys) => {
      const some = Object.fromEntries(keys.map((key) => [key, properties[key]]));
      return fields.buildAll("", { properties: some }, $defs, defaults);
    };
    const others = Object.keys(properties).filter(
      (key) => !["culture", "task", ...UP_FRONT].includes(key),
    );
    basics.replaceChildren(build(UP_FRONT));
    rest.replaceChildren(build(others));
    const { task: preset } = options.defaults;
    task.show(options.tasks, preset.kind === task.select.value ? preset : {});
    culture.show(options.cultures);
    showTwins();
    [...body.querySelectorAll("[name]")].find(({ name }) => name === focused)?.focus();
  }

  /** Show the defaults of the chosen preset, rig and task. A new preset brings its own task. */
  async function follow(changed) {
    const choice = () => ({
      preset: chosen("preset"),
      rig: chosen("rig"),
      ...(changed.name !== "preset" && { task: task.select.value }),
    });
    const asked = choice();
    const fresh = await api.options(asked);
    if (JSON.stringify(asked) !== JSON.stringify(choice())) return;
    options = fresh;
    if (!asked.task) task.select.value = fresh.defaults.task.kind;
    showAll();
  }

  body.onchange = ({ target }) => {
    if (target === culture.select) {
      fields.forget("culture.");
      culture.show(options.cultures);
      showTwins();
    } else if (target.name === "condition") {
      showTwins();
    } else if (target === task.select || ["preset", "rig"].includes(target.name)) {
      if (target === task.select) fields.forget("task.");
      follow(target).catch((error) => showFailure(error.message));
    }
  };
  showAll();

  return form(body, "Start", async () => {
    const settings = fields.read(body);
    const first = await api.start({
      ...settings,
      culture: { ...settings.culture, kind: culture.select.value },
      task: { ...settings.task, kind: task.select.value },
    });
    if (!twin.value) return location.assign(pageUrl(first.id));
    const second = await startTwin(first.settings, twin.value).catch((error) => {
      throw new Error(`The first session started, but not the one beside it. ${error.message}`);
    });
    location.assign(pageUrl(first.id, second.id));
  });
}
