// Reading and changing the lists in an agent's settings. What comes of them is the planner's to say.
// A change that is taken back gives the saved lists again, with their order and their ranges.

import {
  AUTO,
  covering,
  idOf,
  isGlob,
  named,
  naming,
  namingAny,
  pinOf,
  referenceTo,
} from "./references.js";

/** @import { Trial } from "./trial.js" */

/** Each list with what it asks for, in order of precedence. */
const LISTS = /** @type {const} */ ([
  ["eager", "eager"],
  ["always_listed", "listed"],
  ["search_only", "search-only"],
]);

/** @type {Settings} */
export const NO_SKILLS = {
  enabled: true,
  sources: [],
  names: [],
  exclude: [],
  pin: [],
  eager: [],
  always_listed: [],
  search_only: [],
  budget: null,
};

/** The skills that the settings name, so that they can be mended when there is no plan.
 * @param {Settings} settings */
export function mentioned(settings) {
  const attached = [...new Set(named(settings.names).map(idOf))];
  /** @type {Member[]} */
  const members = attached.map((name) => ({ name }));
  for (const id of singledOut(settings)) {
    if (members.some((member) => naming(member)(id))) continue;
    // One list may have `team/a` where another has `a`.
    const same = members.find(({ name }) => name.endsWith(`/${id}`) || id.endsWith(`/${name}`));
    if (!same || same.address) members.push({ name: id });
    else if (id.includes("/")) same.address = id;
    else Object.assign(same, { name: id, address: same.name });
  }
  return members;
}

/** What the settings attach or name that has no row in the plan: globs, and withdrawn skills.
 * @param {Settings} settings @param {Member[]} members */
export function unlisted(settings, members) {
  const ids = new Set([...named(settings.names).map(idOf), ...singledOut(settings)]);
  const isListed = namingAny(members);
  return [...ids].filter((id) => !isListed(id));
}

/** The skills that have a delivery or a range of their own. @param {Settings} settings */
export function singledOut(settings) {
  const ids = [...LISTS.flatMap(([key]) => named(settings[key])), ...settings.pin].map(idOf);
  return ids.filter((id) => id !== AUTO && !isGlob(id));
}

/** The delivery that the settings ask for.
 * @param {Settings} settings @param {Member} member @returns {Wish} */
export function asked(settings, member) {
  for (const test of [naming(member), covering(member)]) {
    const found = LISTS.find(([key]) => named(settings[key]).some(test));
    if (found) return found[1];
  }
  return LISTS.find(([key]) => settings[key] === "all")?.[1] ?? "lazy";
}

/** The range that the settings hold a skill to. @param {Settings} settings @param {Member} member */
export function rangeOf(settings, member) {
  const lists = [settings.names, settings.pin, ...LISTS.map(([key]) => settings[key])];
  const pinned = lists.flatMap(named).filter(pinOf);
  return (pinned.find(naming(member)) ?? pinned.find(covering(member)))?.split("@")[1];
}

/** @param {Trial} trial @param {Member} member @param {Wish} wanted @returns {Settings} */
export function withDelivery(trial, member, wanted) {
  const { settings, saved } = trial;
  if (asked(settings, member) === wanted) return settings;
  const [next, isMember] = [{ ...settings }, naming(member)];
  for (const [key, wish] of LISTS) {
    const list = settings[key];
    if (list === "all") continue;
    const others = list.filter((reference) => !isMember(reference));
    // A range outlives the delivery that it was written with.
    next.pin = [...next.pin, ...list.filter(isMember).filter(pinOf)];
    next[key] = wish === wanted ? putBack(others, named(saved[key]), member) : others;
    const isBack = (/** @type {string} */ pin) => isMember(pin) && named(next[key]).includes(pin);
    next.pin = next.pin.filter((pin) => saved.pin.includes(pin) || !isBack(pin));
  }
  for (const [key, wish] of LISTS) {
    if (wish !== wanted && asked(next, member) === wish) {
      const spelled = spelledOut(trial, settings, key, member);
      next[key] = spelled.filter((each) => !isMember(each));
      next.pin = [...new Set([...next.pin, ...spelled.filter(isMember).filter(pinOf)])];
    } else if (wish === wanted && trial.isWhole && asked(saved, member) === wish) {
      const before = spelledOut(trial, saved, key, member).toSorted();
      const isAsSaved = String(before) === String(named(next[key]).toSorted());
      if (isAsSaved && !named(saved[key]).some(isMember))
        Object.assign(next, { [key]: saved[key] });
    }
  }
  return next;
}

/**
 * `settings` with other lists. A range outlives the list that it was written in, as a pin.
 * @param {Settings} settings @param {Partial<Settings>} lists @param {Settings} saved
 * @returns {Settings}
 */
