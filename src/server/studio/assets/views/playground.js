// One message under two deliveries, side by side. Nothing here is saved.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { named } from "../lib/settings.js";
import { Trial } from "../lib/trial.js";
import { badge, button, heading, select } from "../parts/controls.js";
import { notice, sentence } from "../parts/states.js";
import { lane } from "./lane.js";

/** @import { Totals } from "./transcript.js" */

/** Stands in where the config has no agent. It is only ever planned, never saved. */
const NO_AGENT = "(playground)";
/** With more skills than this, inlining them all by default could cost real money. */
const FEW = 20;

/** @param {Visit} visit */
export async function playgroundView({ params, overview, signal }) {
  const agent = params.get("agent") ?? overview.agents[0] ?? NO_AGENT;
  /** @type {Settings} */
  const saved = await get("agent", { agent }, signal);
  if (agent === NO_AGENT) {
    Object.assign(saved, { names: null, sources: overview.sources.map(({ name }) => name) });
  }
  const lazy = new Trial(agent, { ...saved, eager: [] });
  await lazy.replan();
  const hasEager = saved.eager === "all" || named(saved.eager).length > 0;
  const suggested = lazy.members.length > FEW || saved.search_only === "all" ? ["auto"] : "all";
  const eager = new Trial(agent, { ...saved, eager: hasEager ? saved.eager : suggested });
  await eager.replan();
  const lanes = [lane("A", lazy, saved), lane("B", eager, saved)];

  /** @type {[string, string][]} */
  const agents = overview.agents.map((name) => [name, name]);
  agents.push([NO_AGENT, "Every skill"]);
  const { label, scripted } = overview.model;
  const advice =
    "A scripted model answers, by matching words. The prompts, tools and rounds are real. " +
    "For a real model, start `skillbelt studio` with its key or with `--base-url`.";
  return [
    heading(
      "Playground",
      "Send one message under two deliveries, and compare what each costs.",
      badge(scripted ? "Scripted model" : label, scripted ? "large warning" : "large"),
      select("Agent", agents, agent, (chosen) => go(link("playground", { agent: chosen }))),
    ),
    scripted && notice("info", sentence(advice)),
    composer(lanes, signal),
    h(
      "div",
      "halves lanes",
      lanes.map(({ element }) => element),
    ),
  ];
}

/** @param {ReturnType<typeof lane>[]} lanes @param {AbortSignal} leaving */
function composer(lanes, leaving) {
  const placeholder = "Ask something that one of the skills covers";
  const message = h("textarea", { rows: 1, required: true, "aria-label": "Message", placeholder });
  const actions = h("div", "row");
  const verdict = h("p", { class: "verdict", role: "status" });
  /** @type {AbortController | null} */
  let running = null;

  const draw = () => {
    const stop = () => running?.abort();
    fill(
      actions,
      running
        ? button("Stop", stop, { icon: "stop", key: "send" })
        : button("Send to both", send, { kind: "primary", icon: "playground", key: "send" }),
    );
  };
  const send = async () => {
    message.value = message.value.trim();
    if (running || !message.reportValidity()) return;
    running = new AbortController();
    const signal = AbortSignal.any([running.signal, leaving]);
    fill(verdict);
    draw();
    const [a, b] = await Promise.all(lanes.map(({ send }) => send(message.value, signal)));
    fill(verdict, a && b && compare(a, b));
    running = null;
    draw();
  };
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
