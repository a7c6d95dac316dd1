// What the planner makes of an agent's settings: the budget, and the exact prompt and tools.

import { fill, h } from "../lib/dom.js";
import { spending } from "../parts/budget.js";
import { card, field, segmented, verbatim } from "../parts/controls.js";
import { turnNote } from "./transcript.js";

/** @import { Trial } from "../lib/trial.js" */

const TYPING_PAUSE = 300;

/** @param {Trial} trial */
export function budgetCard(trial) {
  const input = h("input", { inputmode: "numeric", placeholder: "None" });
  input.addEventListener("input", () =>
    trial.change({ budget: input.value.trim() || null }, TYPING_PAUSE),
  );
  const outcome = h("div", "stack");
  trial.watch(() => {
    const budget = trial.settings.budget ?? "";
    if (input.value.trim() !== budget) input.value = budget;
    fill(outcome, spending(trial));
  });
  return h("section", "card body spending", outcome, field("Budget in tokens", input));
}

/** @param {Trial} trial */
export function promptCard(trial) {
  let part = "prompt";
  const [choice, text, note] = [h("div"), verbatim(""), h("div")];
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
    text.ariaBusy = trial.isPlanning ? "true" : null;
    fill(
      note,
      plan?.turns.map((turn) => turnNote(turn, true)),
    );
  };
  trial.watch(draw);

  const task = h("input", { placeholder: "Optional" });
  task.addEventListener("input", () => {
    trial.task = task.value;
    trial.replan(TYPING_PAUSE);
  });
  const hint = "Shows the note that is added to it: entries or bodies of its likeliest skills.";
  return card(
    "What the model gets",
    choice,
    text,
    h("div", "body stack", field("For this first message", task, hint), note),
  );
}
