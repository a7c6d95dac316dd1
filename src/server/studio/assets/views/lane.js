// One side of the Playground: its deliveries, and its run.

import { run } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { AUTO } from "../lib/settings.js";
import { budgetBar } from "../parts/budget.js";
import { chips } from "../parts/chips.js";
import { card, segmented } from "../parts/controls.js";
import { failure, notice } from "../parts/states.js";
import { Transcript } from "./transcript.js";

/** @import { Trial } from "../lib/trial.js" */

/** @param {string} name @param {Trial} trial @param {Settings} saved */
export function lane(name, trial, saved) {
  const [title, choice, spending] = [h("span", "row"), h("div"), h("div", "body")];
  const output = h(
    "div",
    "output",
    h("p", "body hint", "The answer and each tool call will appear here."),
  );
  trial.watch(() => {
    const { plan, error } = trial;
    const eager = trial.members.filter(({ delivery }) => delivery === "eager").length;
    fill(
      title,
      h("span", "letter", name),
      `${number(eager)} of ${number(trial.members.length)} eager`,
    );
    fill(choice, presets(name, trial, saved));
    fill(spending, plan ? budgetBar(plan) : failure(error));
  });
  const deliveries = h(
    "details",
    { open: true },
    h("summary", "", "Deliveries"),
    chips(trial, { canDetach: false }),
  );
  const element = card(title, choice, spending, deliveries, output);
  element.ariaLabel = `Side ${name}`;

  /** Resolves to the totals, if the run finishes. @param {string} task @param {AbortSignal} signal */
  const send = async (task, signal) => {
    const transcript = new Transcript();
    fill(output, transcript.element);
    deliveries.open = false;
    trial.task = task;
    try {
      for await (const event of run(trial.request, signal)) transcript.take(event);
    } catch (error) {
      transcript.add(signal.aborted ? notice("info", "Stopped.") : failure(error));
    }
    // Afterwards, so that planning for the message doesn't count towards either side's time.
    trial.replan();
    return transcript.end();
  };
  return { element, send };
}

/** @param {string} name @param {Trial} trial @param {Settings} saved */
function presets(name, trial, saved) {
  /** @type {[string, string, Settings["eager"]][]} */
  const all = [
    ["lazy", "All lazy", []],
    ["eager", "All eager", "all"],
    ["auto", "Auto", [AUTO]],
    ["saved", "As saved", saved.eager],
  ];
  /** @param {Settings["eager"]} eager */
  const presetOf = (eager) =>
    all.find(([, , each]) => JSON.stringify(each) === JSON.stringify(eager));
  const offered = all.filter((preset) => presetOf(preset[2]) === preset);
  return segmented(
    `Preset for ${name}`,
    offered.map(([value, text]) => [value, text]),
    presetOf(trial.settings.eager)?.[0],
    (chosen) => {
      const eager = all.find(([value]) => value === chosen)?.[2];
      trial.change({ eager, search_only: chosen === "saved" ? saved.search_only : [] });
    },
  );
}
