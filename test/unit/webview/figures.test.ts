import assert from "node:assert/strict";
import { FLASH, PRO } from "../../../src/deepseek/models";
import { DEFAULT_SETTINGS, PRESETS } from "../../../src/protocol/settings";
import { chartGeometry } from "../../../webview/model/chart-geometry";
import {
  formatAge,
  formatDuration,
  formatShare,
  formatTokens,
  gaugeLevel,
  splitPath,
} from "../../../webview/model/format";
import { modelChoices, tuningChoices } from "../../../webview/model/model-choices";

describe("the panel's figures", () => {
  it("turn the gauge yellow at 50 % and red at 80 %", () => {
    const levels = [499, 500, 799, 800].map((used) => gaugeLevel(used, 1_000));
    assert.deepEqual(levels, ["low", "half", "half", "full"]);
  });

  it("are short", () => {
    assert.deepEqual([999, 1_240, 45_600, 999_900].map(formatTokens), ["999", "1.2k", "46k", "1M"]);
    assert.deepEqual([5, 2_340, 59_700].map(formatDuration), ["0.1 s", "2.3 s", "1 min 0 s"]);
    assert.deepEqual([0, 0.004, 0.58, 0.999].map(formatShare), ["0%", "<1%", "58%", "99%"]);
    const words = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
    const ages = [-5, 150_000, 90_000_000].map((ms) => formatAge(ms, words));
    assert.deepEqual(ages, ["now", "2 minutes ago", "yesterday"]);
  });

  it("split a path at either separator", () => {
    assert.deepEqual(["a.ts", "src\\lib\\a.ts", "src/new/"].map(splitPath), [
      { name: "a.ts", folder: "" },
      { name: "a.ts", folder: "src\\lib" },
      { name: "new/", folder: "src" },
    ]);
  });

  it("stack each bar's values, scaled to the axis", () => {
    const bars = [{ values: [1, 3] }, { values: [0, 2] }, { values: [NaN] }];
    assert.deepEqual(chartGeometry({ series: ["hit", "miss"], bars, scale: { top: 4 } }).paths, [
      "M0.1 100v-25h0.8V100z",
      "M0.1 75v-75h0.8V75zM1.1 100v-50h0.8V100z",
    ]);
    assert.deepEqual(chartGeometry({ series: ["hit"], bars: [{ values: [0] }], scale: { top: 1 } }).paths, [""]);
  });
});

describe("the model picker", () => {
  it("offers the engine's models, and the chat's own", () => {
    const offered = modelChoices({ model: "deepseek-next" }).map(({ args }) => args);
    assert.deepEqual(offered, [FLASH, PRO, "deepseek-next"]);
  });

  it("offers none of DeepSeek's ids at a gateway", () => {
    const offered = modelChoices({ model: "deepseek/v4", atGateway: true }).map(({ args }) => args);
    assert.deepEqual(offered, ["deepseek/v4"]);
  });

  it("marks each of the engine's presets", () => {
    for (const [name, preset] of Object.entries(PRESETS)) {
      const chosen = tuningChoices({ ...DEFAULT_SETTINGS, ...preset, efforts: { costs: {} } })[0].choices.filter(
        (choice) => choice.chosen,
      );
      assert.deepEqual(
        chosen.map(({ args }) => args),
        [name],
      );
    }
  });
});
