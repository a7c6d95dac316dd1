// What a view shows when it is loading, empty or broken, and notices of what happened.

import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @import { Icon } from "./icons.js" */

export const toasts = h("div", { class: "toasts", role: "status" });

/** A message of the library's, whose names are in backticks. @param {string} message */
export function sentence(message) {
  const text = message.replace(/^[a-z]+(?= )/, (word) => word[0]?.toUpperCase() + word.slice(1));
  return text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? h("code", "", part) : part));
}

/** @param {unknown} error */
export function explain(error) {
  return sentence(error instanceof Error ? error.message : String(error));
}

/** @param {unknown} error @param {string} code */
export function hasCode(error, code) {
  return error instanceof ApiError && error.code === code;
}

/** @param {"info" | "warning" | "error"} kind @param {Child[]} content */
export function notice(kind, ...content) {
  const props = { class: `notice ${kind}`, role: kind === "error" && "alert" };
  return h("div", props, icon(kind), h("div", "", content));
}

/** @param {unknown} error */
export function failure(error) {
  return notice("error", explain(error));
}

/** @param {Icon} symbol @param {string} title @param {Child} text @param {Child[]} actions */
export function empty(symbol, title, text, ...actions) {
  const buttons = actions.length > 0 && h("div", "row", actions);
  return h("div", "empty", icon(symbol), h("h2", "", title), h("p", "", text), buttons);
}

export function loading() {
  const props = { class: "loading", role: "status", "aria-label": "Loading" };
  return h("div", props, h("span"), h("span"), h("span"));
}

/** A placeholder that fills itself. @param {() => Promise<Child>} load */
export function later(load) {
  const slot = h("div", "stack", loading());
  load()
    .catch(failure)
    .then((content) => fill(slot, content));
  return slot;
}

/** @param {Child} message @param {"check" | "error"} kind */
export function toast(message, kind = "check") {
  const shown = toasts.appendChild(h("div", `toast ${kind}`, icon(kind), h("span", "", message)));
  setTimeout(() => shown.remove(), kind === "error" ? 10_000 : 4000);
}

/** @param {Finding[]} found */
export function findings(found) {
  const item = (/** @type {Finding} */ { severity, message, file, line }) => {
    const place = file && h("span", "place", line ? `${file}:${line}` : file);
    return h("li", severity, icon(severity), h("div", "", sentence(message), place));
  };
  return found.length > 0 && h("ul", { class: "findings", tabindex: 0 }, found.map(item));
}
