// How a trial's plan spends its budget, or why there is none.

import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { failure, findings, outageNotices, waiting } from "./states.js";

/** @import { Trial } from "../lib/trial.js" */

/** @param {Trial} trial */
export function spending({ plan, error, isPlanning }) {
  const outcome = plan
    ? [outageNotices(plan.outages), budgetBar(plan), findings(plan.warnings)]
    : failure(error);
  const props = { class: "stack planned", "aria-busy": isPlanning && "true" };
  return [isPlanning && waiting("the sources"), h("div", props, outcome)];
}

/** @param {Plan} plan */
function budgetBar({ tokens, budget, limit, margin, skills }) {
  /** @param {Delivery} kind */
  const spent = (kind) =>
    skills.reduce((sum, skill) => sum + (skill.delivery === kind ? skill.tokens : 0), 0);
  const [eager, lazy, names] = [spent("eager"), spent("lazy"), spent("name-only")];
  /** @type {[string, string, number][]} */
  const parts = [
    ["fixed", "Fixed text and tools", Math.max(0, tokens - eager - lazy - names)],
    ["eager", "Eager bodies", eager],
    ["lazy", "Listing", lazy],
    ["name-only", "Names", names],
  ];
  if (budget !== null && limit !== null) {
    parts.push(["free", "Free", limit - tokens]);
    if (margin > 0) parts.push(["margin", `Margin for the model’s tokenizer`, budget - limit]);
  }
  const used = parts.filter(([, , amount]) => amount > 0);
  const segments = used.map(([kind, , amount]) => {
    const segment = h("span", kind);
    segment.style.flexGrow = String(amount);
    return segment;
  });
  const legend = used.map(([kind, label, amount]) =>
    h("li", "", h("span", `swatch ${kind}`), label, h("b", "", number(amount))),
  );
  const of = budget === null ? "with no budget" : `of ${number(budget)}`;
  return h(
    "div",
    "budget",
    h("p", "", h("strong", "", count(tokens, "token")), ` ${of}`),
    h("div", "bar", segments),
    h("ul", "legend", legend),
  );
}
