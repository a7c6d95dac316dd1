// Which skills an agent has, and the order in which the eager ones get the budget.

import { fill, h } from "../lib/dom.js";
import { AUTO, mentioned, named, without } from "../lib/settings.js";
import { chips } from "../parts/chips.js";
import { button, card, select } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { finder, summary } from "../parts/finder.js";
import { empty, notice } from "../parts/states.js";

/** @import { Trial } from "../lib/trial.js" */

/** Choosing from a larger catalog starts from none, rather than spelling it all out in the file. */
const MAX_KEPT = 50;

/** @param {Trial} trial @param {Source[]} sources */
export function attachedCard(trial, sources) {
  const [actions, disabled, order] = [h("div", "row"), h("div", "body"), h("div", "body stack")];
  trial.watch(() => {
    const { enabled, names } = trial.settings;
    const attach = () => attachDialog(trial, sources);
    fill(actions, scope(trial), names && button("Attach", attach, { kind: "small", icon: "plus" }));
    const enable = button("Turn on", () => trial.change({ enabled: true }), { kind: "small" });
    const off = h("div", "row spread", "Skills are turned off for this agent.", enable);
    fill(disabled, !enabled && notice("warning", off));
    fill(order, priority(trial));
  });
  return card("Skills", actions, disabled, chips(trial, { canDetach: true }), order);
}

/** Every skill of its source, or a list. @param {Trial} trial */
function scope(trial) {
  const { names, sources } = trial.settings;
  /** @type {[string, string][]} */
  const options = [
    ["chosen", "Chosen skills"],
    ["every", `Every skill in ${sources.join(", ") || "default"}`],
  ];
  return select("Which skills", options, names ? "chosen" : "every", (choice) => {
    const kept = trial.members.length > MAX_KEPT ? mentioned(trial.settings) : trial.members;
    trial.change({ names: choice === "every" ? null : kept.map(({ name }) => name) });
  });
}

/** @param {Trial} trial */
function priority(trial) {
  const { eager } = trial.settings;
  if (eager === "all") return null;
  const order = named(eager).filter((name) => name !== AUTO);
  /** @param {string[]} names @param {boolean} isAuto */
  const set = (names, isAuto) => trial.change({ eager: isAuto ? [...names, AUTO] : names });
  const items = order.map((name, at) => {
    const raise = () =>
      set(order.toSpliced(at, 1).toSpliced(at - 1, 0, name), eager.includes(AUTO));
    const look = /** @type {const} */ ({ kind: "small quiet", icon: "up", label: `Raise ${name}` });
    return h("li", "", name, at > 0 && button("", raise, look));
  });
  const auto = h("input", { type: "checkbox", checked: eager.includes(AUTO), "data-key": "auto" });
  auto.addEventListener("change", () => set(order, auto.checked));
  return [
    order.length > 1 && [
      h("p", "hint", "Eager skills get the budget in this order:"),
      h("ol", "order", items),
    ],
    h("label", "row", auto, "Also inline the likeliest skills for each task"),
  ];
}

/** @param {Trial} trial @param {Source[]} sources */
function attachDialog(trial, sources) {
  const home = trial.settings.sources[0] ?? "default";
  /** @param {Summary} skill */
  const row = (skill) => {
    // With `--source`, Studio's names for the sources aren't the file's.
    const isAtHome = skill.source === home || !sources.some(({ name }) => name === home);
    const reference = isAtHome && !skill.shadowed ? skill.name : skill.address;
    const find = () => trial.members.find(({ address }) => address === skill.address);
    const checked = !!find() || trial.settings.names?.includes(reference);
    const box = h("input", { type: "checkbox", checked });
    box.addEventListener("change", () => {
      const { settings } = trial;
      if (box.checked) trial.change({ names: [...(settings.names ?? []), reference] });
      else trial.change(without(settings, find() ?? skill));
    });
    return h("label", "item", box, summary(skill));
  };
  const whenEmpty = empty("skills", "No skills yet", "Add some under Skills first.");
  const done = button("Done", () => element.close(), { kind: "primary" });
  const filter = { query: "", source: "" };
  const element = dialog(
    "Attach skills",
    finder({ sources, filter, row, whenEmpty }),
    h("footer", "", done),
  );
}
