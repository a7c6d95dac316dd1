// Every skill of every source, and the ways to add one.

import { h } from "../lib/dom.js";
import { link, remember } from "../lib/route.js";
import { button, heading, linkButton } from "../parts/controls.js";
import { finder, summary } from "../parts/finder.js";
import { empty } from "../parts/states.js";
import { uploader } from "./upload.js";

/** @param {Visit} visit */
export function skillsView({ params, overview, signal }) {
  const filter = { query: params.get("query") ?? "", source: params.get("source") ?? "" };
  const canWrite = overview.sources.some((source) => source.writable);
  const upload = canWrite && uploader(overview, () => filter.source, signal);
  const ways = () =>
    upload && [
      button("Upload", upload, { icon: "upload" }),
      linkButton("New skill", link("edit"), { kind: "primary", icon: "plus" }),
    ];
  const advice = canWrite
    ? "Write one here, or drop a SKILL.md, a folder or an archive on this page."
    : "These sources are read-only, and have none.";
  return [
    heading(
      "Skills",
      "Instructions and files that your agents load when a task calls for them.",
      canWrite && linkButton("Deleted", link("deleted"), { kind: "quiet" }),
      ways(),
    ),
    finder({
      sources: overview.sources,
      filter,
      row: (skill) =>
        h("a", { class: "item", href: link("skill", { at: skill.address }) }, summary(skill)),
      whenEmpty: empty("skills", "No skills yet", advice, ways()),
      onFilter: () => remember(link("skills", filter)),
    }),
  ];
}
