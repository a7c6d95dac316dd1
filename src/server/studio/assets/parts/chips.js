// An agent's skills, each with the chip that sets its delivery and what the planner made of that.

import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { link } from "../lib/route.js";
import { asked, detached, rangeOf, withDelivery } from "../lib/settings.js";
import { badge, button, searchBox, segmented } from "./controls.js";
import { sentence } from "./states.js";

/** @import { Trial } from "../lib/trial.js" */

/** @type {[Wish, string][]} */
const CHOICES = [
  ["eager", "Eager"],
  ["listed", "Listed"],
  ["lazy", "Lazy"],
  ["search-only", "Search"],
];
/** @type {Record<Delivery, string>} */
const INSTEAD = {
  eager: "now eager",
  lazy: "now lazy",
  "name-only": "name only",
  "search-only": "now search-only",
  hidden: "hidden",
};
const PAGE = 50;
/** A shorter list needs no filter. */
const SHORT = 8;

/** @param {Trial} trial @param {{isEditor: boolean}} options Only an editor detaches skills. */
export function chips(trial, { isEditor }) {
  let [filter, shown, hasListed] = ["", PAGE, false];
  /** In a long list, those that start out eager lead, and no row moves under a click.
   * @type {Set<string> | undefined} */
  let first;
  const list = h("ul", "list chips");
  const search = searchBox("Filter by name", "", (text) => {
    [filter, shown] = [text.trim().toLowerCase(), PAGE];
    draw();
  });
  const more = () => {
    shown += PAGE;
    draw();
  };
  /** @param {Member} member */
  const rank = ({ name }) => (first?.has(name) ? 0 : 1);
  const draw = () => {
    const { members, settings } = trial;
    const matches = members.filter(({ name }) => name.includes(filter));
    const isEager = (/** @type {Member} */ member) => asked(settings, member) === "eager";
    first ??= new Set(members.filter(isEager).map(({ name }) => name));
    if (matches.length > PAGE) matches.sort((a, b) => rank(a) - rank(b));
    const none = trial.plan ? "No skills." : "Its skills are listed once there is a plan.";
    const left = matches.length - shown;
    // Listed differs from Lazy only where descriptions are left out.
    hasListed ||= settings.always_listed.length > 0 || members.some(isNameOnly);
    const choices = CHOICES.filter(([wish]) => hasListed || wish !== "listed");
    list.ariaBusy = trial.isPlanning ? "true" : null;
    search.hidden = members.length <= SHORT && !filter;
    fill(
      list,
      matches.slice(0, shown).map((member) => row(trial, member, choices, isEditor)),
      left > 0 &&
        h("li", "item centre", button(`Show more (${number(left)} left)`, more, { key: "more" })),
      matches.length === 0 && h("li", "item hint", filter ? "No name matches." : none),
    );
  };
  trial.watch(draw);
  return [search, list];
}

/** @param {Member} member */
function isNameOnly({ delivery }) {
  return delivery === "name-only";
}

/**
 * @param {Trial} trial @param {Member} member @param {[Wish, string][]} choices
 * @param {boolean} isEditor
 */
function row(trial, member, choices, isEditor) {
  const { name, address, delivery, tokens, reason = "", needs_budget: needed } = member;
  const wanted = asked(trial.settings, member);
  const range = rangeOf(trial.settings, member);
  // The delivery answers what was asked when the plan was made, not a chip that was pressed since.
  const planned = asked(trial.planned ?? trial.settings, member);
  const isRefused = delivery !== (planned === "listed" ? "lazy" : planned);
  const title = h(
    "div",
    "row",
    address && delivery
      ? h("a", { href: link("skill", { at: address }), "data-key": address }, name)
      : h("strong", "", name),
    range && badge(range),
    delivery && isRefused && badge(INSTEAD[delivery], delivery),
  );
  const raise = () => trial.change({ budget: String(needed) });
  const remedy =
    needed !== undefined &&
    button(`Set the budget to ${number(needed)}`, raise, { kind: "small", key: `Fit ${name}` });
  const chip = segmented(`Delivery of ${name}`, choices, wanted, (choice) =>
    trial.change(withDelivery(trial, member, choice)),
  );
  const cost = tokens !== undefined && `${count(tokens, "token")} · `;
  const detach = () => trial.change(detached(trial.settings, member));
  return h(
    "li",
    "item",
    h("div", "summary", title, h("p", "hint reason", cost, sentence(reason)), remedy),
    delivery !== "hidden" && chip,
    isEditor && button("", detach, { kind: "small quiet", icon: "close", label: `Detach ${name}` }),
  );
}
