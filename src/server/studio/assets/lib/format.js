// Numbers, sizes and times as people read them.

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en");
}

/** @param {number} value @param {string} noun */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1 << 10) return `${bytes} B`;
  const [unit, name] = bytes < 1 << 20 ? [1 << 10, "KiB"] : [1 << 20, "MiB"];
  return `${Number((bytes / unit).toFixed(1))} ${name}`;
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {string} time RFC 3339. */
export function date(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} digest */
export function shortDigest(digest) {
  return digest.replace("sha256:", "").slice(0, 12);
}
