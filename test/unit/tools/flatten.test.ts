import assert from "node:assert/strict";
import fc from "fast-check";
import { flatten } from "../../../src/tools/flatten";

const SEEDED = { seed: 20261225, numRuns: 300 };
const key = fc.stringMatching(/^[a-z]{1,8}$/);

describe("flattening", () => {
  const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
  const text = { type: "string" };

  it("leaves a shallow, narrow schema alone", () => {
    assert.equal(flatten(object({ a: object({ b: text }) })), undefined);
  });

  it("flattens past 2 levels or 10 leaves", () => {
    assert.deepEqual(flatten(object({ a: object({ b: object({ c: text }) }) })).schema, object({ "a.b.c": text }));
    const wide = object({ a: object(Object.fromEntries([..."bcdefghijkl"].map((name) => [name, text]))) });
    assert.equal(flatten(wide).schema.required.length, 11);
  });

  it("nests any value again", () => {
    const { tree } = fc.letrec((tie) => ({
      tree: fc.dictionary(key, fc.oneof({ maxDepth: 4 }, fc.string(), tie("tree")), {
        minKeys: 1,
        maxKeys: 3,
        noNullPrototype: true,
      }),
    }));
    const schemaOf = (value) =>
      typeof value === "string"
        ? text
        : object(Object.fromEntries(Object.entries(value).map(([name, child]) => [name, schemaOf(child)])));
    const property = fc.property(tree, (value) => {
      const flat = flatten(schemaOf(value));
      fc.pre(flat !== undefined);
      const given = flat.schema.required.map((name) => [
        name,
        name.split(".").reduce((parent, part) => parent[part], value),
      ]);
      assert.deepEqual(flat.nest(Object.fromEntries(given)), value);
      assert.deepEqual(flat.nest(value), value);
    });
    fc.assert(property, { ...SEEDED, numRuns: 100 });
  });
});
