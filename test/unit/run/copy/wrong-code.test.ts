// What leads from a copy back to the original. In each, the pending edit says "edited", and the user's file "original".
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { NO_WALL } from "../../../../src/run/wall/none";
import { COPY } from "../../../support/pairings";
import { writeFiles } from "../../../support/scratch";
import { COMMIT_ALL, describeOnLinux, itWith, project, snapshot } from "../tree/support";

function copied(files, source, text) {
  const p = project({}, ({ home }) => {
    writeFiles(`${home}/project`, { ...files, [source]: text });
    return { roots: [`${home}/project`], copy: () => COPY ?? NO_WALL };
  });
  p.edit(source, text.replace("original", "edited"));
  return { ...p, real: (script) => p.real(script, p.root) };
}

const inPython = () => copied({}, "src/pkg/__init__.py", "print('original')\n");
const siteOf = (p, venv) =>
  p
    .real(
      `python3 -m venv --without-pip ${venv}; ${venv}/bin/python -c 'import site; print(site.getsitepackages()[0])'`,
    )
    .trim();

/** As setuptools writes it. */
const finder = (root) => `import sys, importlib.util
MAPPING = {'pkg': '${root}/src/pkg'}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING: return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
`;

describeOnLinux("a copy at another path", () => {
  itWith(["python3"], "runs its own code through a venv's scripts and editable install", async () => {
    const p = inPython();
    writeFiles(siteOf(p, ".venv"), { "pkg.pth": `${p.root}/src\n` });
    p.real(`printf '#!${p.root}/.venv/bin/python -I\\nimport pkg\\n' > .venv/bin/tool; chmod +x .venv/bin/tool`);
    const { output, doubt } = await p.ok(". .venv/bin/activate; tool; python -c 'import pkg'");
    assert.deepEqual([output, doubt], ["edited\nedited\n", undefined]);
  });

  itWith(["python3"], "turns an install outside the project to the copy, or says that it could not", async () => {
    const p = inPython();
    const site = siteOf(p, `${p.home}/env`);
    const { env } = p;
    env.PATH = `${p.home}/env/bin:${env.PATH}`;
    const byFinder = { "pkg.pth": "import __editable___pkg\n", "__editable___pkg.py": finder(p.root) };
    for (const install of [{ "pkg.pth": `${p.root}/src\n` }, byFinder]) {
      writeFiles(site, install);
      const { output, doubt } = await p.ok("python -c 'import pkg'", { env });
      assert.deepEqual([output, doubt], ["edited\n", undefined]);
      const bare = await p.run("PYTHONPATH=tests python -c 'import pkg'", { env });
      assert.ok(bare.output === "edited\n" || bare.code !== 0 || bare.doubt?.startsWith(site), bare.output);
    }
    const hidden = Buffer.from(`${p.root}/src`).toString("hex");
    const led = await p.run(
      `python -c 'import sys; sys.path.insert(0, bytes.fromhex("${hidden}").decode()); import pkg'`,
      { env },
    );
    assert.ok(led.output !== "original\n" || led.doubt === p.at("src/pkg/__init__.py"), led.doubt);
  });

  if (!COPY || COPY === NO_WALL) {
    itWith(
      ["python3"],
      "leaves the user's own Python pointing at the project, after an install from the copy",
      async () => {
        const p = inPython();
        const site = siteOf(p, `${p.home}/env`);
        await p.ok(`echo "$PWD/src" > ${site}/pkg.pth # install`, { env: { PATH: `${p.home}/env/bin:${p.env.PATH}` } });
        assert.equal(fs.readFileSync(`${site}/pkg.pth`, "utf8"), `${p.root}/src\n`);
      },
    );

    it("finds what lies beside the project", async () => {
      const p = copied({}, "a", "original");
      writeFiles(p.home, { "shared/b": "shared" });
      assert.equal(await p.says("cat ../shared/b"), "shared");
    });

    for (const [where, links, found] of [
      ["a linked node_modules", "ln -s ~/deps/node_modules .", "deps/node_modules/@s/lib"],
      ["a linked package", "mkdir node_modules; ln -s ~/deps node_modules/deps", "deps/node_modules/@s/lib"],
      ["the folder above", "mv ~/deps/node_modules ~", "node_modules/@s/lib"],
      ["nowhere that Node looks", "true"],
    ]) {
      it(`knows whether a package in ${where} leads to the original`, async () => {
        const p = copied({}, "lib/index.js", "original");
        p.real(`mkdir -p ~/deps/node_modules/@s; ln -s '${p.root}/lib' ~/deps/node_modules/@s/lib; ${links}`);
        assert.equal((await p.ok("true")).doubt, found && `${p.home}/${found}`);
      });
    }

    it("turns a script on PATH that names the project to the copy", async () => {
      const p = copied({}, "a", "original");
      p.real(`mkdir ~/bin; printf '#!/bin/sh\\ncd ${p.root} && cat a' > ~/bin/check; chmod +x ~/bin/check`);
      p.env.PATH = `${p.home}/bin:${p.env.PATH}`;
      assert.equal(await p.says("check"), "edited");
    });

    it("doubts a command whose output names the original", async () => {
      const p = copied({}, "a", "original");
      writeFiles(p.home, { where: p.root });
      assert.equal((await p.ok('ls "$(cat ~/where)/a"')).doubt, p.at("a"));
      assert.equal((await p.ok('ls "$PWD/a"')).doubt, undefined);
    });
  }

  it("follows linked workspaces and programs to itself", async () => {
    const p = copied({}, "packages/lib/i.sh", "#!/bin/sh\necho original\n");
    p.layer.get(p.at("packages/lib/i.sh")).mode = 0o755;
    p.real(`chmod +x packages/lib/i.sh; mkdir -p node_modules ~/.local/bin ~/.local/lib; cd node_modules
      ln -s ../packages/lib near; ln -s '${p.root}/packages/lib' absolute
      ln -s '${p.root}/packages/lib' ~/.local/lib/lib; ln -s ../../.local/lib/lib global
      ln -s '${p.root}/packages/lib/i.sh' ~/.local/bin/linked`);
    p.env.PATH = `${p.home}/.local/bin:${p.env.PATH}`;
    assert.equal(await p.says("for it in node_modules/*; do $it/i.sh; done; linked"), "edited\nedited\nedited\nedited");
  });

  itWith(["cmake", "cc", "make"], "builds its own code in the user's CMake folder", async () => {
    const lists =
      "cmake_minimum_required(VERSION 3.5)\nproject(p C)\nadd_library(l SHARED l.c)\nadd_executable(m m.c)\ntarget_link_libraries(m l)";
    const files = { ".gitignore": "build", "CMakeLists.txt": lists, "m.c": "void l(); int main() { l(); }" };
    const p = copied(files, "l.c", '#include <stdio.h>\nvoid l() { puts("original"); }');
    p.real("cmake -B build; cmake --build build");
    const before = snapshot(p.root);
    assert.equal(await p.says("cmake --build build >/dev/null && build/m"), "edited");
    assert.deepEqual(snapshot(p.root), before);
  });

  it("shows commands, scripts and the proposal only the project's path", async () => {
    const p = copied({}, "a", "original\n");
    writeFiles(p.root, { "users.sh": `cat ${p.root}/a\n` });
    p.real(COMMIT_ALL);
    p.edit("models.sh", `cat ${p.root}/a\n`);
    const looked = await p.ok(
      `cd ${p.root}; pwd; cat ~/project/a; sh users.sh; sh models.sh; cat users.sh; git status -s`,
    );
    assert.equal(looked.output, `${p.root}\nedited\nedited\nedited\ncat ${p.root}/a\n M a\n?? models.sh\n`);
    assert.deepEqual(looked.changes, []);

    const { changed, git } = await p.ok(`pwd > where; echo >> users.sh; git add -A; git commit -qm "In ${p.root}"`);
    assert.deepEqual(changed, {
      where: [undefined, `${p.root}\n`],
      "users.sh": [`cat ${p.root}/a\n`, `cat ${p.root}/a\n\n`],
    });
    assert.equal(git[0].obstacle, undefined);
    execFileSync("git", ["unpack-objects", "-q"], { cwd: p.root, input: Buffer.from(git[0].pack, "base64") });
    assert.doesNotMatch(p.real(`git show ${git[0].commits.listed[0].id}`), /\.reasonix/);
    await p.ok("git checkout -q HEAD~ users.sh; git reset -q --soft HEAD~");
    assert.equal(await p.says("sh users.sh; git status -s users.sh"), "edited");
  });

  if (!COPY?.atRealPath) {
    it("keeps its path out of a proposed file, however that is written", async () => {
      const p = copied({}, "a", "original\n");
      const { changed, left } = await p.ok(
        String.raw`pwd | sed 's,/,\\/,g' > json; pwd | sed s,/,%2F,g > url; pwd | tr /.- _ > name`,
      );
      const spelled = (slash) => [undefined, `${p.root.replaceAll("/", slash)}\n`];
      assert.deepEqual(
        [changed, left],
        [{ json: spelled("\\/"), url: spelled("%2F") }, [{ name: "name", reason: "bound", kept: true }]],
      );
    });

    it("proposes no binary file, and no commit, that holds its path", async () => {
      const p = copied({}, "a", "original\n");
      p.real(COMMIT_ALL);
      const { changed, left } = await p.ok(`printf '\\0%s/x' "$PWD" > program; ln -s "$PWD/a" link`);
      assert.deepEqual(
        [changed, left],
        [{ link: [undefined, `-> ${p.root}/a`] }, [{ name: "program", reason: "bound", kept: true }]],
      );
      assert.match((await p.ok('git commit -qam "$(pwd)"')).git[0].obstacle, /path/);
      assert.equal((await p.ok("git commit -q --amend -m Plain")).git[0].obstacle, undefined);
    });
  }
});
