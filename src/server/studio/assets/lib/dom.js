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
 * Replaces the children. The focus moves to the new element with the old one's `data-key`, so
 * that someone at the keyboard keeps their place.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const key = parent.contains(focused) && focused?.getAttribute("data-key");
  parent.replaceChildren();
  add(parent, children);
  const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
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
