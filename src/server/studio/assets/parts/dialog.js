// Modal dialogs. The browser's own element traps the focus and closes on Escape.

import { fill, focusKey, h } from "../lib/dom.js";
import { button } from "./controls.js";
import { failure, waiting } from "./states.js";

/** @param {string} title @param {Child[]} content */
export function dialog(title, ...content) {
  const opener = document.activeElement;
  const close = button("", () => dismiss(element), {
    kind: "quiet",
    icon: "close",
    label: "Close",
  });
  const element = h("dialog", { "aria-label": title }, h("h2", "", title), content, close);
  element.addEventListener("cancel", (event) => element.ariaBusy && event.preventDefault());
  element.addEventListener("close", () => {
    // The browser gives the focus back to the opener, unless that has been drawn again.
    if (!opener?.isConnected) focusKey(document.body, opener?.getAttribute("data-key"));
    element.remove();
  });
  document.body.appendChild(element).showModal();
  return element;
}

/**
 * Keeps a dialog open during a write, which closing it wouldn't take back.
 * @template T @param {HTMLDialogElement} element @param {() => T} write
 */
export async function whileWriting(element, write) {
  element.ariaBusy = "true";
  element.setAttribute("closedby", "none");
  try {
    return await write();
  } finally {
    element.ariaBusy = null;
    element.removeAttribute("closedby");
  }
}

/**
 * Asks before doing `action`, and stays open with the reason if that fails. Resolves to whether it
 * was done. A destructive question starts with the focus on Cancel. Where `canStop`, cancelling
 * while the action is under way aborts its signal.
 * @param {{title: string, verb: string, kind?: "primary" | "danger", canStop?: boolean}} question
 * @param {Child} content @param {(signal: AbortSignal) => unknown} [action]
 * @returns {Promise<boolean>}
 */
export function ask({ title, verb, kind = "primary", canStop = false }, content, action) {
  const problem = h("div");
  const submit = h("button", `button ${kind}`, verb);
  const cancel = button("Cancel", () => dismiss(element));
  const form = h("form", "stack", content, problem, h("footer", "", cancel, submit));
  const element = dialog(title, form);
  const closing = new AbortController();
  const act = () => action?.(closing.signal);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    fill(problem, waiting("the source"));
    try {
      await (canStop ? act() : whileWriting(element, act));
      element.close("done");
    } catch (error) {
      fill(problem, failure(error));
    }
    submit.ariaBusy = null;
  });
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      closing.abort();
      resolve(element.returnValue === "done");
    });
  });
}

/** @param {HTMLDialogElement} element */
function dismiss(element) {
  if (!element.ariaBusy) element.close();
}
