import assert from "node:assert/strict";
import fs from "node:fs";
import { approvalsFile, approve, changeGrants, isApproved, readGrants } from "../../../src/workspace/approvals";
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
    await Promise.all(["a", "b", "c", "a"].map((word) => changeGrants(home, "/a", (grants) => [...grants, [word]])));
    assert.deepEqual(readGrants(home, "/a").grants.sort(), [["a"], ["b"], ["c"]]);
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
      assert.deepEqual(readGrants(home, "/a").grants, []);
      await assert.rejects(approve(home, "/a", "hooks", "y"), message);
      assert.equal(fs.readFileSync(approvalsFile(home, "/a"), "utf8"), text);
    }
  });
});
