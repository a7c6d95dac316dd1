// Line icons on a 20 by 20 grid.

const PATHS = {
  skills: "M10 3l7 3.5-7 3.5-7-3.5zM3 10l7 3.5 7-3.5M3 13.5l7 3.5 7-3.5",
  sources: "M4 5c0-3 12-3 12 0s-12 3-12 0v10c0 3 12 3 12 0V5M4 10c0 3 12 3 12 0",
  agents:
    "M5.5 7h9a2 2 0 012 2v5a2 2 0 01-2 2h-9a2 2 0 01-2-2V9a2 2 0 012-2zM10 7V3.5M7.5 11v1M12.5 11v1",
  playground: "M6 4l10 6-10 6z",
  search: "M9 3.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM13 13l4 4",
  plus: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  check: "M4 10.5l4 4 8-9",
  up: "M10 16V4M5 9l5-5 5 5",
  back: "M12 4l-6 6 6 6",
  upload: "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4",
  download: "M10 3v10M6 9l4 4 4-4M3 13v4h14v-4",
  edit: "M3 17l1-4 9.5-9.5 3 3L7 16zM11.5 5.5l3 3",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5L6 17h8l1-11.5",
  undo: "M7 4L3 8l4 4M3 8h9.5a4 4 0 010 8H9",
  lock: "M4.5 9h11v8h-11zM7 9V6a3 3 0 016 0v3",
  warning: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.01",
  error: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zM10 6.5v4M10 13.5v.01",
  info: "M10 2.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zM10 9.5v4M10 6.5v.01",
  stop: "M5 5h10v10H5z",
};

/** @typedef {keyof typeof PATHS} Icon */

const SVG = "http://www.w3.org/2000/svg";

/** @param {Icon} name */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
