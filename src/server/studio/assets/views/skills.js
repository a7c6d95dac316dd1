// Every skill of every source, and the ways to add one.

import { focusKey, h } from "../lib/dom.js";
import { link, remember } from "../lib/route.js";
import { backLink, button, heading, linkButton } from "../parts/controls.js";
import { finder, summary } from "../parts/finder.js";
import { empty } from "../parts/states.js";
import { uploader } from "./upload.js";

/** The list as it was left, for coming back to it. */
let left = { address: link("skills"), rows: 0, scroll: 0, opened: "" };

export function backToSkills() {
  return backLink("Skills", left.address);
}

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
  const before = left.address === link("skills", filter) ? left : null;
  let opened = "";
  /** @param {Summary} skill */
  const row = (skill) => {
    const { address } = skill;
    const onclick = () => {
      opened = address;
    };
    const href = link("skill", { at: address });
    return h("a", { class: "item", href, onclick, "data-key": address }, summary(skill));
  };
  const list = finder({
    sources: overview.sources,
    filter,
    row,
    whenEmpty: empty("skills", "No skills yet", advice, ways()),
    onFilter: () => remember(link("skills", filter)),
    atLeast: before?.rows,
    onReady: () => {
      if (!before || signal.aborted) return;
      scrollTo(0, before.scroll);
      focusKey(list, before.opened);
    },
  });
  signal.addEventListener("abort", () => {
    const rows = list.querySelectorAll(".item").length;
    left = { address: link("skills", filter), rows, scroll: scrollY, opened };
  });
  return [
    heading(
      "Skills",
      "Instructions and files that your agents load when a task calls for them.",
      canWrite && linkButton("Deleted", link("deleted"), { kind: "quiet" }),
      ways(),
    ),
    list,
  ];
}
