import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import path from "node:path";
import fc from "fast-check";
import { tallyIn } from "../../../../src/features/shell/checks";
import { checkOf } from "../../../../src/features/shell/policy/checks";
import { needProgram, project } from "./support";

const list = (text: string) => text.trim().split(/,\s+/);

describe("what a command is for", () => {
  it("knows the checks of the usual ecosystems, behind whatever starts them", () => {
    const kinds = {
      test: `npm test, npm run test:unit, pnpm --filter web test, yarn workspace web test, npm -w web t, yarn jest, bun test,
        npx -y vitest@2 run, node --test, python3 -W ignore -m pytest -q, uv run --with x pytest, .venv/bin/pytest,
        coverage run -m pytest, python tests/runtests.py admin, python manage.py test, ./run_tests.sh, go test ./...,
        cargo +nightly test, ./gradlew :app:test, mvn -q clean verify, make -C lib -j 4 check, bundle exec rspec, dotnet test,
        cd web && CI=1 PYTHONPATH=$PWD timeout 60 pytest 2>&1 | tail -20, (cd web; npm test), bash -lc "npm test"`,
      lint: "npm run lint, npx eslint ., ruff check src, cargo clippy, go vet ./..., npx prettier . --check",
      types: "npx tsc -p ., pnpm typecheck, python -m mypy src, cargo check",
      build: "npm run build, make, make -j4 CC=clang, cmake --build out, go build ./...",
      "build,test": "npm run build && npm test",
      undefined: `npx x@latest, echo npm test, cat tests/test_a.py, test -f x, npm run dev, npm install jest, pytest --version,
        pytest --collect-only, tsc --watch, eslint --fix ., npm run lint:fix, prettier ., make clean, git checkout test,
        python fix.py, rm test_a.py, cat > a.sh <<E\npytest\nE`,
    };
    for (const [kind, commands] of Object.entries(kinds)) {
      for (const command of list(commands)) assert.equal(String(checkOf(command, "bash")?.kinds), kind, command);
    }
    assert.equal(checkOf("pytest | Select-Object `\n-First 1", "powershell")?.statusIsOwn, false);
    assert.deepEqual(checkOf("cd web; .\\gradlew.bat test", "powershell")?.kinds, ["test"]);
  });

  it("knows when the line's status is not the check's", () => {
    const own =
      list(`pytest, cd a && pytest > log 2>&1, cd a; pytest;, pytest && echo ok, set -euo pipefail; pytest | tail; ls,
      pytest || exit 1, pytest; exit $?, yes | pytest, (pytest), pytest # | tail, pytest -k 'a || b', tsc &&\npytest\n`);
    const hidden =
      list(`pytest | tail -5, pytest || true, pytest; echo $?, pytest\nls, pytest &, (pytest) | head, ! pytest,
      pytest && echo ok || echo bad, true || pytest, echo $(pytest), if pytest; then ls; fi, tsc; pytest, sh -c pytest | cat`);
    assert.deepEqual(
      [...own, ...hidden].filter((command) => checkOf(command, "bash")!.statusIsOwn),
      own,
    );
  });

  it("never vouches for a status that bash gives as 0 although the check fails", function () {
    const bash = needProgram(this, "bash");
    const root = project({ "bin/pytest": "#!/bin/sh\nexit 1\n" });
    const joint = fc.constantFrom(" && ", " || ", "; ", " | ", "\n");
    const other = fc.constantFrom("true", "false", "(true)", "exit", "exit 1");
    const side = fc.array(fc.tuple(joint, other), { maxLength: 2 });
    const start = fc.constantFrom("", "set -e; ", "set -o pipefail; ", "set -eo pipefail; ");
    const check = fc.constantFrom("pytest", "(pytest)", "(pytest; true)", "{ pytest; }");
    const line = fc.tuple(start, side, check, side).map(([start, before, check, after]) => {
      return [start, ...before.flatMap((pair) => pair.toReversed()), check, ...after.flat()].join("");
    });
    const vouched = fc.sample(line, { seed: 9, numRuns: 600 }).filter((text) => checkOf(text, "bash")?.statusIsOwn);
    assert.ok(vouched.length > 50);
    const env = { PATH: path.join(root, "bin") };
    assert.deepEqual(
      [...new Set(vouched)].filter((text) => spawnSync(bash, ["--norc", "-c", text], { env }).status === 0),
      [],
    );
  });

  it("knows whether the line does anything besides", () => {
    const only = list("cd a && npm test | tail -5, source .venv/bin/activate && tsc && pytest; echo done");
    const more = list("sed -i s/a/b/ x && pytest, echo a > b; pytest, cat > a.py <<E\nx\nE\npytest, pytest; rm -r a");
    assert.deepEqual(
      [...only, ...more].filter((command) => checkOf(command, "bash")!.onlyChecks),
      only,
    );
  });
});

describe("a check's count", () => {
  it("is read from Node's test runner too", () => {
    const outputs = ["# tests 2\n# pass 2\n# fail 0\n", "ℹ pass 1\nℹ fail 3\n", "x\n4 passed in 1s\n", "# pass\n"];
    assert.deepEqual(outputs.map(tallyIn), ["2 passed", "3 failed, 1 passed", "4 passed in 1s", undefined]);
  });
});
