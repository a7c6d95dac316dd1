// A search over every source. The server ranks and pages, so the page's work doesn't grow with
// the catalog.

import { get } from "../lib/api.js";
import { add, fill, h, latest } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { badge, button, searchBox, select, sourceOptions } from "./controls.js";
import { empty, failure, loading, outageNotices } from "./states.js";

const TYPING_PAUSE = 80;

/**
 * @param {object} options
 * @param {Source[]} options.sources
 * @param {{query: string, source: string}} options.filter Changed as the user types.
 * @param {(skill: Summary) => Child} options.row
 * @param {Child} options.whenEmpty
 * @param {() => void} [options.onFilter]
 * @param {number} [options.atLeast] How many to show at first.
 * @param {() => void} [options.onReady]
 */
export function finder({ sources, filter, row, whenEmpty, onFilter, atLeast = 0, onReady }) {
  const results = h("div", "stack results", loading());
  const total = h("span", { class: "hint total", role: "status" });
  let hasLoaded = false;

  const search = latest(
    async (signal) => {
      /** @type {Found} */
      const found = await get("skills", { ...filter, reuse: hasLoaded }, signal);
      while (!hasLoaded && found.skills.length < Math.min(atLeast, found.total)) {
        const query = { ...filter, reuse: true, offset: found.skills.length };
        const { skills, total } = await get("skills", query, signal);
        Object.assign(found, { skills: [...found.skills, ...skills], total });
      }
      fill(total, count(found.total, "skill"));
      fill(results, outageNotices(found.outages), found.total > 0 ? pages(found) : nothing());
      if (!hasLoaded) onReady?.();
      hasLoaded = true;
    },
    (error) => fill(results, failure(error)),
  );

  const nothing = () =>
    filter.query.trim()
      ? empty("search", "No skill matches", "Try other words, or another source.")
      : whenEmpty;

  /** @param {Found} first */
  function pages(first) {
    const query = { ...filter, reuse: true };
    const [list, footer] = [h("ul", "card list"), h("div", "row centre")];
    /** @param {Found} page */
    const append = (page) => {
      const items = page.skills.map((skill) => h("li", "", row(skill)));
      add(list, items);
      const offset = list.childElementCount;
      const more = async () => append(await get("skills", { ...query, offset }));
      const text = `Show more (${number(page.total - offset)} left)`;
      fill(footer, offset < page.total && button(text, more, { key: "more" }));
    };
    append(first);
    return [list, footer];
  }

  /** @param {Partial<typeof filter>} change */
  const refine = (change) => {
    Object.assign(filter, change);
    atLeast = 0;
    onFilter?.();
    search(TYPING_PAUSE);
  };
  /** @type {[string, string][]} */
  const options = [["", "All sources"], ...sourceOptions(sources)];
  const toolbar = h(
    "div",
    "toolbar",
    searchBox("Search skills", filter.query, (query) => refine({ query })),
    sources.length > 1 && select("Source", options, filter.source, (source) => refine({ source })),
    total,
  );
  search();
  return h("div", "stack finder", toolbar, results);
}

/** @param {Summary} skill */
export function summary({ name, source, description, hidden, shadowed }) {
  const badges = [
    badge(source),
    hidden && badge("hidden"),
    shadowed && badge("shadowed", "warning"),
  ];
  const title = h("div", "row", h("strong", "", name), badges);
  return h("div", "summary", title, h("p", "clamp", description));
}
