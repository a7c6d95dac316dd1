// Reading and changing the lists in an agent's settings. What comes of them is the planner's to say.

export const AUTO = "auto";

/** `team/a` of `team/a@^2`. @param {string} reference */
function idOf(reference) {
  return reference.replace(/@.*/, "").trim().toLowerCase();
}

/** @param {Member} member @returns {(reference: string) => boolean} */
function meaning({ name, address }) {
  return (reference) =>
    reference !== AUTO && [name, address].some((id) => id?.toLowerCase() === idOf(reference));
}

/** @param {Member} member */
function referenceTo({ name, address }) {
  return name === AUTO && address ? address : name;
}

/** @param {string[] | "all"} chosen */
export function named(chosen) {
  return chosen === "all" ? [] : chosen;
}

/** The skills that the settings name, so that they can be mended when there is no plan.
 * @param {Settings} settings @returns {Member[]} */
export function mentioned({ names, eager, search_only }) {
  const references = [
    names ?? [],
    named(eager).filter((name) => name !== AUTO),
    named(search_only),
  ];
  return [...new Set(references.flat().map(idOf))].map((name) => ({ name }));
}

/** The delivery that the settings ask for. @param {Settings} settings @param {Member} member */
export function asked({ eager, search_only }, member) {
  if (named(eager).some(meaning(member))) return "eager";
  if (named(search_only).some(meaning(member))) return "search-only";
  if (eager === "all") return "eager";
  return search_only === "all" ? "search-only" : "lazy";
}

/**
 * @param {Settings} settings @param {Member} member @param {Delivery} wanted
 * @param {Member[]} members For spelling out an `all` that the member has to leave.
 * @returns {Settings}
 */
export function withDelivery(settings, member, wanted, members) {
  if (asked(settings, member) === wanted) return settings;
  /** @param {string[] | "all"} chosen @param {Delivery} delivery */
  const update = (chosen, delivery) => {
    // A skill that one list names is already left out of `all` in the other.
    if (chosen === "all" && wanted !== "lazy") return chosen;
    const covered = () =>
      members.filter((each) => each.delivery !== "hidden" && asked(settings, each) === delivery);
    const list = chosen === "all" ? covered().map(referenceTo) : chosen;
    const others = list.filter((reference) => !meaning(member)(reference));
    return wanted === delivery ? [...others, referenceTo(member)] : others;
  };
  const eager = update(settings.eager, "eager");
  return { ...settings, eager, search_only: update(settings.search_only, "search-only") };
}

/** Where `names` has a skill, or -1. @param {Settings} settings @param {Member} member */
function position({ names }, { name, address = name }) {
  const ids = (names ?? []).map(idOf);
  const exact = ids.indexOf(address.toLowerCase());
  return exact >= 0 ? exact : ids.indexOf(name.replace(/.*\//, ""));
}

/** @param {Settings} settings @param {Member} member @returns {Settings} */
export function without(settings, member) {
  const at = position(settings, member);
  /** @param {string[] | "all"} chosen */
  const drop = (chosen) => (chosen === "all" ? chosen : chosen.filter((r) => !meaning(member)(r)));
  return {
    ...settings,
    names: settings.names?.filter((_, index) => index !== at) ?? null,
    eager: drop(settings.eager),
    search_only: drop(settings.search_only),
  };
}

/** The range that `names` holds a skill to. @param {Settings} settings @param {Member} member */
export function rangeOf(settings, member) {
  return settings.names?.[position(settings, member)]?.split("@")[1];
}
