// Building the page. A string always becomes a text node, so no text is ever parsed as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Props} props The class, or attributes and `on…` listeners.
 * @param {Child[]} children
 */
export function h(tag, props = "", ...children) {
  const element = document.createElement(tag);
  const entries = Object.entries(typeof props === "string" ? { class: props || null } : props);
  for (const [name, value] of entries) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), /** @type {EventListener} */ (value));
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  add(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
export function add(parent, child) {
  if (Array.isArray(child)) for (const each of child) add(parent, each);
  else if (child) parent.append(child);
}

/**
 * Replaces the children. The focus moves to the new element with the old one's `data-key` or, if
 * that is gone, to the nearest that stays, so that someone at the keyboard keeps their place.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const keys = keysByNearness(parent);
  parent.replaceChildren();
  add(parent, children);
  if (keys.length > 0 && !keys.some((key) => focusKey(parent, key))) focusAround(parent);
}

/** @param {Element} parent @param {string | null | undefined} key */
export function focusKey(parent, key) {
  const element = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
  return element === document.activeElement;
}

/** Focuses the card or the view that holds `element`. @param {Element} element */
export function focusAround(element) {
  const around = element.closest(".card:not([hidden]), dialog, main");
  if (!(around instanceof HTMLElement)) return;
  around.tabIndex = -1;
  around.focus({ preventScroll: true });
}

/** The focused element's key, then those of its like below it and above it. @param {Element} parent */
function keysByNearness(parent) {
  const focused = document.activeElement;
  if (!focused || focused === parent || !parent.contains(focused)) return [];
  const all = [...parent.querySelectorAll("[data-key]")];
  const alike = all.filter(({ className }) => className === focused.className);
  const at = alike.indexOf(focused);
  const nearest = at < 0 ? [focused] : [...alike.slice(at), ...alike.slice(0, at).reverse()];
  return nearest.map((element) => element.getAttribute("data-key"));
}

/**
 * Makes a function that starts `task` after a pause and aborts the run before, so that a slow
 * answer never replaces a newer one.
 * @param {(signal: AbortSignal) => Promise<unknown>} task
 * @param {(error: unknown) => void} onFailure
 */
export function latest(task, onFailure) {
  let last = new AbortController();
  return async (pause = 0) => {
    last.abort();
    last = new AbortController();
    const { signal } = last;
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!signal.aborted) await task(signal).catch((error) => signal.aborted || onFailure(error));
  };
}
