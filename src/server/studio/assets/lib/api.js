// The server's API. The token comes in the printed link, and is kept so that other tabs work too.

const TOKEN = "skillbelt-token";

export class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** Moves the token out of the address bar, where a screenshot or a copied link would show it. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  localStorage.setItem(TOKEN, encodeURIComponent(token));
  history.replaceState(null, "", "#/skills");
  return true;
}

/** @param {string} path @param {Query} query */
export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const text = new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

/** @param {string} path @param {RequestInit} init */
async function send(path, init = {}) {
  const headers = new Headers({ authorization: `Bearer ${localStorage.getItem(TOKEN)}` });
  if (typeof init.body === "string") headers.set("content-type", "application/json");
  const response = await fetch(`api/${path}`, { ...init, headers }).catch((error) => {
    if (init.signal?.aborted) throw error;
    throw new ApiError("offline", "Studio isn’t answering. Is `skillbelt studio` still running?");
  });
  if (response.ok) return response;
  const { code, message } = await response.json();
  throw new ApiError(response.status === 401 ? "locked" : code, message);
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export async function get(path, query, signal) {
  return (await send(withQuery(path, query), { signal })).json();
}

/** @param {string} path @param {object} value @param {AbortSignal} [signal] */
export async function post(path, value, signal) {
  const body = value instanceof FormData ? value : JSON.stringify(value);
  return (await send(path, { method: "POST", body, signal })).json();
}

/** @param {string} path @param {Query} query */
export async function remove(path, query) {
  return (await send(withQuery(path, query), { method: "DELETE" })).json();
}

/**
 * A skill's file, with its text unless it is binary.
 * @param {string} skill @param {string} path
 * @param {string} [digest] The revision in its library, which may no longer be the current one.
 */
export async function readFile(skill, path, digest) {
  const bytes = await (await send(withQuery("file", { skill, path, digest }))).arrayBuffer();
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return { bytes, text: text.includes("\0") ? null : text };
  } catch {
    return { bytes, text: null };
  }
}

/**
 * The events of one Playground run, as they happen.
 * @param {object} trial @param {AbortSignal} signal
 * @returns {AsyncGenerator<RunEvent>}
 */
export async function* run(trial, signal) {
  const { body } = await send("run", { method: "POST", body: JSON.stringify(trial), signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}
