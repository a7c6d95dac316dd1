// The controls and headings that every view uses.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { explain, toast } from "./states.js";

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
    try {
      await action();
    } catch (error) {
      toast(explain(error), "error");
    }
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
    const onclick = () => choose(value);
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
  element.addEventListener("change", () => choose(element.value));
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
