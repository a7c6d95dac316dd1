// An agent's skills, each with the chip that sets its delivery and what the planner made of that.

import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { link } from "../lib/route.js";
import { asked, rangeOf, withDelivery, without } from "../lib/settings.js";
import { badge, button, searchBox, segmented } from "./controls.js";
import { sentence } from "./states.js";

/** @import { Trial } from "../lib/trial.js" */

/** @type {[Delivery, string][]} */
const CHOICES = [
  ["eager", "Eager"],
  ["lazy", "Lazy"],
  ["search-only", "Search"],
];
const PAGE = 50;
/** A shorter list needs no filter. */
const SHORT = 8;

/** @param {Trial} trial @param {{canDetach: boolean}} options */
export function chips(trial, { canDetach }) {
  let [filter, shown] = ["", PAGE];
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
    search.hidden = members.length <= SHORT && !filter;
    fill(
      list,
      matches.slice(0, shown).map((member) => row(trial, member, canDetach && !!settings.names)),
      left > 0 &&
        h("li", "item centre", button(`Show more (${number(left)} left)`, more, { key: "more" })),
      matches.length === 0 && h("li", "item hint", filter ? "No name matches." : none),
    );
  };
  trial.watch(draw);
  return [search, list];
}

/** @param {Trial} trial @param {Member} member @param {boolean} canDetach */
function row(trial, member, canDetach) {
  const { name, address, delivery, tokens, reason = "" } = member;
  const { settings } = trial;
  const wanted = asked(settings, member);
  const range = rangeOf(settings, member);
  const title = h(
    "div",
    "row",
    address
      ? h("a", { href: link("skill", { at: address }), "data-key": address }, name)
      : h("strong", "", name),
    range && badge(range),
    delivery &&
      delivery !== wanted &&
      badge(delivery === "hidden" ? delivery : `now ${delivery}`, delivery),
  );
  const chip = segmented(`Delivery of ${name}`, CHOICES, wanted, (choice) =>
    trial.change(withDelivery(trial.settings, member, choice, trial.members)),
  );
  const detach = () => trial.change(without(trial.settings, member));
  return h(
    "li",
    "item",
    h("div", "summary", title, h("p", "hint", sentence(reason))),
    tokens !== undefined && h("span", "hint cost", count(tokens, "token")),
    delivery !== "hidden" && chip,
    canDetach &&
      button("", detach, { kind: "small quiet", icon: "close", label: `Detach ${name}` }),
  );
}
