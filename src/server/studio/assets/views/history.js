// A skill's revisions, what each changed, and rolling back to one.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { date, shortDigest } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { badge, button, withMenu } from "../parts/controls.js";
import { diff } from "../parts/diff.js";
import { later, written } from "../parts/states.js";
import { askAbout } from "./conflict.js";

/** @param {string} at @param {Skill} skill @param {string | null} wanted */
export async function historyTab(at, skill, wanted) {
  /** @type {Revision[]} */
  const revisions = await get("history", { source: skill.source, name: skill.name });
  const entries = revisions.map((revision) => {
    const href = link("skill", { at, tab: "history", revision: revisionId(revision) });
    const version = revision.version && ` · ${revision.version}`;
    const isCurrent = revision.status === "current";
    return h(
      "a",
      { href },
      h(
        "span",
        "row",
        date(revision.published),
        revision.status !== "withdrawn" && badge(revision.status, isCurrent ? "good" : ""),
      ),
      h("span", "hint mono", shortDigest(revision.digest), version),
    );
  });
  const list = h("nav", { class: "menu", "aria-label": "Revisions" }, entries);
  /** @param {number} index */
  const show = (index) => {
    const [shown, before] = revisions.slice(index);
    return shown && details(at, skill, shown, before);
  };
  const chosen = revisions.findIndex((revision) => revisionId(revision) === wanted);
  const current = revisions.findIndex(({ status }) => status === "current");
  return withMenu(list, show, chosen >= 0 ? chosen : Math.max(0, current));
}

/** One write may publish several revisions, and one revision may be published again.
 * @param {Revision} revision */
export function revisionId({ digest, published }) {
  return `${shortDigest(digest)}-${Date.parse(published)}`;
}

/** @param {string} at @param {Skill} skill @param {Revision} shown @param {Revision} [before] */
function details(at, skill, { digest, version, status }, before) {
  const { source, name } = skill;
  const isPrerelease = /^v?\d[\d.]*-[a-z]|^v?\d+\.[\d.]+-/i.test(version ?? "");
  const isOnOffer = digest === skill.digest || (isPrerelease && status !== "withdrawn");
  /** @param {string | undefined} from */
  const changes = (from) =>
    later(async () => diff(await get("diff", { source, name, from, to: digest })));
  const rollBack = async () => {
    const text = isPrerelease
      ? "Later prereleases are withdrawn, and only agents that ask for a prerelease get this one."
      : "Later versions are withdrawn, so that every new conversation gets these changes. The history keeps every revision.";
    const isDone = await askAbout(
      skill,
      { title: `Roll back ${name}?`, verb: "Roll back" },
      (base) => [h("p", "", text), changes(base)],
      async (base) =>
        written(`Rolled back ${name}`, await post("rollback", { source, name, base, digest })),
    );
    if (isDone) go(link("skill", { at }));
  };
  const title = h(
    "div",
    "row spread",
    h("h2", "", before ? "Changes from the revision before" : "The first revision"),
    !isOnOffer && button("Roll back to this", rollBack, { icon: "undo" }),
  );
  return [title, changes(before?.digest)];
}
