import { contract } from "./contract";
import { report } from "./report";
import { TASKS } from "./tasks";
import { trial, WAYS, type Trial } from "./trial";

const apiKey = process.env.DEEPSEEK_API_KEY;
const url = (process.env.DEEPSEEK_BASE_URL ?? "https://api.deepseek.com").replace(/\/+$/, "");
const runs = Number(process.env.LIVE_RUNS ?? 1);

if (!apiKey) {
  console.error("The live tests call the real DeepSeek API, which costs money. Set DEEPSEEK_API_KEY to run them.");
  process.exit(1);
}

if (!Number.isInteger(runs) || runs < 1) throw new Error("LIVE_RUNS must be a whole number, from 1.");

describe(`the API's contract, at ${url}`, () => contract(() => ({ url, apiKey }), 10_000));

// A task that is not solved is a result, and fails no test.
describe("small tasks", () => {
  const trials: Trial[] = [];
  after(() => {
    console.table(trials);
    console.log(report(trials));
  });

  // The CLI gets a home and an environment of its own, but must reach the API as this process does.
  const network = Object.entries(process.env).filter(([name]) => /_proxy$|^NODE_EXTRA_CA_CERTS$/i.test(name));
  const env = { ...Object.fromEntries(network), DEEPSEEK_API_KEY: apiKey, DEEPSEEK_BASE_URL: url };
  for (let run = 1; run <= runs; run++) {
    for (const task of TASKS) {
      for (const way of WAYS) {
        it(`${task.name} (${way.way})`, async () => void trials.push(await trial(task, way, env))).timeout(1_200_000);
      }
    }
  }
});
