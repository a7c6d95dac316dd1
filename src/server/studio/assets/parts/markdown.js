// Elements from the steps that the server makes of Markdown.

import { h } from "../lib/dom.js";

/** Deeper elements are left out and their text kept, since a browser's layout recurses. */
const MAX_DEPTH = 32;

/**
 * @param {Step[]} steps
 * @param {(path: string) => string | undefined} [fileLink] Where a relative link leads.
 */
export function markdown(steps, fileLink) {
  const root = h("div", "prose");
  /** @type {HTMLElement[]} */
  const open = [];
  for (const step of steps) {
    const parent = open.at(-1) ?? root;
    if (step === null) open.pop();
    else if (typeof step === "string") parent.append(step);
    else if (open.length >= MAX_DEPTH) open.push(parent);
    else if (step.href !== undefined) open.push(parent.appendChild(anchor(step.href, fileLink)));
    else open.push(parent.appendChild(h(step.tag, { start: step.start })));
  }
  return root;
}

/**
 * Only the web and the skill's own files can be linked to.
 * @param {string} target @param {(path: string) => string | undefined} [fileLink]
 */
function anchor(target, fileLink) {
  if (/^https?:\/\//i.test(target)) {
    return h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" });
  }
  const href = fileLink?.(target.replace(/^\.\/|#.*/g, ""));
  return href ? h("a", { href }) : h("span", { title: target });
}
