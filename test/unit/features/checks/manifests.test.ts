import assert from "node:assert/strict";
import path from "node:path";
import { declaredChecks } from "../../../../src/features/checks/manifests";

const ROOT = path.resolve("/p");
const scripts = (given, more = {}) => JSON.stringify({ scripts: given, ...more });
const TESTED = scripts({ test: "mocha" });

function declared(files, touched = [""]) {
  const relative = (file) => path.relative(ROOT, file).replaceAll("\\", "/");
  const folders = touched.map((folder) => [path.join(ROOT, folder), ROOT]);
  return declaredChecks(folders, (file) => files[relative(file)]).map(({ command, folder }) =>
    [relative(folder), command].filter(Boolean).join(": "),
  );
}

describe("the checks that manifests declare", () => {
  it("are each ecosystem's own", () => {
    for (const [files, commands] of [
      [
        { "package.json": scripts({ test: "a", lint: "b", typecheck: "c" }) },
        "npm test,npm run typecheck,npm run lint",
      ],
      [{ "package.json": scripts({ ci: "a", lint: "eslint --fix ." }) }, "npm run ci"],
      [{ "package.json": TESTED, "pnpm-lock.yaml": "" }, "pnpm test"],
      [{ "package.json": TESTED, "bun.lock": "" }, "bun run test"],
      [{ "package.json": scripts({ test: "a" }, { packageManager: "yarn@4" }) }, "yarn test"],
      [{ "package.json": scripts({ test: 'echo "Error: no test specified"' }) }, ""],
      [{ "package.json": scripts({ test: "echo 'None yet' && exit 0", ci: "true", lint: "echo ok" }) }, ""],
      [{ "package.json": scripts({ test: "echo 'Testing' && mocha" }) }, "npm test"],
      [{ "package.json": "{", "go.mod": "module a\n" }, "go test ./..."],
      [{ "go.mod": "module a\n", Makefile: "test: all\n" }, "make test"],
      [{ Makefile: "test := 1\n" }, ""],
      [{ "pyproject.toml": "[tool.pytest.ini_options]", "tox.ini": "[tox]" }, "pytest"],
      [{ "pytest.ini": "", "uv.lock": "" }, "uv run pytest"],
      [{ "tox.ini": "[tox]" }, "tox"],
      [{ "Cargo.toml": "[package]\n[workspace]" }, "cargo test --workspace"],
      [{ "pom.xml": "<project>", mvnw: "" }, "./mvnw test"],
      [{ "build.gradle.kts": "", gradlew: "" }, "./gradlew test"],
    ])
      assert.equal(declared(files).join(), commands);
    assert.match(declared({ "CMakeLists.txt": "enable_testing()" }).join(), /^cmake .* ctest /);
  });

  it("are those of the packages that a change touches", () => {
    const files = {
      ...{ "package.json": TESTED, "pnpm-lock.yaml": "", "a/package.json": TESTED, "b/package.json": "{}" },
      ...{ "c/Cargo.toml": "[package]", "a/test/fixtures/x/package.json": TESTED },
    };
    assert.deepEqual(declared(files, ["a/src", "a/test/fixtures/x", "c"]), ["a: pnpm test", "c: cargo test"]);
    assert.deepEqual(declared(files, ["b/src"]), ["pnpm test"]);
    assert.deepEqual(declared({ ...files, "package.json": "{}", "pnpm-workspace.yaml": "" }, ["b"]), ["pnpm -r test"]);
    assert.deepEqual(declared({ "pom.xml": "<project>", "m/pom.xml": "<project>" }, ["m/src"]), ["mvn test"]);
  });
});
