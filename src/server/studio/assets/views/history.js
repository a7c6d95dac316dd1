// A skill's revisions, what each changed, and rolling back to one.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { date, shortDigest } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { badge, button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { diff } from "../parts/diff.js";
import { later, toast } from "../parts/states.js";

/** @param {string} at @param {Skill} skill @param {string | null} wanted When it was published. */
export async function historyTab(at, { source, name, digest }, wanted) {
  /** @type {Revision[]} */
  const revisions = await get("history", { source, name });
  const index = Math.max(
    0,
    revisions.findIndex(({ published }) => published === wanted),
  );
  const [shown, before] = revisions.slice(index);
  if (!shown) return null;

  const entries = revisions.map((revision) => {
    const href = link("skill", { at, tab: "history", revision: revision.published });
    const version = revision.version && ` · ${revision.version}`;
    return h(
      "a",
      { href, "aria-current": revision === shown && "page" },
      h(
        "span",
        "row",
        date(revision.published),
        revision.status === "current" && badge("current", "good"),
      ),
      h("span", "hint mono", shortDigest(revision.digest), version),
    );
  });
  /** @param {string | undefined} from */
  const changes = (from) =>
    later(async () => diff(await get("diff", { source, name, from, to: shown.digest })));
  const rollBack = async () => {
    const question = { title: `Roll back ${name}?`, verb: "Roll back" };
    const text = h(
      "p",
      "",
      "New conversations will get these changes, unless their agent names a range that has a higher version. The history keeps every revision.",
    );
    const action = () => post("rollback", { source, name, digest: shown.digest });
    if (!(await ask(question, [text, changes(digest)], action))) return;
    toast(`Rolled back ${name}`);
    go(link("skill", { at }));
  };
  const title = h(
    "div",
    "row spread",
    h("h2", "", before ? "Changes from the revision before" : "The first revision"),
    shown.digest !== digest && button("Roll back to this", rollBack, { icon: "undo" }),
  );
  const list = h("nav", { class: "menu", "aria-label": "Revisions" }, entries);
  return h("div", "with-menu", list, h("div", "stack", title, changes(before?.digest)));
}
