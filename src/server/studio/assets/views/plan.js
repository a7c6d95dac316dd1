// What the planner makes of an agent's settings: the budget, and the exact prompt and tools.

import { fill, h } from "../lib/dom.js";
import { budgetBar } from "../parts/budget.js";
import { card, field, segmented, verbatim } from "../parts/controls.js";
import { failure, findings } from "../parts/states.js";

/** @import { Trial } from "../lib/trial.js" */

const TYPING_PAUSE = 300;

/** @param {Trial} trial */
export function budgetCard(trial) {
  const value = trial.settings.budget;
  const input = h("input", { inputmode: "numeric", placeholder: "None", value });
  input.addEventListener("input", () =>
    trial.change({ budget: input.value.trim() || null }, TYPING_PAUSE),
  );
  const outcome = h("div", "stack");
  trial.watch(() => {
    const { plan, error } = trial;
    fill(outcome, plan ? [budgetBar(plan), findings(plan.warnings)] : failure(error));
  });
  return h("section", "card body spending", outcome, field("Budget in tokens", input));
}

/** @param {Trial} trial */
export function promptCard(trial) {
  let part = "prompt";
  const [choice, text] = [h("div"), verbatim("")];
  const draw = () => {
    const { plan } = trial;
    /** @type {[string, string][]} */
    const parts = [
      ["prompt", "Prompt"],
      ["tools", `Tools (${plan?.tools.length ?? 0})`],
    ];
    const choose = (/** @type {string} */ chosen) => {
      part = chosen;
      draw();
    };
    fill(choice, segmented("Part", parts, part, choose));
    const content = part === "prompt" ? plan?.prompt : JSON.stringify(plan?.tools, null, 2);
    const nothing = plan ? "Nothing is added to its requests." : "These settings have no plan.";
    fill(text, plan?.prompt ? content : h("span", "hint", nothing));
  };
  trial.watch(draw);

  const task = h("input", { placeholder: "Optional" });
  task.addEventListener("input", () => {
    trial.task = task.value;
    trial.replan(TYPING_PAUSE);
  });
  const hint = "It matters when skills are inlined automatically, or don’t all fit in the listing.";
  return card(
    "What the model gets",
    choice,
    text,
    h("div", "body", field("For this first message", task, hint)),
  );
}
