// The frame around the views, and opening the one that the address names.

import { get, takeToken } from "./lib/api.js";
import { add, fill, h } from "./lib/dom.js";
import { go, holdWhile, isHeld, link, remember } from "./lib/route.js";
import { button } from "./parts/controls.js";
import { ask } from "./parts/dialog.js";
import { icon } from "./parts/icons.js";
import { empty, explain, hasCode, loading, toasts } from "./parts/states.js";
import { agentsView } from "./views/agents.js";
import { deletedView } from "./views/deleted.js";
import { editorView } from "./views/editor.js";
import { playgroundView } from "./views/playground.js";
import { skillView } from "./views/skill.js";
import { skillsView } from "./views/skills.js";
import { sourcesView } from "./views/sources.js";

/** @type {Map<string, (visit: Visit) => Child | Promise<Child>>} */
const VIEWS = new Map(
  Object.entries({
    skills: skillsView,
    skill: skillView,
    edit: editorView,
    deleted: deletedView,
    sources: sourcesView,
    agents: agentsView,
    playground: playgroundView,
  }),
);
const SECTIONS = /** @type {const} */ (["skills", "sources", "agents", "playground"]);

/** A view that comes sooner than this replaces the last with no placeholder between. */
const PATIENCE = 200;

const navigation = h("nav", { "aria-label": "Sections" });
const config = h("p", "config");
const main = h("main", { tabindex: -1 });
let visit = new AbortController();
let shown = "";

async function open() {
  holdWhile(() => false);
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const url = new URL(`studio:/${location.hash.replace(/^#\/*/, "")}`);
  const name = url.pathname.slice(1);
  showSections(name);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();

  const timer = setTimeout(() => signal.aborted || fill(main, loading()), PATIENCE);
  const content = await load(name, url.searchParams, signal).catch(broken);
  clearTimeout(timer);
  if (signal.aborted) return;
  fill(main, content);
  if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
  if (shown !== name) scrollTo(0, 0);
  shown = name;
}

/** @param {string} name @param {URLSearchParams} params @param {AbortSignal} signal */
async function load(name, params, signal) {
  /** @type {Overview} */
  const overview = await get("overview", {}, signal);
  fill(config, "Config file", h("span", "mono", overview.config));
  return (VIEWS.get(name) ?? skillsView)({ params, overview, signal });
}

/** @param {unknown} error */
function broken(error) {
  if (hasCode(error, "locked")) {
    const text = "Each start of `skillbelt studio` prints a new link, which carries its key.";
    return empty("lock", "Open the link that Studio printed", explain(text));
  }
  const retry = button("Try again", () => go());
  return empty("error", "This page can’t be shown", explain(error), retry);
}

/** @param {string} view */
function showSections(view) {
  const current = SECTIONS.find((section) => section === view) ?? "skills";
  const links = SECTIONS.map((name) => {
    const props = { href: link(name), "aria-current": name === current && "page" };
    return h("a", props, icon(name), name.charAt(0).toUpperCase() + name.slice(1));
  });
  fill(navigation, links);
}

addEventListener("hashchange", async ({ oldURL, newURL }) => {
  const isNewLink = takeToken();
  if (isHeld()) {
    remember(oldURL);
    // Studio was started again, and the changes can now be saved.
    if (isNewLink) return;
    const text = h("p", "", "What you changed here hasn’t been saved.");
    if (!(await ask({ title: "Discard changes?", verb: "Discard", kind: "danger" }, text))) return;
    remember(newURL);
  }
  open();
});
addEventListener("beforeunload", (event) => isHeld() && event.preventDefault());
addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element && event.target.closest("input, textarea, dialog");
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || isTyping || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});

const logo = h("img", { src: "icon.svg", alt: "" });
const brand = h("div", "brand", logo, h("strong", "", "skillbelt"), "Studio");
add(document.body, [h("header", "sidebar", brand, navigation, config), main, toasts]);
// A view is drawn after the browser would restore its scroll position, so it does that itself.
history.scrollRestoration = "manual";
takeToken();
open();
