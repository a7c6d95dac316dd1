// Deleted skills that a library still holds.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, link } from "../lib/route.js";
import { backLink, button, card, heading } from "../parts/controls.js";
import { later, toast } from "../parts/states.js";

/** @param {Visit} visit */
export function deletedView({ overview }) {
  const libraries = overview.sources.filter((source) => source.writable);
  return [
    backLink("Skills", link("skills")),
    heading("Deleted skills", "A library keeps them until its old revisions are collected."),
    libraries.map(({ name }) => later(() => library(name))),
  ];
}

/** @param {string} source */
async function library(source) {
  /** @type {Revision[]} */
  const removed = await get("removed", { source });
  const rows = removed.map(({ name, description, digest }) => {
    const restore = async () => {
      await post("rollback", { source, name, digest });
      toast(`Restored ${name}`);
      go();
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
