cat >test/mixed.test.js <<'END'
import assert from "node:assert/strict";
import test from "node:test";
import { parseDuration } from "../src/duration.js";

test("several units", () => {
  assert.equal(parseDuration("1h30m"), 5400);
});
END
cat >src/duration.js <<'END'
const seconds = { h: 3600, m: 60, s: 1 };

export function parseDuration(text) {
  const parts = [...text.matchAll(/(\d+)([hms])/g)];
  if (parts.length === 0) throw new Error(`not a duration: ${text}`);
  return parts.reduce((sum, [, count, unit]) => sum + count * seconds[unit], 0);
}
END
