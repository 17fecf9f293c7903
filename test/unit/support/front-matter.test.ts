import assert from "node:assert/strict";
import fc from "fast-check";
import { FrontMatter } from "../../../src/support/front-matter";
import { oneLine } from "../../../src/support/text";
import { MAX_LOADED_BYTES } from "../../../src/workspace/load-text";

const parse = (text, problems = []) => new FrontMatter(text, "f.md", (problem) => problems.push(problem));

describe("front matter", () => {
  it("reads Reasonix's plain values and other agents' YAML", async () => {
    const forms = {
      "description: Style: short, see #12": "Style: short, see #12",
      'description: "Say \\"hi\\": now" # why': 'Say "hi": now',
      "description: 'it''s'": "it's",
      'description: "quoted" at first': '"quoted" at first',
      "description: [WIP] draft": "[WIP] draft",
      "description: >-\n  one\n  two": "one two",
      "description: |\n  one\n\n  USE FOR:\n  - two": "one\n\nUSE FOR:\n- two",
      "description:\n  one\n  two\nmetadata:\n  description: inner": "one two",
      'description:\n  "one\n  two"': "one two",
      "# a comment\ntools:\n- a\n- b\nDescription:tight\n# another": "tight",
      "description：全角": "全角",
      "metadata:\n  description: nested": "nested",
    };
    for (const [header, expected] of Object.entries(forms)) {
      const problems = [];
      const matter = parse(`\n--- \n${header}\n---\t\nBody\n---\nMore\n`, problems);
      assert.deepEqual([await matter.get("description"), matter.body, problems], [expected, "Body\n---\nMore", []]);
    }
  });

  it("names the line of a fault and reads the rest", async () => {
    const problems = [];
    assert.equal(await parse("---\nname: a\noops\ndescription: b\n---\nBody", problems).get("description"), "b");
    const open = parse("---\nname: a\n\nBody", problems);
    assert.deepEqual([await open.get("name"), open.body], ["a", "Body"]);
    assert.match(problems.join("\n"), /^f.md, line 3: expected key: value.*\nf.md, line 1: .* never ends/);
  });

  it("takes any text, and reads back what it set without losing a line", async () => {
    const pieces = [
      "---\n",
      "\n",
      "description:",
      "metadata:\n",
      "  ",
      "type: x",
      '"',
      "'",
      "|",
      ">",
      "[",
      "&a ",
      "*a",
      "#",
      ": ",
      "中",
    ];
    const soup = fc
      .array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 4 })), { maxLength: 30 })
      .map((all) => all.join(""));
    await fc.assert(
      fc.asyncProperty(soup, soup, async (text, wanted) => {
        const matter = parse(`---\nown: kept\n${text}`);
        await matter.get("description");
        const value = oneLine(wanted, 200);
        matter.set("description", value);
        const again = parse(matter.toString());
        assert.equal(await again.get("description"), value);
        assert.equal(again.body, matter.body);
        assert.ok(matter.toString().startsWith("---\nown: kept\n"));
      }),
      { seed: 5, numRuns: 1500 },
    );
  });

  it("gets through the largest files of the worst shapes", async () => {
    for (const unit of [" ", "\n", "a", "a:\n", '"', "[", " a: b\n", "- "]) {
      const matter = parse(`---\ndescription: "${unit.repeat(MAX_LOADED_BYTES / unit.length)}\n---\nBody`);
      assert.ok((await matter.word("description")).startsWith('"'));
    }
  });
});
