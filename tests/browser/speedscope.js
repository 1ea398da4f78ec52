// Holds a file against the schema that speedscope ships. Exits with 0 if it is valid.
// Usage: node tests/browser/speedscope.js FILE
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

import { Ajv } from "ajv";

const schema = createRequire(import.meta.url)("speedscope/dist/release/file-format-schema.json");

const [file] = process.argv.slice(2);
assert.ok(file, "usage: speedscope.js FILE");
const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));

// py-spy writes null for what is absent, and its callers need those keys. The schema has no null.
const content = JSON.parse(text, (_key, value) => value ?? undefined);
const { profiles, shared } = content;
const ajv = new Ajv({ strict: false });
assert.ok(ajv.validate(schema, content), ajv.errorsText());

for (const { samples, weights } of profiles) {
  assert.equal(samples.length, weights.length, "samples and weights differ in number");
  for (const index of samples.flat()) assert.ok(shared.frames[index], `no frame ${index}`);
}
