// The controls and headings that every view uses.

import { fill, h } from "../lib/dom.js";
import { advance } from "../lib/route.js";
import { icon } from "./icons.js";
import { attempt } from "./states.js";

/** @import { Icon } from "./icons.js" */
/** @typedef {{kind?: string, icon?: Icon, label?: string, key?: string}} Look */

/**
 * A button that ignores presses while `action` is under way, and reports it if that fails.
 * @param {string} text @param {() => unknown} action @param {Look} look
 */
export function button(text, action, { kind = "", icon: symbol, label, key } = {}) {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  };
  const names = { "aria-label": label, title: label, "data-key": key ?? label ?? text };
  const props = { type: "button", class: `button ${kind}`, onclick, ...names };
  const element = h("button", props, symbol && icon(symbol), text);
  return element;
}

/** @param {string} text @param {string} href @param {Look} look */
export function linkButton(text, href, { kind = "", icon: symbol } = {}) {
  return h("a", { class: `button ${kind}`, href }, symbol && icon(symbol), text);
}

/**
 * Buttons of which one is pressed.
 * @template {string} Value
 * @param {string} label @param {[Value, string][]} options @param {string | undefined} chosen
 * @param {(value: Value) => void} choose
 */
export function segmented(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => {
    const state = { "aria-pressed": String(value === chosen), "data-key": `${label} ${value}` };
    const onclick = () => attempt(() => choose(value));
    return h("button", { type: "button", class: value, onclick, ...state }, text);
  });
  return h("div", { class: "segmented", role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} label @param {[string, string][]} options @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function select(label, options, chosen, choose) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  const element = h("select", { "aria-label": label, "data-key": label }, items);
  element.addEventListener("change", () => attempt(() => choose(element.value)));
  return element;
}

/** @param {Source[]} sources @returns {[string, string][]} */
export function sourceOptions(sources) {
  return sources.map(({ name }) => [name, name]);
}

/** @param {string} label @param {string} value @param {(value: string) => void} onInput */
export function searchBox(label, value, onInput) {
  const input = h("input", { type: "search", value, placeholder: label, "aria-label": label });
  input.addEventListener("input", () => onInput(input.value));
  return h("div", "search", icon("search"), input);
}

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
export function field(label, control, hint) {
  return h("div", "field", h("label", "", label, control), hint && h("p", "hint", hint));
}

/** @param {string} text @param {string} [kind] @param {Icon} [symbol] */
export function badge(text, kind = "", symbol) {
  return h("span", `badge ${kind}`, symbol && icon(symbol), text);
}

/** @param {string} title @param {Child} summary @param {Child[]} actions */
export function heading(title, summary, ...actions) {
  document.title = `${title} · skillbelt Studio`;
  const text = h("div", "", h("h1", "", title), summary && h("p", "", summary));
  return h("header", "heading", text, h("div", "row", actions));
}

/** @param {string} text @param {string} href */
export function backLink(text, href) {
  return h("a", { class: "back", href }, icon("back"), text);
}

/** @param {string} kind @param {string} label @param {[string, string, boolean][]} links */
export function menu(kind, label, links) {
  const items = links.map(([text, href, isCurrent]) =>
    h("a", { href, "aria-current": isCurrent && "page", "data-key": href }, text),
  );
  return h("nav", { class: kind, "aria-label": label }, items);
}

/**
 * A menu beside what its current entry shows. Choosing another leaves the menu where it is.
 * @param {HTMLElement} list Its links are the entries.
 * @param {(index: number) => Child} show @param {number} first
 */
export function withMenu(list, show, first) {
  const [entries, pane] = [[...list.querySelectorAll("a")], h("div", "stack")];
  /** @param {number} index */
  const choose = (index) => {
    for (const [at, entry] of entries.entries()) entry.ariaCurrent = at === index ? "page" : null;
    fill(pane, show(index));
  };
  list.addEventListener("click", (event) => {
    const entry = event.target instanceof Element && event.target.closest("a");
    if (!entry || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    advance(entry.hash);
    choose(entries.indexOf(entry));
  });
  choose(first);
  requestAnimationFrame(() => {
    list.scrollTop = (entries[first]?.offsetTop ?? 0) - list.clientHeight / 2;
  });
  return h("div", "with-menu", list, pane);
}

/** @param {Child} title @param {Child} actions @param {Child[]} content */
export function card(title, actions, ...content) {
  const head = h("header", "", h("h2", "", title), actions && h("div", "row", actions));
  return h("section", "card", head, content);
}

/** Text as it is, in a box that the keyboard can scroll. @param {Child} text */
export function verbatim(text) {
  return h("pre", { class: "verbatim", tabindex: 0 }, text);
}

/** @param {[string, Child][]} pairs @param {string} kind */
export function facts(pairs, kind) {
  const rows = pairs.map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value)));
  return h("dl", kind, rows);
}
