import assert from "node:assert/strict";
import fs from "node:fs";
import { describeOnLinux, itWith, project, snapshot } from "./support";

/** A project at a plain path, since npm and Python put it in lists that colons part. */
const plainProject = (files) =>
  project(files, ({ home, top }) => {
    fs.renameSync(top, `${home}/project`);
    return { roots: [`${home}/project`] };
  });

// The smallest build backend that pip can make an editable install with, so that nothing is downloaded.
const BACKEND = `
import os, zipfile
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = "calc-1-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src"))
        wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("calc-1.dist-info/RECORD", "")
    return name
`;

describeOnLinux("sandbox: real projects", () => {
  itWith(["npm"], "installs npm workspaces, whose links lead to the pending edit", async () => {
    const p = plainProject({
      "package.json": JSON.stringify({ workspaces: ["packages/*"] }),
      "packages/lib/package.json": JSON.stringify({ name: "lib", version: "1.0.0" }),
      "packages/lib/index.js": "module.exports = 'disk'",
      "packages/app/package.json": JSON.stringify({ name: "app", scripts: { test: `node -p 'require("lib")'` } }),
    });
    const before = snapshot(p.root);
    const install = "npm install --offline --no-audit --no-update-notifier";
    const { changed, leftOut } = await p.ok(install);
    assert.deepEqual([Object.keys(changed), leftOut], [["package-lock.json"], []]);
    p.edit("packages/lib/index.js", "module.exports = 'edit'");
    assert.equal(await p.says("npm test -s -w app --no-update-notifier"), "edit");
    assert.deepEqual(snapshot(p.root), before);
  });

  itWith(
    ["/usr/bin/python3", "/usr/bin/pip"],
    "imports the pending edit through an editable Python install",
    async () => {
      const p = plainProject({
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        "src/calc/__init__.py": "value = 1",
      });
      const install =
        "/usr/bin/python3 -m venv --without-pip --system-site-packages env && " +
        "env/bin/python -m pip install -q --no-index --no-build-isolation --disable-pip-version-check -e .";
      assert.deepEqual((await p.ok(install)).changes, []);
      const value = () => p.says("env/bin/python -c 'import calc; print(calc.value)'");
      // Edits of one size within one second, which Python's bytecode cache cannot tell apart.
      for (const digit of "234") {
        p.edit("src/calc/__init__.py", `value = ${digit}`);
        assert.equal(await value(), digit);
      }
      p.layer.clear();
      assert.equal(await value(), "1");
    },
  );

  itWith(["make", "cc"], "compiles only what an edit touches, beside the user's own objects", async () => {
    const p = plainProject({
      Makefile: "app: main.o value.o\n\t@cc -o $@ $^\n%.o: %.c\n\t@echo $<; cc -c $<\n",
      ".gitignore": "*.o\napp\n",
      "main.c": "int value(void); int main(void) { return value(); }",
      "value.c": "int value(void) { return 1; }",
    });
    p.real("make", p.root);
    p.edit("value.c", "int value(void) { return 2; }");
    assert.equal(await p.says("make -s; ./app; echo $?"), "value.c\n2");
    p.layer.clear();
    assert.match(await p.says("make -s; ./app; echo $?"), /^(value.c\n)?1$/);
  });
});
