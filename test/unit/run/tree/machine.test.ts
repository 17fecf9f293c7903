import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { diagnose, missingProgram, wrongSystem } from "../../../../src/run/wall/failure";
import { proofsClearedAway } from "../../../../src/run/wall/proof";
import { RunnerError } from "../../../../src/run/runner";
import { probeOverlay } from "../../../../src/run/tree/probe";
import { TreeRunner } from "../../../../src/run/tree/runner";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { until } from "../../../harness/system.mjs";
import { itAtLength } from "../../../support/at-length";
import { afterTest, writeFiles } from "../../../support/scratch";
import { standIn } from "../wall/support";
import { describeOnLinux, drive, node, processesWith, project } from "./support";

const probe = (options) => probeOverlay(options.stateFolder, options).finally(proofsClearedAway);

describe("sandbox: causes and mends", () => {
  const machine = (files = {}, release = "6.8.0-generic", platform = "linux") => ({
    platform,
    release,
    read: (file) => files[file],
  });

  it("points Windows to WSL", () => {
    assert.match(wrongSystem(machine({}, "10", "win32"))!.mend, /wsl --install/);
    assert.equal(wrongSystem(machine({}, "24", "darwin"))!.kind, "system");
    assert.equal(wrongSystem(machine()), undefined);
  });

  it("gives the install command of the distribution", () => {
    assert.match(missingProgram("bwrap", machine()).mend, /sudo apt install bubblewrap$/);
    const rocky = machine({ "/etc/os-release": 'ID="rocky"\nID_LIKE="rhel fedora"' });
    assert.match(missingProgram("unshare", rocky).mend, /sudo dnf install util-linux$/);
  });

  it("tells what refuses user namespaces", () => {
    const cases = [
      [machine({}, "5.10.0"), "unknown", /try again/],
      [machine({}, "4.4.0-19041-Microsoft"), "kernel", /wsl --update/],
      [
        machine({ "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1" }),
        "apparmor",
        /apparmor_parser -r \/etc\/apparmor\.d\/bwrap-/,
      ],
      [machine({ "/proc/sys/kernel/unprivileged_userns_clone": "0" }), "sysctl", /clone=1 .*\/etc\/sysctl\.d\//],
      [machine({ "/.dockerenv": "" }), "container", /seccomp=unconfined/],
      [machine(), "unknown", /try again/],
    ] as const;
    for (const [each, kind, mend] of cases) {
      const problem = diagnose("namespaces", "unshare: refused", each);
      assert.equal(problem.kind, kind);
      assert.match(problem.mend, mend);
    }
  });
});

describeOnLinux("sandbox: this machine", () => {
  it("passes the probe, which leaves nothing behind", async () => {
    const p = project();
    assert.equal(await probe(p.options), undefined);
    assert.deepEqual([...fs.readdirSync(p.root), ...fs.readdirSync(p.options.stateFolder)], []);
  });

  it("fails the probe where the overlay's wall lets something through", async () => {
    const p = project();
    standIn(p, {
      nsenter:
        'for word; do shift; [ "$word $last" = "-n -p" ] || set -- "$@" "$word"; last=$word; done; exec "$real" "$@"',
    });
    assert.match((await probe(p.options))!.cause, /could connect to a server on loopback\.$/);
  });

  it("says that a snap's launcher cannot run", async () => {
    const { obstacle } = await project().run("echo 'cannot change profile for the next exec call'; exit 1");
    assert.equal(obstacle?.kind, "privilege");
  });

  it("shows of /opt and /var/lib only what PATH leads to, and the system's parts", async () => {
    const p = project();
    writeFiles(p.base, {
      "opt/app/data": "",
      "opt/sdk/bin/tool": "",
      "opt/sdk/share": "",
      "lib/db/data": "",
      "lib/dpkg/status": "",
    });
    const options = { ...p.options, env: { ...p.env, PATH: `${p.env.PATH}:/opt/sdk/bin` } };
    const setUp = `mount --bind ${p.base}/opt /opt; mount --bind ${p.base}/lib /var/lib`;
    const { results } = await drive({ options, scripts: ["find /opt /var/lib -type f | sort"] }, setUp).report();
    assert.equal(results[0].output, "/opt/sdk/bin/tool\n/opt/sdk/share\n/var/lib/dpkg/status\n");
  });

  it("runs nothing when bubblewrap is missing or fails", async () => {
    const p = project();
    const bin = path.join(p.base, "bin");
    const options = { ...p.options, env: { ...p.env, PATH: bin } };
    assert.match((await probe(options))!.mend, /install bubblewrap|-S bubblewrap|add bubblewrap/);

    const failing = `case "$*" in *--args*) echo "bwrap: broken" >&2; exit 1;; esac`;
    writeFiles(bin, { bwrap: `#!/bin/sh\n${failing}\nexec ${findProgram("bwrap", p.env)} "$@"` });
    fs.chmodSync(path.join(bin, "bwrap"), 0o755);
    const sandbox = new TreeRunner({ ...options, env: { ...p.env, PATH: `${bin}:${p.env.PATH}` } });
    afterTest(() => sandbox.dispose());
    const command = { file: "touch", args: ["ran"], cwd: p.root, env: p.env };
    await assert.rejects(
      sandbox.run(command, new Map(), { onData: assert.fail }),
      (error) => error instanceof RunnerError && /bwrap: broken/.test(error.problem.cause),
    );
    assert.deepEqual(fs.readdirSync(p.root), []);
  });

  it("names user namespaces that are really switched off, and a file system that really refuses", async () => {
    const p = project();
    // The limit belongs to the user namespace that the test has just made.
    const off = drive({ options: p.options, scripts: ["true"] }, "echo 0 > /proc/sys/user/max_user_namespaces");
    const layers = `cd ${p.base}; mkdir l u w m; mount -t overlay overlay -o userxattr,lowerdir=l,upperdir=u,workdir=w m; cd "$OLDPWD"`;
    const onOverlay = drive({ options: { ...p.options, stateFolder: `${p.base}/m/state` } }, layers);
    assert.deepEqual((await off.report()).results, [{ refused: "sysctl" }]);
    assert.equal((await onOverlay.report()).problem.kind, "file-system");
  });

  it("works with mounts below the project, the home and the temp folder", async () => {
    const p = project({ top: "top ", "src/a": "a ", "pkg/b": "b ", "pkg/node_modules/.keep": "" });
    writeFiles(p.home, { "volume/.keep": "", ".ssh/id": "secret", ".netrc": "secret" });
    const volume = p.at("pkg/node_modules");
    const setUp = `mount -t tmpfs tmpfs '${volume}'; printf 'dep ' > '${volume}/dep'; mount -t tmpfs tmpfs ${p.home}/volume`;
    const scripts = [
      `cat top src/a pkg/b pkg/node_modules/dep ~/.netrc; ls ~/.ssh; for f in top src/a pkg/new pkg/node_modules/new ~/volume/v ${p.base}/t; do echo 1 >> $f; done; rm pkg/b`,
      `cat pkg/node_modules/new ~/volume/v ${p.base}/t; git config user.name`,
    ];
    const { problem, results } = await drive(
      { options: p.options, scripts, edits: { [p.at("src/a")]: "edit " }, shown: [p.home] },
      setUp,
    ).report();
    assert.equal(problem, undefined);
    assert.deepEqual(results, [
      { output: "top edit b dep ", changed: ["pkg/b", "pkg/new", "src/a", "top"].map(p.at) },
      { output: "1\n1\n1\nTest\n", changed: [] },
    ]);
  });

  it("shows other folders read-only, and their sockets dead, with or without an overlay", async () => {
    const p = project();
    const [few, many] = ["few", "many"].map((name) => path.join(p.base, name));
    writeFiles(few, { a: "a" });
    writeFiles(many, { "volume/a": "", ...Object.fromEntries(Array.from({ length: 40 }, (_, n) => [n, "a"])) });
    // These stand in for /mnt and /opt, in the driver's own mount namespace.
    const setUp = `mount --bind ${few} /mnt; mount --bind ${many} /opt; mount -t tmpfs tmpfs /opt/volume; touch /opt/s.sock; mount --bind ${few}/s.sock /opt/s.sock`;
    const server = net.createServer((socket) => socket.end("reached"));
    await once(server.listen(path.join(few, "s.sock")), "listening");
    afterTest(() => new Promise((resolve) => server.close(resolve)));
    const connect = node(
      'for (const s of ["/mnt/s.sock", "/opt/s.sock"]) net.connect(s).on("error", () => console.log("dead")).pipe(process.stdout)',
    );
    const scripts = ["cat /mnt/a /opt/1; touch /mnt/a /opt/1 2>&1 | grep -c Read-only", connect];
    const { results } = await drive({ options: p.options, scripts, shown: ["/mnt", "/opt"] }, setUp).report();
    assert.deepEqual(
      results.map(({ output }) => output),
      ["aa2\n", "dead\ndead\n"],
    );
  });

  it("ends everything when our process is killed, and the next one takes back what was cut short", async () => {
    const p = project();
    const word = randomUUID();
    const script = `touch half; echo kept > ~/kept; (setsid sh -c 'trap "" TERM; echo up; sleep 60; : ${word}' &); sleep 60`;
    const { child, closed } = drive({ options: p.options, scripts: ["true", script] });
    await once(child.stdout, "data");
    child.kill("SIGKILL");
    await closed;
    await until("its processes to end", () => [word, p.options.stateFolder].flatMap(processesWith).length === 0);
    const next = new TreeRunner({ ...p.options, chat: { ...p.chat, file: "driven" } });
    const { output, changes } = await p.ok("ls; cat ~/kept", { runner: next });
    assert.deepEqual([output, changes], ["kept\n", []]);
    await next.dispose();
    assert.deepEqual(fs.readdirSync(p.options.stateFolder), []);
  });

  // Anyone else has just run them without privileges.
  if (process.getuid?.() === 0) {
    it("tells root that another user's project cannot be changed", async () => {
      const p = project();
      fs.chownSync(p.root, 65534, 65534);
      assert.equal((await probe(p.options))?.kind, "owner");
    });

    itAtLength(
      "passes the tests of changes, output, git, jobs and confinement as an unprivileged user",
      async function () {
        this.timeout(180_000);
        const files = ["changes", "output", "git", "jobs", "folders", "lasting", "confinement"].map((name) =>
          path.join(__dirname, `${name}.test.ts`),
        );
        files.push(path.join(__dirname, "../wall/walls.test.ts"));
        const mocha = [require.resolve("mocha/bin/mocha.js"), "--require", path.join(__dirname, "unprivileged.cjs")];
        const { stdout } = await promisify(execFile)(process.execPath, [
          ...mocha,
          "--invert",
          "--grep",
          "any run of commands",
          ...files,
        ]).catch((error) => assert.fail(error.stdout + error.stderr));
        assert.match(stdout, /\d\d passing/);
      },
    );
  }
});
