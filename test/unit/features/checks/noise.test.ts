import assert from "node:assert/strict";
import path from "node:path";
import { isToolState } from "../../../../src/run/cache-folders";
import { scratchFolder } from "../../../support/scratch";

describe("an ignored folder that is named as a tool's", () => {
  it("counts as its cache only where that tool has made it", () => {
    const own = { "target/a": "", "obj/a": "", "coverage/a": "" };
    const tools = { ...own, "pom.xml": "", "obj/project.assets.json": "", "coverage/lcov.info": "" };
    const [ofUser, ofTools] = [own, tools].map((files) => {
      const root = scratchFolder(files);
      return ["target", "obj", "coverage"].filter((name) => isToolState(path.join(root, name)));
    });
    assert.deepEqual([ofUser, ofTools], [[], ["target", "obj", "coverage"]]);
  });
});
