import assert from "node:assert/strict";
import { describeOnLinux } from "../../run/tree/support";
import { commitEverything, GIT_ENV } from "../shell/support";
import { FIX, startChecked, TEST } from "./support";

describeOnLinux("a change that leaves for a branch", () => {
  it("takes its verdict along, and is not judged by the files that lack it", async () => {
    const h = await startChecked({}, { env: GIT_ENV });
    commitEverything(h.root);
    assert.equal(await h.judged(FIX, TEST), "proven");
    await h.send("/apply --to-branch aside");
    await h.looked();
    assert.deepEqual([h.git("show", "aside:a.txt"), h.state().verdict, h.runs.length], ["fixed\n", undefined, 2]);
  });
});
