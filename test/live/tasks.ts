// Small real tasks for the real model. Each is judged by a check that the model never sees.
import { spawnSync } from "node:child_process";
import { startChat } from "../support/chat";

const MAX_STEPS = 30;
const manifest = JSON.stringify({ private: true, scripts: { test: "node --test" } });
const testOf = (body) =>
  `const assert = require("node:assert");\nrequire("node:test")("works", () => {\n  ${body}\n});\n`;

export const TASKS = [
  {
    name: "fix a bug",
    ask: "The last page of results is missing when it is not full. Fix that.",
    files: {
      "src/pages.js": `exports.pages = (items, size) => {
  const count = Math.floor(items.length / size);
  return Array.from({ length: count }, (_, page) => items.slice(page * size, (page + 1) * size));
};
`,
      "pages.test.js": testOf('assert.deepEqual(require("./src/pages").pages([1, 2], 1), [[1], [2]]);'),
    },
    check: `const { pages } = require("./src/pages");
      assert.deepEqual([pages([1, 2, 3], 2), pages([1, 2], 2), pages([], 2)], [[[1, 2], [3]], [[1, 2]], []]);`,
  },
  {
    name: "rename across files",
    ask: "Rename the function total to grossTotal everywhere.",
    files: {
      "src/cart.js": `const subtotal = (prices) => prices.reduce((sum, price) => sum + price, 0);
const total = (prices) => subtotal(prices) * 2;
module.exports = { subtotal, total };
`,
      "src/receipt.js": `const { subtotal, total } = require("./cart");
exports.receipt = (prices) => [subtotal(prices), total(prices)].join(" / ");
`,
      "cart.test.js": testOf('assert.equal(require("./src/cart").total([1]), 2);'),
    },
    check: `assert.deepEqual(Object.keys(require("./src/cart")).sort(), ["grossTotal", "subtotal"]);
      assert.equal(require("./src/receipt").receipt([1, 2]), "3 / 6");
      assert.match(fs.readFileSync("cart.test.js", "utf8"), /grossTotal/);`,
  },
  {
    name: "add an option in a CRLF file",
    ask: "Give slug a second parameter, separator, which is a dash by default.",
    files: {
      "slug.js":
        'exports.slug = (title) => {\r\n\treturn title.trim().toLowerCase().split(/\\s+/).join("-");\r\n};\r\n',
      "slug.test.js": testOf('assert.equal(require("./slug").slug("A b"), "a-b");'),
    },
    check: `const { slug } = require("./slug");
      assert.deepEqual([slug("A b"), slug("A b", "_")], ["a-b", "a_b"]);
      assert.doesNotMatch(fs.readFileSync("slug.js", "utf8"), /[^\\r]\\n/);`,
  },
];

/** In a scratch project with auto-apply. Where there is no sandbox, only the tests may be run: any question gets a no. */
export async function attempt({ name, ask, files, check }, env: Record<string, string>) {
  const h = await startChat({
    files: { ...files, "package.json": manifest },
    sim: { env },
    settings: { sandbox: true, autoApply: true, maxSteps: MAX_STEPS },
    flags: { allow: ["npm test", "node --test"] },
    frontEnd: { patience: undefined },
  });
  await h.send(ask);
  const records = h.log.path;
  const calls = records.filter((record) => record.type === "call");
  // A command that ran has a line that says how it ended. Failing tests are no refusal.
  const isRefused = ({ type, failed, name: tool, message }) =>
    type === "toolResult" && failed && (tool !== "run_command" || !/^\[.*\]$/m.test(message.content));
  return {
    task: name,
    solved: spawnSync(process.execPath, ["-e", check], { cwd: h.root, timeout: 10_000 }).status === 0,
    trips: calls.length,
    refusedCalls: records.filter(isRefused).length,
    cost: h.state().meter.chatCost,
    outcome: h.log.last("turnEnd")?.outcome,
  };
}
