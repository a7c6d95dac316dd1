// One side of the Playground: its deliveries, and its conversation.

import { run } from "../lib/api.js";
import { add, fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { AUTO, named } from "../lib/references.js";
import { changedKeys, withLists } from "../lib/settings.js";
import { spending } from "../parts/budget.js";
import { chips } from "../parts/chips.js";
import { card, segmented } from "../parts/controls.js";
import { failure, notice } from "../parts/states.js";
import { Turn } from "./transcript.js";

/** @import { Trial } from "../lib/trial.js" */

export class Lane {
  #figures = h("div");
  #turns = h("div");
  #output = h("div", "output");
  /** The last turn that the conversation goes on from. @type {Turn | undefined} */
  #kept;
  /** @type {Turn | undefined} */
  #latest;

  /** @param {string} name @param {Trial} trial */
  constructor(name, trial) {
    this.trial = trial;
    const [title, choice, budget] = [h("span", "row"), h("div"), h("div", "body stack")];
    trial.watch(() => {
      const { plan, settings } = trial;
      const eager = plan?.skills.filter(({ delivery }) => delivery === "eager").length ?? 0;
      const isAuto = named(settings.eager).includes(AUTO);
      const share = isAuto ? "eager + auto" : `of ${number(trial.members.length)} eager`;
      const text = plan && `${number(eager)} ${share}`;
      fill(title, h("span", "letter", name), text ?? "No plan");
      fill(choice, presets(name, trial));
      fill(budget, spending(trial));
    });
    const list = chips(trial, { isEditor: false });
    this.deliveries = h("details", { open: true }, h("summary", "", "Deliveries"), list);
    this.element = card(title, choice, budget, this.deliveries, this.#output);
    this.element.ariaLabel = `Side ${name}`;
    this.clear();
  }

  clear() {
    [this.#kept, this.#latest] = [undefined, undefined];
    [this.#figures, this.#turns] = [h("div"), h("div")];
    fill(this.#output, h("p", "body hint", "The answer and each tool call will appear here."));
  }

  /**
   * Takes the place of the last message, unless that was kept. Resolves to the conversation's
   * totals if the model answers.
   * @param {string} task @param {AbortSignal} signal
   */
  async send(task, signal) {
    if (this.#latest !== this.#kept) this.#latest?.element.remove();
    const turn = new Turn(task, this.#figures, this.#kept);
    this.#latest = turn;
    add(this.#turns, turn.element);
    fill(this.#output, this.#figures, this.#turns);
    this.deliveries.open = false;
    const request = { ...this.trial.request, task, after: this.#kept?.answer };
    try {
      for await (const event of run(request, signal)) turn.take(event);
    } catch (error) {
      turn.add(signal.aborted ? notice("info", "Stopped.") : failure(error));
    }
    return turn.end();
  }

  /** Has the next message follow the last one. */
  keep() {
    this.#kept = this.#latest;
  }
}

/** @param {string} name @param {Trial} trial */
function presets(name, trial) {
  const { saved } = trial;
  /** @param {Settings["eager"]} eager @param {Settings["search_only"]} search_only */
  const preset = (eager, search_only = []) => withLists(saved, { eager, search_only });
  /** @type {[string, string, Settings][]} */
  const all = [
    ["lazy", "All lazy", preset([])],
    ["eager", "All eager", withLists(preset("all"), { always_listed: [] })],
    ["auto", "Auto", preset([AUTO], saved.search_only)],
    ["saved", "As saved", saved],
  ];
  /** @param {Settings} settings */
  const presetOf = (settings) => all.find(([, , each]) => changedKeys(each, settings).length === 0);
  const offered = all.filter((each) => presetOf(each[2]) === each);
  return segmented(
    `Preset for ${name}`,
    offered.map(([value, text]) => [value, text]),
    presetOf(trial.settings)?.[0],
    (chosen) => trial.change({ ...all.find(([value]) => value === chosen)?.[2] }),
  );
}
