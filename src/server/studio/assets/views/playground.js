// One conversation under two deliveries, side by side. Nothing here is saved.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { named } from "../lib/references.js";
import { go, link } from "../lib/route.js";
import { changedKeys, NO_SKILLS, withLists } from "../lib/settings.js";
import { Trial } from "../lib/trial.js";
import { badge, button, heading, select } from "../parts/controls.js";
import { notice, sentence } from "../parts/states.js";
import { noSuchAgent } from "./agents.js";
import { Lane } from "./lane.js";

/** @import { Totals } from "./transcript.js" */

/** Stands in where the config has no agent. It is only ever planned, never saved. */
const NO_AGENT = "(playground)";
/** With more skills than this, inlining them all by default could cost real money. */
const FEW = 20;

/** What is in the message box. It outlives the view, as for trying it on another agent. */
let typed = "";

/** @param {Visit} visit */
export async function playgroundView({ params, overview, signal }) {
  const agent = params.get("agent") ?? overview.agents[0] ?? NO_AGENT;
  /** @type {[string, string][]} */
  const agents = overview.agents.map((name) => [name, name]);
  agents.push([NO_AGENT, "Every skill"]);
  const { label, scripted } = overview.model;
  const everySkill = {
    ...NO_SKILLS,
    names: null,
    sources: overview.sources.map(({ name }) => name),
  };
  /** @type {Settings | null} */
  const saved = agent === NO_AGENT ? everySkill : await get("agent", { agent }, signal);
  if (!saved) agents.unshift([agent, agent]);
  const title = heading(
    "Playground",
    "Hold one conversation under two deliveries, and compare what each costs.",
    badge(scripted ? "Scripted model" : label, scripted ? "large warning" : "large"),
    select("Agent", agents, agent, (chosen) => go(link("playground", { agent: chosen }))),
  );
  if (!saved) return [title, noSuchAgent(agent, overview.config)];

  const [lazy, eager] = [new Trial(agent, saved, true), new Trial(agent, saved, true)];
  lazy.settings = withLists(saved, { eager: [] });
  await lazy.replan();
  if (saved.eager !== "all" && named(saved.eager).length === 0) {
    const isFew = lazy.isWhole && lazy.members.length <= FEW && saved.search_only !== "all";
    eager.settings = { ...saved, eager: isFew ? "all" : ["auto"] };
  }
  await eager.replan();
  const lanes = [new Lane("A", lazy), new Lane("B", eager)];

  const advice =
    "A scripted model answers, by matching words. The prompts, tools and rounds are real. " +
    "For a real model, start `skillbelt studio` with its key or with `--base-url`.";
  const sides = lanes.map(({ element }) => element);
  return [
    title,
    scripted && notice("info", sentence(advice)),
    composer(lanes, signal),
    h("div", "halves lanes", sides),
  ];
}

/** @param {Lane[]} lanes @param {AbortSignal} leaving */
function composer(lanes, leaving) {
  const message = h("textarea", { rows: 1, required: true, "aria-label": "Message" }, typed);
  const actions = h("div", "row");
  const verdict = h("p", { class: "verdict", role: "status" });
  /** @type {AbortController | null} */
  let running = null;
  /** The messages that both sides have answered. @type {string[]} */
  let answered = [];

  const draw = () => {
    const isBegun = answered.length > 0;
    message.placeholder = isBegun ? "Follow up" : "Ask something that one of the skills covers";
    fill(
      actions,
      isBegun && button("Start over", startOver, { kind: "quiet", icon: "undo" }),
      running
        ? button("Stop", () => running?.abort(), { icon: "stop", key: "send" })
        : button("Send to both", send, { kind: "primary", icon: "playground", key: "send" }),
    );
  };
  /** The first message is offered again, since it is likely to be tried again. */
  const startOver = () => {
    running?.abort();
    message.value ||= answered[0] ?? "";
    [running, answered] = [null, []];
    for (const lane of lanes) lane.clear();
    fill(verdict);
    draw();
  };
  const send = async () => {
    const task = message.value.trim();
    message.value = task;
    if (running || !message.reportValidity()) return;
    const own = new AbortController();
    running = own;
    fill(verdict);
    draw();
    const signal = AbortSignal.any([own.signal, leaving]);
    const [a, b] = await Promise.all(lanes.map((lane) => lane.send(task, signal)));
    if (running !== own) return;
    running = null;
    if (a && b) {
      answered.push(task);
      for (const lane of lanes) lane.keep();
      if (message.value === task) message.value = "";
    }
    fill(verdict, a && b ? compare(a, b) : "There is nothing to compare until both sides answer.");
    draw();
  };

  // A run says nothing of other settings than its own.
  for (const { trial } of lanes) {
    let { settings } = trial;
    trial.watch(() => {
      if (changedKeys(settings, trial.settings).length > 0) startOver();
      settings = trial.settings;
    });
  }
  leaving.addEventListener("abort", () => {
    typed = message.value || (answered[0] ?? "");
  });
  message.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  });
  draw();
  return [h("div", "composer", message, actions), verdict];
}

/** @param {Totals} a @param {Totals} b */
function compare(a, b) {
  /** @param {number} change @param {(amount: number) => string} show @param {string} same */
  const by = (change, show, same) =>
    change === 0
      ? same
      : h("strong", "", `${show(Math.abs(change))} ${change < 0 ? "less" : "more"}`);
  return [
    "Against A, B took ",
    by(b.rounds - a.rounds, (n) => count(n, "round"), "as many rounds"),
    ", ",
    by(b.input - a.input, (n) => count(n, "input token"), "as many input tokens"),
    " and ",
    by(b.ms - a.ms, duration, "as long"),
    ".",
  ];
}
