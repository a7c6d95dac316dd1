// What publishing an upload would do, with what needs attention first.

import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { badge, button } from "../parts/controls.js";
import { findings, notice } from "../parts/states.js";

/** In the order that they are shown: each outcome's total, its badge and the badge's kind. */
const OUTCOMES = /** @type {const} */ ([
  ["updated", "replaced", "replaces the current one", "warning"],
  ["available", "prerelease", "prerelease: replaces only its own version", ""],
  ["added", "new", "new", "good"],
  ["unchanged", "unchanged", "unchanged", ""],
]);

/** @param {Review} review @param {() => unknown} publish */
export function preview({ skills, findings: found }, publish) {
  const errors = found.filter(({ severity }) => severity === "error");
  const warnings = found.filter(({ severity }) => severity !== "error");
  if (skills.length === 0) {
    return [notice("error", "There is no valid skill here."), findings([...errors, ...warnings])];
  }
  const ordered = skills.toSorted((a, b) => Number(b.shadowed) - Number(a.shadowed));
  const groups = OUTCOMES.map(([outcome, total, label, kind]) => {
    const group = ordered.filter((skill) => outcomeOf(skill) === outcome);
    const rows = group.map((skill) => row(skill, label, kind));
    return { rows, total: group.length > 0 && badge(`${number(group.length)} ${total}`, kind) };
  });
  const { changed, shadowed } = tally(skills);
  const totals = [
    errors.length > 0 && badge(`${number(errors.length)} left out`, "error"),
    groups.map(({ total }) => total),
    shadowed > 0 && badge(`${number(shadowed)} shadowed`, "warning"),
    warnings.length > 0 && badge(count(warnings.length, "warning"), "warning"),
  ];
  const rows = groups.map((group) => group.rows);
  const action =
    changed > 0
      ? button(`Publish ${count(changed, "skill")}`, publish, { kind: "primary" })
      : h("span", "hint", "There is nothing to publish: the library has these files already.");
  return [
    h("div", { class: "row totals", role: "status" }, totals),
    findings(errors),
    h("ul", { class: "card list short", tabindex: 0 }, rows),
    findings(warnings),
    h("footer", "", action),
  ];
}

/** What to say once it is published. @param {Review} review @param {string} source */
export function report({ skills }, source) {
  const { changed, shadowed } = tally(skills);
  const done = `Published ${count(changed, "skill")} to ${source}`;
  return shadowed ? `${done}, but agents get the skills folder’s for ${number(shadowed)}` : done;
}

/** @param {Review["skills"][number]} skill */
function outcomeOf({ outcome, status }) {
  return outcome === "updated" && status === "available" ? status : outcome;
}

/** @param {Review["skills"]} skills */
function tally(skills) {
  const changed = skills.filter(({ outcome }) => outcome !== "unchanged");
  return { changed: changed.length, shadowed: changed.filter((skill) => skill.shadowed).length };
}

/** @param {Review["skills"][number]} skill @param {string} label @param {string} kind */
function row({ name, description, shadowed, paths }, label, kind) {
  const state = shadowed
    ? [kind !== "good" && badge(label, kind), badge("shadowed by the skills folder", "warning")]
    : badge(label, kind);
  const listed = h("pre");
  const ontoggle = () => fill(listed, paths.join("\n"));
  const files = h(
    "details",
    { ontoggle },
    h("summary", "hint", count(paths.length, "file")),
    listed,
  );
  const title = h("div", "row", h("strong", "", name), state);
  return h("li", "item", h("div", "summary", title, h("p", "clamp", description), files));
}
