// Deleted skills that a library still holds.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go } from "../lib/route.js";
import { button, card, heading } from "../parts/controls.js";
import { later, written } from "../parts/states.js";
import { backToSkills } from "./skills.js";

/** @param {Visit} visit */
export function deletedView({ overview, signal }) {
  const libraries = overview.sources.filter((source) => source.writable);
  return [
    backToSkills(),
    heading("Deleted skills", "A library keeps them until its old revisions are collected."),
    libraries.map(({ name }) => later(() => library(name, signal))),
  ];
}

/** @param {string} source @param {AbortSignal} leaving */
async function library(source, leaving) {
  /** @type {Revision[]} */
  const removed = await get("removed", { source });
  const rows = removed.map(({ name, description, digest }) => {
    const restore = async () => {
      // After a conflict too, the list is out of date.
      const request = post("restore", { source, name, base: digest });
      written(`Restored ${name}`, await request.finally(() => leaving.aborted || go()));
    };
    const text = h("div", "summary", h("strong", "", name), h("p", "clamp", description));
    return h(
      "li",
      "item",
      text,
      button("Restore", restore, { icon: "undo", label: `Restore ${name}` }),
    );
  });
  const nothing = h("p", "body hint", "Nothing has been deleted from this library.");
  return card(source, null, rows.length > 0 ? h("ul", "list", rows) : nothing);
}
