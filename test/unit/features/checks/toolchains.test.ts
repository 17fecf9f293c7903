// Each runs where its program is on the PATH, and with no network. Java's need Debian's junit4, and Maven's plugins too.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { itAtLength } from "../../../support/at-length";
import { describeOnLinux } from "../../run/tree/support";
import { edit, startChecked, write } from "./support";

const MAVEN_REPO = "/usr/share/maven-repo";
const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
const JAVA = {
  source: ["src/main/java/A.java", "class A { static int kept = 1, fixed = 0; }\n"],
  test: (name) => [
    `src/test/java/${name}Test.java`,
    `public class ${name}Test { @org.junit.Test public void ${name}() { org.junit.Assert.assertEquals(1, A.${name}); } }\n`,
  ],
};
const PROJECTS = {
  go: {
    check: "go test ./...",
    files: { "go.mod": "module a\n\ngo 1.20\n" },
    source: ["a.go", "package a\n\nvar kept = 1\nvar fixed = 0\n"],
    test: (name) => [
      `${name}_test.go`,
      `package a\n\nimport "testing"\n\nfunc Test_${name}(t *testing.T) { if ${name} != 1 { t.Fatal("no") } }\n`,
    ],
  },
  pnpm: {
    check: "(lib) pnpm test",
    files: {
      "package.json": "{}",
      "pnpm-workspace.yaml": "packages: [lib, dep]\n",
      "dep/package.json": '{"name":"dep","version":"1.0.0"}',
      "dep/index.js": "",
      "lib/package.json": '{"scripts":{"test":"node --test"},"dependencies":{"dep":"workspace:*"}}',
    },
    setUp: "pnpm install --offline",
    source: ["lib/a.js", 'require("dep");\nexports.kept = 1;\nexports.fixed = 0;\n'],
    test: (name) => [
      `lib/${name}.test.js`,
      `require("node:test")("${name}", () => require("node:assert").equal(require("./a").${name}, 1));\n`,
    ],
  },
  uv: {
    check: "uv run pytest",
    env: { UV_OFFLINE: "1" },
    needs: () => findProgram("pytest", process.env),
    files: { "pyproject.toml": '[project]\nname = "a"\nversion = "1"\n\n[tool.pytest.ini_options]\n' },
    setUp: "uv sync",
    source: ["a.py", "kept = 1\nfixed = 0\n"],
    test: (name) => [`test_${name}.py`, `import a\n\ndef test_${name}():\n    assert a.${name} == 1\n`],
  },
  mvn: {
    ...JAVA,
    check: "mvn test",
    needs: () => fs.existsSync(`${MAVEN_REPO}/org/apache/maven/plugins/maven-surefire-plugin/2.22.3`),
    files: {
      ".mvn/maven.config": `-o\n-Dmaven.repo.local=${MAVEN_REPO}\n`,
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        <build><plugins>${plugin("resources", "3.3.0")}${plugin("compiler", "3.10.1")}${plugin("surefire", "2.22.3")}</plugins></build></project>`,
    },
  },
  gradle: {
    ...JAVA,
    check: "gradle test",
    needs: () => fs.existsSync("/usr/share/java/junit4.jar"),
    files: {
      "build.gradle":
        'plugins { id "java" }\ndependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }\n',
    },
  },
};

describeOnLinux("the verdict with a real toolchain", () => {
  for (const [program, { check, files, source, test, setUp, env, needs = () => true }] of Object.entries(PROJECTS)) {
    itAtLength(`tells no test, a proof and whose failure it is, by ${check}`, async function () {
      if (!findProgram(program, process.env) || !needs()) return this.skip();
      this.timeout(900_000);
      const start = async (more) => {
        const h = await startChecked(
          { Makefile: "", ...files, [source[0]]: source[1], ...more },
          { env, script: () => "Done." },
        );
        // Java takes the home from the user's account, and not from HOME.
        h.env.GRADLE_USER_HOME = `${h.env.HOME}/.gradle`;
        if (setUp) execSync(setUp, { cwd: h.root, env: h.env, stdio: "pipe" });
        return h;
      };
      const expect = async (h, said, ...calls) => {
        const found = await h.judged(...calls);
        const { checks, reason } = h.state().verdict;
        const output = h.log.blobs.get(checks[0]?.output ?? "");
        assert.deepEqual([found, checks[0]?.command], [said, check], `${JSON.stringify(reason)}\n${output}`);
        await h.send("/discard");
      };
      const [fix, breakIt] = [edit(source[0], "fixed = 0", "fixed = 1"), edit(source[0], "kept = 1", "kept = 0")];
      const h = await start({});
      await expect(h, "untested: no-tests", fix);
      await expect(h, "proven", fix, write(...test("fixed")));
      for (const name of ["kept", "fixed"]) h.write(...test(name));
      await expect(h, "failed", fix, breakIt);
      await expect(h, "failed before", edit(source[0], "fixed = 0", "fixed = 2"));
    });
  }
});
