// One skill: its instructions, its files and its history.

import { get, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, shortDigest } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { badge, button, card, facts, heading, linkButton, menu } from "../parts/controls.js";
import { markdown } from "../parts/markdown.js";
import {
  failure,
  findings,
  later,
  notice,
  outageNotices,
  sentence,
  written,
} from "../parts/states.js";
import { askAbout } from "./conflict.js";
import { filesTab } from "./files.js";
import { historyTab } from "./history.js";
import { backToSkills } from "./skills.js";

/** @param {Visit} visit */
export async function skillView({ params, overview, signal }) {
  const at = params.get("at") ?? "";
  /** @type {Skill} */
  const skill = await get("skill", { skill: at }, signal);
  const history = () => later(() => historyTab(at, skill, params.get("revision")));
  const deletion = button("Delete", () => confirmDelete(skill), { icon: "trash" });
  if (skill.broken) {
    const title = heading(skill.name, skill.description, deletion);
    return [backToSkills(), title, failure(skill.broken), history()];
  }
  const source = overview.sources.find(({ name }) => name === skill.source);

  /** @type {[string, string, () => Child][]} */
  const tabs = [
    ["", "Instructions", () => instructions(at, skill, source)],
    ["files", `Files (${skill.files.length + 1})`, () => filesTab(at, skill, params.get("path"))],
  ];
  if (skill.writable) tabs.push(["history", "History", history]);
  const current = tabs.find(([tab]) => tab === params.get("tab")) ?? tabs[0];
  const actions = skill.writable
    ? [deletion, linkButton("Edit", link("edit", { at }), { kind: "primary", icon: "edit" })]
    : badge("Read-only", "large", "lock");
  const shadowed = `Agents that ask for \`${skill.name}\` get an earlier skill of that name, not this one.`;
  return [
    backToSkills(),
    heading(skill.name, skill.description, actions),
    outageNotices(skill.outages),
    skill.shadowed && notice("warning", sentence(shadowed)),
    menu(
      "tabs",
      "Skill",
      tabs.map(([tab, text]) => [text, link("skill", { at, tab }), tab === current?.[0]]),
    ),
    current?.[2](),
  ];
}

/** @param {string} at @param {Skill} skill @param {Source | undefined} source */
function instructions(at, skill, source) {
  /** @param {string} target */
  const fileLink = (target) => {
    const file = skill.files.find(({ path }) => path === target || encodeURI(path) === target);
    return file && link("skill", { at, tab: "files", path: file.path });
  };
  /** @param {number | null} tokens */
  const cost = (tokens) => (tokens === null ? "–" : count(tokens, "token"));
  const costs = skill.hidden
    ? h("p", "body hint", "None. It is hidden from the model, and only the host can deliver it.")
    : facts(
        [
          ["Lazy", cost(skill.tokens.lazy)],
          ["Eager", cost(skill.tokens.eager)],
        ],
        "facts",
      );
  const details = facts(
    [
      ["Source", h("a", { href: link("skills", { source: skill.source }) }, skill.source)],
      ["Version", skill.version ?? "None"],
      ["Digest", h("span", { class: "mono", title: skill.digest }, shortDigest(skill.digest))],
    ],
    "facts",
  );
  const home = source?.kind === "default" ? "folder" : source?.kind;
  const readOnly = `Studio writes only to libraries. Change this skill in its ${home} source.`;
  const aside = h(
    "div",
    "stack",
    card("Cost in the prompt", null, costs),
    card("Details", null, details),
    findings(skill.findings),
    !skill.writable && notice("info", readOnly),
  );
  return h("div", "with-aside", h("article", "card", markdown(skill.body, fileLink)), aside);
}

/** @param {Skill} skill */
async function confirmDelete(skill) {
  const { name, source } = skill;
  const text = "New conversations won’t get it. You can restore it from Deleted.";
  const isDone = await askAbout(
    skill,
    { title: `Delete ${name}?`, verb: "Delete", kind: "danger" },
    () => h("p", "", text),
    async (base) => written(`Deleted ${name}`, await remove("skill", { source, name, base })),
  );
  if (isDone) go(link("skills"));
}
