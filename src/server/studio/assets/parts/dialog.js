// Modal dialogs. The browser's own element traps the focus and closes on Escape.

import { fill, h } from "../lib/dom.js";
import { button } from "./controls.js";
import { failure } from "./states.js";

/** @param {string} title @param {Child[]} content */
export function dialog(title, ...content) {
  const close = button("", () => element.close(), { kind: "quiet", icon: "close", label: "Close" });
  const element = h("dialog", { "aria-label": title }, h("h2", "", title), content, close);
  element.addEventListener("close", () => element.remove());
  document.body.appendChild(element).showModal();
  return element;
}

/**
 * Asks before doing `action`, and stays open with the reason if that fails. Resolves to whether it
 * was done. A destructive question starts with the focus on Cancel.
 * @param {{title: string, verb: string, kind?: "primary" | "danger"}} question
 * @param {Child} content @param {() => unknown} [action]
 * @returns {Promise<boolean>}
 */
export function ask({ title, verb, kind = "primary" }, content, action) {
  const problem = h("div");
  const submit = h("button", `button ${kind}`, verb);
  const cancel = button("Cancel", () => element.close());
  const form = h("form", "stack", content, problem, h("footer", "", cancel, submit));
  const element = dialog(title, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    try {
      await action?.();
      element.close("done");
    } catch (error) {
      fill(problem, failure(error));
    }
    submit.ariaBusy = null;
  });
  return new Promise((resolve) => {
    element.addEventListener("close", () => resolve(element.returnValue === "done"));
  });
}
