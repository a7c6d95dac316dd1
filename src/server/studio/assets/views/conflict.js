// When someone else got there first: what they did, and the ways on.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { diff } from "../parts/diff.js";
import { hasCode, notice, sentence } from "../parts/states.js";

/** @import { Draft } from "../lib/draft.js" */
/** @typedef {{source: string, name: string, digest: string}} Seen */

/** The current revision and how it differs from the one seen, or null if the skill was deleted.
 * @param {Seen} seen */
export async function savedSince({ source, name, digest }) {
  /** @type {Revision[]} */
  const revisions = await get("history", { source, name });
  const to = revisions.find(({ status }) => status === "current")?.digest;
  if (!to) return null;
  return { digest: to, changes: diff(await get("diff", { source, name, from: digest, to })) };
}

/**
 * Asks before a write to the revision that was seen. If there is another by then, nothing is
 * written: it shows what was saved, and asks again.
 * @param {Skill} seen @param {Parameters<typeof ask>[0]} question
 * @param {(base: string) => Child} preview @param {(base: string) => Promise<unknown>} write
 */
export function askAbout(seen, question, preview, write) {
  let base = seen.digest;
  const content = h("div", "stack", preview(base));
  const unnoticed = "No agent will notice: they get an earlier skill of this name.";
  return ask(question, [seen.shadowed && notice("warning", unnoticed), content], () =>
    write(base).catch(async (error) => {
      const theirs = hasCode(error, "conflict") && (await savedSince({ ...seen, digest: base }));
      if (!theirs) throw error;
      base = theirs.digest;
      fill(content, h("h3", "", "Their changes"), theirs.changes, preview(base));
      throw new Error("Someone else saved this skill meanwhile. Look at their changes first.");
    }),
  );
}

/** What a merge has left to do. @param {Draft} draft @param {() => unknown} onSettled */
export function mergeNotices(draft, onSettled) {
  const { unresolved, disputes } = draft;
  const choices = disputes.map(({ path, by }) => {
    const what = {
      you: `You removed \`${path}\`, and they changed it.`,
      them: `You changed \`${path}\`, and they removed it.`,
      nobody: `You both changed \`${path}\`, and theirs isn’t text.`,
    }[by];
    const buttons = /** @type {const} */ (["mine", "theirs"]).map((kept) => {
      const keep = () => {
        draft.settle(path, kept);
        return onSettled();
      };
      return button(`Keep ${kept}`, keep, { key: `${kept} ${path}` });
    });
    const text = h("p", "", sentence(what));
    return notice("warning", h("div", "row spread", text, h("div", "row", buttons)));
  });
  const clash = `You both changed the same lines of ${unresolved.join(", ")}. Both texts are there, between markers.`;
  if (unresolved.length > 0) choices.push(notice("warning", clash));
  const merged = "Their changes are merged with yours. Look it over, then save.";
  return choices.length > 0 ? choices : notice("info", merged);
}
