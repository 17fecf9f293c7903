import assert from "node:assert/strict";
import fc from "fast-check";
import { serverEntry } from "../../../src/features/mcp/entry";
import { DEFAULT_SETTINGS, resolveSettings, settingsChosen } from "../../../src/protocol/settings";
import { MAX_WARNINGS_PER_FILE, parseUserFile, PlaceInFile } from "../../../src/support/place";
import { nearest } from "../../../src/support/spelling";

const RUNS = { seed: 14, numRuns: 400 };
const KEYS = Object.keys(DEFAULT_SETTINGS);

function check(reader, value) {
  const warnings: string[] = [];
  const read = reader(
    value,
    PlaceInFile.in("file", (warning) => warnings.push(warning)),
  );
  return { read, warnings };
}

describe("a schema", () => {
  it("takes a setting whose meaning is plain, without a word", () => {
    const given = { turnBudget: "0.5", chatbudget: 2, day_budget: " 1e1 ", effort: "High", currency: "ｃｎｙ" };
    assert.deepEqual(check(settingsChosen, { ...given, autoApply: "yes", Web: "off", "//": "Why", shell: null }), {
      read: {
        turnBudget: 0.5,
        chatBudget: 2,
        dayBudget: 10,
        effort: "high",
        currency: "CNY",
        autoApply: true,
        web: false,
      },
      warnings: [],
    });
  });

  it("does not guess at an amount", () => {
    for (const turnBudget of ["0,5", "$5", "", -1, true, [1]]) {
      const { read, warnings } = check(settingsChosen, { turnBudget });
      assert.deepEqual(read, {});
      assert.match(warnings.join(), /^file \(turnBudget\): Expected a number from 0 up, not .*, so it is not used\.$/);
    }
  });

  it("either uses each setting or names it, and gives only sound values", () => {
    const key = fc.oneof(fc.constantFrom(...KEYS), fc.stringMatching(/^x[a-z]{1,8}$/));
    const value = fc.oneof(fc.constantFrom("yes", "MAX", "3", 2, false), fc.jsonValue({ maxDepth: 2 }));
    const isBlank = (given) => given === null || /^("\s*"|\[\]|\{\})$/.test(JSON.stringify(given));
    fc.assert(
      fc.property(key, value, (name, given) => {
        const { read, warnings } = check(settingsChosen, { [name]: given });
        assert.ok(isBlank(given) || name in read || warnings.some((warning) => warning.includes(`(${name}`)));
        const settings = resolveSettings({}, { [name]: given }, {});
        for (const known of KEYS) assert.equal(typeof settings[known], typeof DEFAULT_SETTINGS[known]);
      }),
      RUNS,
    );
  });

  it("either starts a server's entry or says why not", () => {
    const key = fc.constantFrom("command", "args", "env", "url", "type", "headers", "timeout", "disabled", "__proto__");
    const value = fc.oneof(fc.constantFrom("x", "a b", 'a "b', ["x"], { A: "b" }), fc.jsonValue({ maxDepth: 1 }));
    fc.assert(
      fc.property(fc.dictionary(key, value), (entry) => {
        const { read, warnings } = check(serverEntry, entry);
        if (!read) return warnings.length > 0;
        return [read.spec.command ?? read.spec.url, ...(read.spec.args ?? [])].every(
          (word) => typeof word === "string",
        );
      }),
      RUNS,
    );
  });

  it("finds the key that a dropped, doubled or swapped letter was meant for", () => {
    fc.assert(
      fc.property(fc.constantFrom(...KEYS), fc.nat(), fc.nat(2), (key, where, slip) => {
        const at = where % (key.length - 1);
        const middle = [key[at + 1], key[at].repeat(2) + key[at + 1], key[at + 1] + key[at]][slip];
        return nearest(key.slice(0, at) + middle + key.slice(at + 2), KEYS) === key;
      }),
      RUNS,
    );
    assert.equal(nearest("colour", KEYS), undefined);
  });

  it("names the line of a key that is set twice, in one spelling or two", () => {
    const warnings: string[] = [];
    const json = '{\n"dayBudget": 1,\n"dayBudget": 2,\n"turnBudget": 3,\n"TurnBudget": 4\n}';
    const { value, place } = parseUserFile(json, "file", (warning) => warnings.push(warning));
    assert.deepEqual(settingsChosen(value, place), { dayBudget: 2, turnBudget: 3 });
    assert.deepEqual(warnings, [
      "file, line 3 (dayBudget): It is set twice, and only this one counts.",
      "file, line 5 (TurnBudget): turnBudget is set too, and only that one counts.",
    ]);
  });

  it("says that there are more, past its share of warnings", () => {
    const { warnings } = check(settingsChosen, Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`k${n}`, 1])));
    assert.equal(warnings.length, MAX_WARNINGS_PER_FILE + 1);
    assert.match(warnings.at(-1), /has more faults/);
  });
});
