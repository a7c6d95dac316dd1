// What changed between two revisions, file by file.

import { h } from "../lib/dom.js";
import { badge, card, verbatim } from "./controls.js";

/** @type {Record<string, "ins" | "del" | "small">} */
const MARKS = { "+": "ins", "-": "del", "@": "small" };

/** @param {FileDiff[]} files */
export function diff(files) {
  if (files.length === 0) return h("p", "hint", "The files are the same.");
  return files.map(({ path, change, binary, lines }) => {
    const shown = lines?.map((line) => h(MARKS[line.charAt(0)] ?? "span", "", line));
    const why = binary ? "This is a binary file." : "The change is too long to show.";
    const content = shown ? h("div", "diff", verbatim(shown)) : h("p", "body hint", why);
    return card(h("span", "mono", path), badge(change), content);
  });
}