export function withLists(settings, lists, saved = settings) {
  /** @param {Settings} it */
  const ranged = (it) => [it.names, ...LISTS.map(([key]) => it[key])].flatMap(named).filter(pinOf);
  const next = { ...settings, ...lists };
  const [pins, listed] = [new Set([...next.pin, ...ranged(settings)]), new Set(ranged(next))];
  return { ...next, pin: [...pins].filter((pin) => saved.pin.includes(pin) || !listed.has(pin)) };
}

/** @param {Trial} trial @param {Member} member @param {string} reference @returns {Settings} */
export function attached({ settings, saved }, member, reference) {
  const isMember = naming(member);
  const isCovered = !settings.names || settings.names.some(covering(member));
  const names = putBack(named(settings.names), named(saved.names), member, reference);
  const next = { ...settings };
  for (const [key] of LISTS) {
    const [list, before] = [settings[key], named(saved[key])];
    const isLost = list !== "all" && before.some(isMember) && !list.some(isMember);
    if (isLost) next[key] = putBack(list, before, member);
  }
  return {
    ...next,
    names: isCovered && !named(saved.names).some(isMember) ? settings.names : names,
    exclude: settings.exclude.filter((each) => !isMember(each)),
    pin: [...new Set([...settings.pin, ...saved.pin.filter(isMember)])],
  };
}

/** @param {Settings} settings @param {Member} member @returns {Settings} */
export function detached(settings, member) {
  const { name, address = name } = member;
  const ids = named(settings.names).map(idOf);
  const exact = ids.indexOf(address.toLowerCase());
  const at = exact >= 0 ? exact : ids.findIndex(naming({ name: name.replace(/.*\//, "") }));
  /** @param {string[]} list */
  const drop = (list) => list.filter((reference) => !naming(member)(reference));
  const names = settings.names?.filter((_, index) => index !== at) ?? null;
  // A skill of the plan that no list names is there through a glob, or as one of every skill.
  const stays = member.delivery && (!names || names.some(covering(member)));
  const exclude = stays ? [...drop(settings.exclude), referenceTo(member)] : settings.exclude;
  const next = { ...settings, names, exclude, pin: drop(settings.pin) };
  for (const [key] of LISTS) if (next[key] !== "all") next[key] = drop(named(next[key]));
  return next;
}

/**
 * What `mine` changed of `base`, done to `theirs`. Lists are merged item by item.
 * @param {Settings} base @param {Settings} mine @param {Settings} theirs @returns {Settings}
 */
export function rebased(base, mine, theirs) {
  const entries = changedKeys(base, mine).map((key) => {
    const [before, own, other] = [base[key], mine[key], theirs[key]];
    if (!Array.isArray(before) || !Array.isArray(own) || !Array.isArray(other)) return [key, own];
    const [had, has, isMine] = [new Set(before), new Set(other), new Set(own)];
    const common = own.filter((item) => had.has(item));
    if (String(common) === String(before.filter((item) => isMine.has(item)))) {
      // Their order stands, unless mine is a new one.
      const left = other.filter((item) => isMine.has(item) || !had.has(item));
      return [key, [...left, ...own.filter((item) => !had.has(item) && !has.has(item))]];
    }
    const kept = own.filter((item) => has.has(item) || !had.has(item));
    return [key, [...kept, ...other.filter((item) => !had.has(item) && !isMine.has(item))]];
  });
  return { ...theirs, ...Object.fromEntries(entries) };
}

/** @param {Settings} before @param {Settings} after */
export function changedKeys(before, after) {
  const keys = /** @type {(keyof Settings)[]} */ (Object.keys(before));
  return keys.filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
}

/**
 * `list` with `member`, written and placed as in `saved` if that has it.
 * @param {string[]} list @param {string[]} saved @param {Member} member
 */
function putBack(list, saved, member, reference = referenceTo(member)) {
  const at = saved.findIndex(naming(member));
  if (at < 0) return [...list, reference];
  const later = new Set(saved.slice(at + 1));
  const before = list.findIndex((each) => later.has(each));
  return list.toSpliced(before < 0 ? list.length : before, 0, saved[at] ?? reference);
}

/**
 * One list, with each skill by name in place of an `all` or a glob that takes in `member`.
 * @param {Trial} trial @param {Settings} settings
 * @param {(typeof LISTS)[number][0]} key @param {Member} member
 */
function spelledOut(trial, settings, key, member) {
  const list = settings[key] === "all" ? ["*"] : settings[key];
  const wish = LISTS.find(([each]) => each === key)?.[1];
  return list.flatMap((reference) => {
    if (!covering(member)(reference)) return reference;
    const covered = trial.everyMember().filter((each) => each.delivery !== "hidden");
    return covered
      .filter((each) => covering(each)(reference) && !list.some(naming(each)))
      .filter((each) => asked(settings, each) === wish)
      .map((each) => referenceTo(each) + pinOf(reference));
  });
}
