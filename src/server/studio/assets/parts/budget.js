// A bar of how a plan spends its budget.

import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";

/** @param {Plan} plan */
export function budgetBar({ tokens, budget, limit, margin, skills }) {
  /** @param {Delivery} kind */
  const spent = (kind) =>
    skills.reduce((sum, skill) => sum + (skill.delivery === kind ? skill.tokens : 0), 0);
  const [eager, lazy] = [spent("eager"), spent("lazy")];
  /** @type {[string, string, number][]} */
  const parts = [
    ["fixed", "Fixed text and tools", Math.max(0, tokens - eager - lazy)],
    ["eager", "Eager bodies", eager],
    ["lazy", "Listing", lazy],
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
