import assert from "node:assert/strict";
import { withoutCredentialsIn } from "../../../../src/run/wall/none";

describe("the environment of a command with no wall", () => {
  it("holds no credential, however it is commonly named or embedded", () => {
    const names = "OPENAI_KEY MYSQL_PWD DB_PASS SSHPASS PGPASSWORD GITHUBTOKEN SLACK_WEBHOOK_URL SECRETS";
    const env = {
      ...Object.fromEntries(names.split(" ").map((name) => [name, "x424242"])),
      DB_PASSWORD: "424242",
      SENTRY_DSN: "https://424242@example.invalid/1",
      STORAGE: "AccountName=a;AccountKey=424242==",
      DATABASE: "postgres://me:424242@db/a?password=424242",
      PIP_INDEX_URL: "https://424242@example.invalid/simple",
    };
    assert.doesNotMatch(JSON.stringify(withoutCredentialsIn(env)), /424242/);
  });

  it("keeps what only looks like one", () => {
    const env = {
      ...{ PWD: "/a", OLDPWD: "/b", GIT_CONFIG_KEY_0: "core.pager", AUTH_ENABLED: "true", MAX_TOKEN: "4096" },
      ...{ TOKENIZERS_PARALLELISM: "maybe", GIT_AUTHOR_NAME: "A", REMOTE: "ssh://git@host/a", PASS_THROUGH: "all" },
    };
    assert.deepEqual(withoutCredentialsIn(env), env);
  });
});
