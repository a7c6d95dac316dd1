// An agent under settings that aren't saved, and the planner's answer to them.

import { post } from "./api.js";
import { latest } from "./dom.js";
import { changedKeys, mentioned } from "./settings.js";

export class Trial {
  /** A first message, to see its note. */
  task = "";
  /** @type {Plan | null} */
  plan = null;
  /** Why there is no plan. @type {unknown} */
  error = null;
  /** The settings that the plan or the error answers. @type {Settings | null} */
  planned = null;
  /** @type {(() => void)[]} */
  #watchers = [];

  /**
   * @param {string} agent @param {Settings} saved
   * @param {boolean} [forRun] Plans for the Playground's model instead of the agent's.
   */
  constructor(agent, saved, forRun = false) {
    this.agent = agent;
    this.saved = saved;
    this.settings = saved;
    this.forRun = forRun;
    this.replan = latest(
      async (signal) => this.#settle(await post("plan", this.request, signal), null),
      (error) => this.#settle(null, error),
    );
  }

  get request() {
    return { agent: this.agent, settings: this.settings, task: this.task, for_run: this.forRun };
  }

  /** Whether the plan in hand is still that of earlier settings. */
  get isPlanning() {
    return this.planned !== this.settings;
  }

  /** @returns {Member[]} */
  get members() {
    return this.plan?.skills ?? mentioned(this.settings);
  }

  /** Whether `members` has every skill that the settings give the agent. */
  get isWhole() {
    if (!this.plan || !this.planned) return false;
    const { unavailable, stale } = this.plan.outages;
    const changed = changedKeys(this.planned, this.settings);
    const isOtherSet = changed.some((key) => ["names", "sources", "exclude"].includes(key));
    return this.planned.enabled && unavailable.length === 0 && !stale && !isOtherSet;
  }

  /** For writing the skills out by name, where one that isn't in view would be dropped. */
  everyMember() {
    if (this.isWhole) return this.members;
    const why = "Not all of them are known until every source answers and there is a plan.";
    throw new Error(`This change lists the agent’s skills by name. ${why}`);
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
    this.planned = this.settings;
    this.#notify();
  }

  #notify() {
    for (const draw of this.#watchers) draw();
  }
}
