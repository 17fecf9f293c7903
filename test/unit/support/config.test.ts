import assert from "node:assert/strict";
import fs from "node:fs";
import { configFile, readConfig, updateConfig } from "../../../src/support/config";
import { scratchHome } from "../../support/folders";

const setCurrency = (home) => updateConfig(home, ["pair", "currency"], () => "CNY");

describe("config.json", () => {
  it("keeps unknown keys and comments through a change", async () => {
    for (const text of ['\uFEFF{\r\n  // mine\r\n  "odd": [1,], // too\r\n}', "// mine // too\n", ""]) {
      const home = scratchHome({ "config.json": text });
      const before = readConfig(home);
      await setCurrency(home);
      assert.deepEqual(readConfig(home), { ...before, pair: { currency: "CNY" } });
      if (text) assert.match(fs.readFileSync(configFile(home), "utf8"), /\/\/ mine.*\/\/ too/s);
    }
  });

  it("is left untouched where a change could do harm, and the line is named", async () => {
    const faults = {
      '{\n"a": 1\n"b": 2}': /line 3: this is not valid/,
      '{\n"pair": 7}': /line 2: expected/,
      '{"pair": {},\n"pair": {}}': /line 2: pair is set twice/,
    };
    for (const [text, message] of Object.entries(faults)) {
      const home = scratchHome({ "config.json": text });
      await assert.rejects(setCurrency(home), message);
      assert.equal(fs.readFileSync(configFile(home), "utf8"), text);
    }
  });
});
