// An agent under settings that aren't saved, and the planner's answer to them.

import { post } from "./api.js";
import { latest } from "./dom.js";
import { mentioned } from "./settings.js";

export class Trial {
  /** The first message. */
  task = "";
  /** @type {Plan | null} */
  plan = null;
  /** Why there is no plan. @type {unknown} */
  error = null;
  /** @type {(() => void)[]} */
  #watchers = [];

  /** @param {string} agent @param {Settings} settings */
  constructor(agent, settings) {
    this.agent = agent;
    this.settings = settings;
    this.replan = latest(
      async (signal) => this.#settle(await post("plan", this.request, signal), null),
      (error) => this.#settle(null, error),
    );
  }

  get request() {
    return { agent: this.agent, settings: this.settings, task: this.task };
  }

  /** @returns {Member[]} */
  get members() {
    return this.plan?.skills ?? mentioned(this.settings);
  }

  /** @param {Partial<Settings>} change @param {number} [pause] */
  change(change, pause) {
    this.settings = { ...this.settings, ...change };
    this.#notify();
    this.replan(pause);
  }

  /** Calls `draw` now, and whenever the settings or the plan change. @param {() => void} draw */
  watch(draw) {
    this.#watchers.push(draw);
    draw();
  }

  /** @param {Plan | null} plan @param {unknown} error */
  #settle(plan, error) {
    this.plan = plan;
    this.error = error;
    this.#notify();
  }

  #notify() {
    for (const draw of this.#watchers) draw();
  }
}
