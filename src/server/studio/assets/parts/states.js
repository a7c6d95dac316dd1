// What a view shows when it is loading, empty or broken, and notices of what happened.

import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { link } from "../lib/route.js";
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
  return h("div", props, waiting("the sources"), h("span"), h("span"), h("span"));
}

/** Empty at first, and then counts the seconds until it is removed. @param {string} what */
export function waiting(what) {
  const line = h("p", "hint waiting");
  let seconds = 0;
  const timer = setInterval(() => {
    seconds += 1;
    if (line.isConnected) fill(line, `Waiting for ${what}… ${seconds} s`);
    else clearInterval(timer);
  }, 1000);
  return line;
}

/** @param {Outages} outages */
export function outageNotices({ unavailable, stale }) {
  /** @param {string} text */
  const warn = (text) =>
    notice("warning", sentence(text), " ", h("a", { href: link("sources") }, "See Sources"));
  const named = unavailable.map(({ source, partly }) => `${partly ? "part of " : ""}\`${source}\``);
  const names = named.join(", ");
  return [
    names && warn(`This list leaves out ${names}, which can’t be read.`),
    stale && warn("A source is down, so this is from its last catalog, which may be stale."),
  ];
}

/** A placeholder that fills itself. @param {() => Promise<Child>} load */
export function later(load) {
  const slot = h("div", "stack", loading());
  load()
    .catch(failure)
    .then((content) => fill(slot, content));
  return slot;
}

/** @param {Child} message @param {"check" | "warning" | "error"} kind */
export function toast(message, kind = "check") {
  const shown = toasts.appendChild(h("div", `toast ${kind}`, icon(kind), h("span", "", message)));
  setTimeout(() => shown.remove(), kind === "check" ? 4000 : 10_000);
}

/** Reports a write to a library. @param {string} done @param {Written} answer */
export function written(done, { warnings }) {
  toast(done);
  for (const { message } of warnings) toast(sentence(message), "warning");
}

/** Reports it if `action` fails. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(explain(error), "error");
  }
}

/** @param {Finding[]} found */
export function findings(found) {
  const item = (/** @type {Finding} */ { severity, message, file, line }) => {
    const place = file && h("span", "place", line ? `${file}:${line}` : file);
    return h("li", severity, icon(severity), h("div", "", sentence(message), place));
  };
  return found.length > 0 && h("ul", { class: "findings", tabindex: 0 }, found.map(item));
}
