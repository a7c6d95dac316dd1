// Saving an agent, without losing what was changed meanwhile on the page or in the file.

import { get, post } from "../lib/api.js";
import { fill, focusAround, h } from "../lib/dom.js";
import { go } from "../lib/route.js";
import { changedKeys, rebased } from "../lib/settings.js";
import { button } from "../parts/controls.js";
import { failure, hasCode, notice, sentence, toast, waiting } from "../parts/states.js";

/** @import { Trial } from "../lib/trial.js" */

/** Hidden while nothing is changed. @param {Trial} trial @param {string} config */
export function saveBar(trial, config) {
  const { agent } = trial;
  const problem = h("div");
  /** Makes `saved` what the file has, and keeps what the page has changed since `from`.
   * @param {Settings} from @param {Settings} saved */
  const moveOn = (from, saved) => {
    trial.saved = saved;
    trial.change(rebased(from, trial.settings, saved));
  };
  const save = async () => {
    const { settings, saved: base } = trial;
    fill(problem, waiting("the sources"));
    try {
      moveOn(settings, await post("agent", { agent, settings, base }));
      fill(problem);
      toast(`Saved ${agent}`);
    } catch (error) {
      fill(problem, failure(error));
      if (hasCode(error, "conflict")) fill(problem, conflict(await get("agent", { agent })));
    }
  };
  /** @param {Settings | null} theirs */
  const conflict = (theirs) => {
    if (!theirs) return failure(`\`${agent}\` is no longer in the file, so nothing was saved.`);
    const overwrite = () => {
      moveOn(trial.saved, theirs);
      return save();
    };
    const text = h(
      "div",
      "summary",
      h("strong", "", "Someone changed this agent in the file."),
      changedKeys(trial.saved, theirs).map((key) => h("p", "", describe(trial, theirs, key))),
    );
    return notice("warning", h("div", "row spread", text, button("Save over theirs", overwrite)));
  };
  const actions = h(
    "div",
    "row",
    button("Discard", () => go()),
    button("Save", save, { kind: "primary" }),
  );
  const text = h("p", "", sentence(`Unsaved changes to \`${config}\``));
  const bar = h("div", "card savebar stack", problem, h("div", "row spread", text, actions));
  let shown = trial.settings;
  trial.watch(() => {
    if (shown !== trial.settings) fill(problem);
    shown = trial.settings;
    const hadFocus = bar.contains(document.activeElement);
    bar.hidden = changedKeys(trial.saved, trial.settings).length === 0;
    if (bar.hidden && hadFocus) focusAround(bar);
  });
  return bar;
}

/** One of their changes, and what saving does with it.
 * @param {Trial} trial @param {Settings} theirs @param {keyof Settings} key */
function describe({ saved, settings }, theirs, key) {
  /** @param {Settings} of */
  const value = (of) => `\`${Array.isArray(of[key]) ? `[${of[key].join(", ")}]` : of[key]}\``;
  const [now, after] = [value(theirs), value(rebased(saved, settings, theirs))];
  const change = theirs[key] === null ? "is now left out" : `is now ${now}`;
  const fate = now === after ? "which saving keeps" : `and saving makes it ${after}`;
  return sentence(`\`${key}\` ${change}, ${fate}.`);
}
