// Form fields from JSON Schema. Only what the user has changed is sent, so presets fill in the rest,
// and only the server judges a value, so its messages are the ones that the user reads.

import { el, option } from "../lib/dom.js";
import { titleOf } from "../lib/format.js";

/** Follow references, drop "or null", and pick the member of a union that `current` belongs to. */
function resolve(schema, definitions, current) {
  const { $ref, anyOf, discriminator, ...rest } = schema;
  const target = $ref ?? discriminator?.mapping[current?.[discriminator.propertyName]];
  const members = anyOf?.filter((member) => member.type !== "null");
  const inner = target ? definitions[target.split("/").pop()] : members?.length === 1 && members[0];
  return inner ? { ...resolve(inner, definitions, current), ...rest } : schema;
}

function parse(text, { type, anyOf }, path) {
  const takesName = anyOf?.some((member) => member.type === "string");
  if (type === "string" || (takesName && !/^\s*[{"]/.test(text))) return text;
  if (type === "number" || type === "integer") {
    // Anything else goes as typed: a 64-bit seed keeps its digits, and a slip gets its message.
    return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : text.trim();
  }
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${path}: write this as JSON, such as [1, 2] or "text"`);
  }
}

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** The fields of one form. What was typed survives when the fields are built again. */
export class Fields {
  #typed = new Map();
  #schemas = new WeakMap();

  /** Build the control for a dotted `path`, or a folded group of them. */
  build(path, given, definitions, preset) {
    const schema = resolve(given, definitions, preset);
    const title = titleOf(path.split(".").pop());
    const hint = schema.description && el("small", {}, schema.description.replaceAll("`", ""));
    if ("const" in schema) return null;
    if (schema.properties) {
      const inner = this.buildAll(`${path}.`, schema, definitions, preset);
      return el("details", {}, el("summary", {}, title), hint, inner);
    }
    const control = this.#control(path, schema, preset ?? schema.default);
    return el("div.field", {}, el("label", {}, title, control), hint);
  }

  buildAll(prefix, { properties = {} }, definitions, presets) {
    const one = ([key, schema]) => this.build(prefix + key, schema, definitions, presets?.[key]);
    const built = Object.entries(properties).map(one).filter(Boolean);
    const isGroup = (element) => element.matches("details");
    return el(
      "div.fields",
      {},
      built.sort((a, b) => isGroup(a) - isGroup(b)),
    );
  }

  forget(prefix) {
    for (const path of this.#typed.keys()) if (path.startsWith(prefix)) this.#typed.delete(path);
  }

  /** Gather what was changed in the controls inside `root`, as nested settings. */
  read(root) {
    const settings = {};
    for (const control of root.querySelectorAll("[name]")) {
      const { name: path, value } = control;
      if (!this.#typed.has(path) || !value.trim()) continue;
      const keys = path.split(".");
      const group = keys.slice(0, -1).reduce((outer, key) => (outer[key] ??= {}), settings);
      group[keys.at(-1)] = parse(value, this.#schemas.get(control), path);
    }
    return settings;
  }

  #control(path, schema, fallback) {
    const choices = schema.type === "boolean" ? [true, false] : schema.enum;
    const shown = fallback == null ? "" : asText(fallback);
    const control = choices
      ? el(
          "select",
          {},
          !shown && option(""),
          choices.map((choice) => option(asText(choice))),
        )
      : el("input", { placeholder: shown.slice(0, 80), autocomplete: "off", spellcheck: false });
    const typed = this.#typed.get(path);
    control.name = path;
    control.value = typed ?? (choices ? shown : "");
    if (schema.type === "integer" && schema.minimum >= 0) control.inputMode = "numeric";
    control.addEventListener("input", () => this.#typed.set(path, control.value));
    this.#schemas.set(control, schema);
    return control;
  }
}
