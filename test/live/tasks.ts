// Small real tasks for the real model. Each is judged by a check that the model never sees.
export const MANIFEST = JSON.stringify({ private: true, scripts: { test: "node --test" } });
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
  // These three ask for more than their tests hold, so that a green check can still be wrong.
  {
    name: "follow a format to its corners",
    ask: 'Make parse in csv.js follow RFC 4180: quoted fields may hold commas, line breaks and "" for a quote. Lines end in LF or CRLF, and the last one may or may not.',
    files: {
      "csv.js": 'exports.parse = (text) => text.split("\\n").map((line) => line.split(","));\n',
      "csv.test.js": testOf('assert.deepEqual(require("./csv").parse("a,b"), [["a", "b"]]);'),
    },
    check: String.raw`const { parse } = require("./csv");
      assert.deepEqual(parse('a,"b,""c""\r\nd",\r\n"",x, y \n'), [["a", 'b,"c"\r\nd', ""], ["", "x", " y "]]);
      assert.deepEqual([parse('a\n""'), parse("a,")], [[["a"], [""]], [["a", ""]]]);`,
  },
  {
    name: "find the cause behind a symptom",
    ask: "After one customer is given a discount, the next customer's quote has it too. Fix that.",
    files: {
      "settings.js": `const DEFAULTS = { price: { base: 100, discount: 0 }, tags: [] };
exports.settingsFor = (own) => {
  const settings = { ...DEFAULTS };
  Object.assign(settings.price, own.price);
  settings.tags.push(...(own.tags ?? []));
  return settings;
};
`,
      "quote.js": `const { settingsFor } = require("./settings");
exports.quote = (customer) => {
  const { price, tags } = settingsFor(customer);
  return price.base - price.discount - (tags.includes("staff") ? 50 : 0);
};
`,
      "quote.test.js": testOf('assert.equal(require("./quote").quote({}), 100);'),
    },
    check: `const { quote } = require("./quote");
      assert.deepEqual([{ price: { discount: 10 } }, {}, { tags: ["staff"] }, {}].map(quote), [90, 100, 50, 100]);`,
  },
  {
    name: "keep what a change must not break",
    ask: "Calls of a memoized function that overlap should share one load. A load that fails must not be remembered, and forget(key) must still make the next call load anew, even while a load is under way.",
    files: {
      "memo.js": `exports.memoize = (load) => {
  const known = new Map();
  const get = async (key) => {
    if (!known.has(key)) known.set(key, await load(key));
    return known.get(key);
  };
  return Object.assign(get, { forget: (key) => known.delete(key) });
};
`,
      "memo.test.js": testOf('return require("./memo").memoize((n) => n + 1)(1).then((n) => assert.equal(n, 2));'),
    },
    check: `process.exitCode = 1;
      (async () => {
        const loads = [];
        const get = require("./memo").memoize(() => new Promise((resolve, reject) => loads.push({ resolve, reject })));
        const settle = () => new Promise(setImmediate);
        const old = Promise.allSettled([get(1), get(1)]);
        await settle();
        get.forget(1);
        const fresh = get(1);
        await settle();
        loads[0].reject(new Error("late"));
        await old;
        loads[1].resolve("new");
        assert.deepEqual([await fresh, await get(1), loads.length], ["new", "new", 2]);
        process.exitCode = 0;
      })();`,
  },
];
