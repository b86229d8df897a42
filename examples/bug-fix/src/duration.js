const seconds = { h: 3600, m: 60, s: 1 };

/** Returns the seconds in a text such as "90s" or "1h30m". */
export function parseDuration(text) {
  const match = /(\d+)([hms])/.exec(text);
  if (!match) throw new Error(`not a duration: ${text}`);
  return Number(match[1]) * seconds[match[2]];
}
