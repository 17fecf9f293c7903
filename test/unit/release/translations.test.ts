import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import ts from "typescript";
import { t, useTranslations } from "../../../src/support/l10n";
import { builtPackage, scratchCli } from "../../support/cli";
import { afterTest } from "../../support/scratch";

const bundle = JSON.parse(fs.readFileSync("media/l10n/bundle.l10n.zh-cn.json", "utf8"));
const slots = (text) => [...new Set(text.match(/\{\d+\}/g))].sort();

/** Each `t(…)` in the source, with its first argument where that is a literal. */
function findCalls() {
  const calls = [];
  for (const folder of ["src", "webview"]) {
    for (const name of fs.readdirSync(folder, { recursive: true }).filter((file) => /\.tsx?$/.test(file))) {
      const file = path.join(folder, name);
      const visit = (node) => {
        if (ts.isCallExpression(node) && node.expression.text === "t") {
          const [first, ...values] = node.arguments;
          calls.push({
            file,
            values: values.some(ts.isSpreadElement) ? undefined : values.length,
            message: ts.isStringLiteralLike(first) ? first.text : undefined,
          });
        }
        ts.forEachChild(node, visit);
      };
      visit(ts.createSourceFile(file, fs.readFileSync(file, "utf8"), ts.ScriptTarget.Latest));
    }
  }
  return calls;
}

describe("Simplified Chinese", () => {
  let calls;
  before(() => (calls = findCalls()));

  it("every text is a literal, with a value for each slot", () => {
    assert.deepEqual(
      calls.filter(
        ({ message, values }) => message === undefined || (values !== undefined && slots(message).length !== values),
      ),
      [],
    );
  });

  it("no text is missing, and none is left over", () => {
    const messages = new Set(calls.map(({ message }) => message));
    assert.deepEqual(
      [...messages].filter((message) => !bundle[message]),
      [],
    );
    assert.deepEqual(
      Object.keys(bundle).filter((message) => !messages.has(message)),
      [],
    );
  });

  it("each translation has its original's slots", () => {
    for (const [english, chinese] of Object.entries(bundle)) assert.deepEqual(slots(chinese), slots(english), english);
  });

  it("a value stays text, whatever it holds", () => {
    afterTest(() => useTranslations(undefined));
    useTranslations({ "{0} and {1}": "{1}和{0}" });
    assert.equal(t("{0} and {1}", "{1}", "$&"), "$&和{1}");
  });

  it("the CLI follows the locale", async function () {
    this.timeout(60_000);
    builtPackage();
    const { stdout } = await (await scratchCli()).run(["code"], ["/help"], { LANG: "zh_CN.UTF-8" });
    assert.match(stdout, /列出命令/);
    const help = await (await scratchCli()).run(["task", "--help"], [], { LANG: "zh_CN.UTF-8" });
    assert.doesNotMatch(help.stdout, /Usage|Options|Commands|display help/);
  });
});
