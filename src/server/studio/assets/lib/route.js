// Where the user is. It is all in the address's fragment, so Back, reload and new tabs work.

import { withQuery } from "./api.js";

let hasChanges = () => false;

/** @param {string} view @param {Query} [query] */
export function link(view, query) {
  return withQuery(`#/${view}`, query);
}

/** Opens a view afresh, even the current one, and drops unsaved changes. @param {string} to */
export function go(to = location.hash) {
  holdWhile(() => false);
  if (to === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = to;
}

/** Notes a view's state in the address without opening it again. @param {string} address */
export function remember(address) {
  history.replaceState(null, "", address);
}

/** The same, as a step that Back returns from. @param {string} address */
export function advance(address) {
  if (address !== location.hash) history.pushState(null, "", address);
}

/** Has leaving the view ask first while `test` holds. @param {() => boolean} test */
export function holdWhile(test) {
  hasChanges = test;
}

export function isHeld() {
  return hasChanges();
}
