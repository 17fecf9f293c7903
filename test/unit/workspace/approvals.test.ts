import assert from "node:assert/strict";
import fs from "node:fs";
import { approvalsFile, approve, changeRules, isApproved, readRules } from "../../../src/workspace/approvals";
import { project } from "../features/shell/support";

describe("approvals", () => {
  it("holds for one project, one kind and one content", async () => {
    const home = project();
    await approve(home, "/a", "hooks", "x");
    const asked = [
      ["/a", "hooks", "x"],
      ["/b", "hooks", "x"],
      ["/a", "mcp", "x"],
      ["/a", "hooks", "y"],
    ] as const;
    assert.deepEqual(
      asked.map(([root, kind, content]) => isApproved(home, root, kind, content)),
      [true, false, false, false],
    );
  });

  it("loses none of several writes at once", async () => {
    const home = project();
    const add = (word) => changeRules(home, "/a", (rules) => [...rules, { allows: "run", words: [word] }]);
    await Promise.all(["a", "b", "c", "a"].map(add));
    assert.deepEqual(
      readRules(home, "/a")
        .rules.map(({ words }) => words)
        .sort(),
      [["a"], ["b"], ["c"]],
    );
  });

  it("reads grants and ways out as one list, and stores them as earlier releases did", async () => {
    const home = project();
    await approve(home, "/a", "hooks", "x");
    const waysOut = [
      { route: "network", words: ["npm", "i"] },
      { route: "direct", line: "make > log" },
    ];
    const stored = { version: 1, root: "/a", seen: {}, grants: [["npm", "test"]], waysOut };
    fs.writeFileSync(approvalsFile(home, "/a"), JSON.stringify(stored));
    assert.deepEqual(
      readRules(home, "/a").rules.map(({ allows, words, line }) => [allows, words ?? line]),
      [
        ["run", ["npm", "test"]],
        ["network", ["npm", "i"]],
        ["direct", "make > log"],
      ],
    );
    await changeRules(home, "/a", (rules) => rules);
    assert.deepEqual(JSON.parse(fs.readFileSync(approvalsFile(home, "/a"), "utf8")), stored);
  });

  it("allows nothing from a newer or a damaged file, and leaves it untouched", async () => {
    const home = project();
    await approve(home, "/a", "hooks", "x");
    const files = {
      '{"version":2,"grants":[["a"]]}': /newer/,
      '{"version":1,"grants":[[]]}': /grants.0\): Expected the first words/,
      '{"grants":[["a"]': /line 1/,
    };
    for (const [text, message] of Object.entries(files)) {
      fs.writeFileSync(approvalsFile(home, "/a"), text);
      assert.deepEqual(readRules(home, "/a").rules, []);
      await assert.rejects(approve(home, "/a", "hooks", "y"), message);
      assert.equal(fs.readFileSync(approvalsFile(home, "/a"), "utf8"), text);
    }
  });
});
