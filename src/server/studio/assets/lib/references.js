// How the lists in an agent's settings name skills: `[source/]name[@range]`, or a glob.

export const AUTO = "auto";

/** `team/a` of `team/a@^2`. @param {string} reference */
export function idOf(reference) {
  return reference.replace(/@.*/, "").trim().toLowerCase();
}

/** `@^2` of `team/a@^2`, or nothing. @param {string} reference */
export function pinOf(reference) {
  return reference.replace(/^[^@]*/, "");
}

/** @param {string} reference */
export function isGlob(reference) {
  return /[*?]/.test(idOf(reference));
}

/** Tests whether a reference names `member` itself. @param {Member} member */
export function naming(member) {
  return namingAny([member]);
}

/** Tests whether a reference is a glob that takes in `member`. @param {Member} member */
export function covering({ name, address = name }) {
  return (/** @type {string} */ reference) => {
    if (!isGlob(reference)) return false;
    const glob = idOf(reference);
    const literal = glob.replace(/[.+^$()|[\]{}\\]/g, "\\$&");
    const pattern = new RegExp(`^${literal.replaceAll("?", ".").replace(/\*+/g, ".*")}$`, "i");
    return pattern.test(glob.includes("/") ? address : name.replace(/.*\//, ""));
  };
}

/** Tests whether a reference names any of `members`. @param {Member[]} members */
export function namingAny(members) {
  const all = members.flatMap(({ name, address = name }) => [name, address]);
  const ids = new Set(all.map((id) => loosely(id.toLowerCase())));
  return (/** @type {string} */ reference) =>
    reference !== AUTO && ids.has(loosely(idOf(reference)));
}

/** @param {Member} member */
export function referenceTo({ name, address }) {
  return name === AUTO && address ? address : name;
}

/** @param {string[] | "all" | null} chosen */
export function named(chosen) {
  return Array.isArray(chosen) ? chosen : [];
}

/** The planner takes `Refund_Policy` for `refund-policy`. @param {string} id */
function loosely(id) {
  return id.replace(/[\s_.]+/g, "-");
}
