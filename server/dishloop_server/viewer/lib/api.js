// The server's REST calls and links. Addresses are relative, so a proxy may add a prefix.

/** A call that failed. `status` is 0 if the server was not reached. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Whether trying again may help: the server is down, or a proxy says that it is. */
export const isTransient = (error) => [0, 502, 503, 504].includes(error.status);

const describe = ({ loc, msg }) =>
  [loc.filter((part) => part !== "body").join("."), msg.replace("Value error, ", "")]
    .filter(Boolean)
    .join(": ");

async function reach(work) {
  try {
    return await work;
  } catch {
    throw new ApiError(0, "The server is not answering.");
  }
}

async function send(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  // `keepalive` lets a stop outlive the page that sent it, but it caps the size of a body.
  const keepalive = path.endsWith("/stop");
  const response = await reach(
    fetch(`v1/${path}`, { method, headers, keepalive, body: JSON.stringify(body) }),
  );
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const cause = Array.isArray(detail) ? detail.map(describe).join("; ") : detail;
  throw new ApiError(response.status, cause ?? `The server answered ${response.status}.`);
}

// A seed may have 64 bits, more than a JavaScript number holds, so a large one stays as digits.
const keepSeeds = (key, value, context) =>
  key === "seed" && value > Number.MAX_SAFE_INTEGER ? (context?.source ?? value) : value;

async function call(method, path, body) {
  const text = await reach((await send(method, path, body)).text());
  return JSON.parse(text, keepSeeds);
}

const at = (id) => `sessions/${encodeURIComponent(id)}`;

export const api = {
  /** Trade a token for a cookie, and say whether it was accepted. */
  async login(token) {
    try {
      await send("POST", "login", { token });
      return true;
    } catch (error) {
      if (error.status === 401) return false;
      throw error;
    }
  },
  access: async (id) =>
    (await call("GET", id ? `login?${new URLSearchParams({ session: id })}` : "login")).access,
  options: (choice = {}) => call("GET", `options?${new URLSearchParams(choice)}`),
  sessions: (limit, offset = 0) => call("GET", `sessions?limit=${limit}&offset=${offset}`),
  start: (settings) => call("POST", "sessions", settings),
  get: (id) => call("GET", at(id)),
  update: (id, changes) => call("PATCH", at(id), changes),
  stop: (id) => send("POST", `${at(id)}/stop`),
  erase: (id) => send("DELETE", at(id)),
  share: (id) => call("GET", `${at(id)}/share`),
  file: async (id, kind) => reach((await send("GET", `${at(id)}/${kind}`)).blob()),
  startedFrom: async (id) =>
    (await call("GET", `sessions?limit=1&start_from=${encodeURIComponent(id)}`)).total,
  /** Resolve to `frames`, and to `next` if they are too large for all to come. */
  async frames(id, start, count) {
    const response = await send("GET", `${at(id)}/frames?start=${start}&count=${count}`);
    return reach(response.json());
  },
  /** Fetch the frames just before window `stop`: `count` of them, or as many as come at once. */
  async framesBefore(id, stop, count) {
    const start = Math.max(0, stop - count);
    const { frames, next } = await api.frames(id, start, stop - start);
    return next ? api.framesBefore(id, stop, Math.ceil(0.8 * frames.length)) : frames;
  },
};

/** A stored session's settings, without a `condition` that all its phases override. */
export function startable({ condition, ...settings }) {
  const unused = settings.phases.length > 0 && settings.phases.every((phase) => phase.condition);
  return unused ? settings : { ...settings, condition };
}

export const sessionUrl = (id) => new URL(`v1/${at(id)}`, location.href).href;

export const pageUrl = (session, beside) =>
  `./?${new URLSearchParams(beside ? { session, beside } : { session })}`;

export const openLink = (id, link) =>
  new WebSocket(`${sessionUrl(id).replace(/^http/, "ws")}/${link}`);

export const hasEnded = ({ state }) => ["finished", "interrupted", "failed"].includes(state);
