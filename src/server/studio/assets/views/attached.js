// Which skills an agent has, and the order in which the eager ones get the budget.

import { fill, h } from "../lib/dom.js";
import { AUTO, covering, named, naming, referenceTo } from "../lib/references.js";
import { attached, detached, singledOut, unlisted, withLists } from "../lib/settings.js";
import { chips } from "../parts/chips.js";
import { button, card, select } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { finder, summary } from "../parts/finder.js";
import { empty, notice } from "../parts/states.js";

/** @import { Trial } from "../lib/trial.js" */
/** @typedef {{names: string[], sources: string[]}} List */

/** @param {Trial} trial @param {Source[]} sources */
export function attachedCard(trial, sources) {
  const [actions, disabled, order] = [h("div", "row"), h("div", "body"), h("div", "body stack")];
  const scope = scopeChooser(trial, sources);
  trial.watch(() => {
    const { enabled, names } = trial.settings;
    const attach = () => attachDialog(trial, sources);
    fill(actions, scope(), names && button("Attach", attach, { kind: "small", icon: "plus" }));
    const enable = button("Turn on", () => trial.change({ enabled: true }), { kind: "small" });
    const off = h("div", "row spread", "Skills are turned off for this agent.", enable);
    fill(disabled, !enabled && notice("warning", off));
    fill(order, withoutRows(trial), priority(trial), otherKeys(trial));
  });
  return card("Skills", actions, disabled, chips(trial, { isEditor: true }), order);
}

/**
 * Makes what draws the choice between a list and every skill of some sources. It remembers the
 * list, for coming back to it.
 * @param {Trial} trial @param {Source[]} all
 */
function scopeChooser(trial, all) {
  /** @type {List | undefined} */
  let list;
  /** @param {string[]} sources */
  const label = (sources) => `Every skill in ${sources.join(", ") || "default"}`;
  /** Adds the skills that were given a delivery since the list was left. @param {List} list */
  const widened = ({ names, sources }) => {
    const [own, isSame] = [
      singledOut(trial.settings),
      label(sources) === label(trial.settings.sources),
    ];
    const added = (trial.plan?.skills ?? [])
      .filter((member) => own.some(naming(member)))
      .filter((member) => !names.some(naming(member)) && !names.some(covering(member)))
      .map((member) => (isSame ? referenceTo(member) : (member.address ?? member.name)));
    return { names: [...names, ...added], sources };
  };
  return () => {
    const { names, sources } = trial.settings;
    // With `--source`, Studio's names for the sources aren't the file's.
    const inFile = all.filter(({ name, removable }) => removable || name === "default");
    const each = inFile.map(({ name }) => name);
    const sets = [...each.map((name) => [name]), ...(each.length > 1 ? [each] : [])];
    const scopes = new Map([...sets, sources, trial.saved.sources].map((set) => [label(set), set]));
    /** @param {string} choice */
    const choose = (choice) => {
      const scope = scopes.get(choice);
      if (names) list = { names, sources };
      /** @param {Partial<Settings>} lists */
      const change = (lists) => trial.change(withLists(trial.settings, lists, trial.saved));
      if (scope && label(scope) === label(sources)) return change({ names: null });
      if (scope) return trial.change({ names: null, sources: scope });
      // The choice is drawn again first, in case the skills can't be listed.
      trial.change({});
      change(list ? widened(list) : { names: trial.everyMember().map(referenceTo) });
    };
    const options = ["Chosen skills", ...scopes.keys()];
    return select(
      "Which skills",
      options.map((text) => [text, text]),
      names ? "Chosen skills" : label(sources),
      choose,
    );
  };
}

/** What the settings name that the list of skills doesn't show. @param {Trial} trial */
function withoutRows(trial) {
  const { plan, planned, settings } = trial;
  /** @param {string} title @param {string[]} names @param {string} verb
   * @param {(name: string) => Partial<Settings>} without */
  const group = (title, names, verb, without) => {
    const items = names.map((name) => {
      const look = /** @type {const} */ ({ kind: "small quiet", icon: "close" });
      const remove = () => trial.change(without(name));
      return h("li", "", name, button("", remove, { ...look, label: `${verb} ${name}` }));
    });
    return items.length > 0 && [h("p", "hint", title), h("ul", "order", items)];
  };
  const others = plan && planned ? unlisted(planned, plan.skills) : [];
  return [
    group("Also in its lists:", others, "Detach", (name) => detached(settings, { name })),
    group("Excluded:", settings.exclude, "Stop excluding", (name) => ({
      exclude: settings.exclude.filter((other) => other !== name),
    })),
  ];
}

/** The settings that only the file can change. @param {Trial} trial */
function otherKeys({ plan }) {
  const keys = Object.entries(plan?.other_keys ?? {}).map(([key, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return h("code", "", `${key}: ${text}`);
  });
  return keys.length > 0 && h("p", "row hint", "Also set in the file:", keys);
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
    h("label", "row", auto, "Also inline the likeliest skills for each message"),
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
    const member = { name: reference, address: skill.address };
    const find = () => trial.members.find(({ address }) => address === skill.address);
    const checked = !!find() || named(trial.settings.names).some(naming(member));
    const box = h("input", { type: "checkbox", checked });
    box.addEventListener("change", () => {
      if (box.checked) trial.change(attached(trial, member, reference));
      else trial.change(detached(trial.settings, find() ?? member));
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
