import assert from "node:assert/strict";
import fc from "fast-check";
import { Relocation } from "../../../../src/run/tree/copy/relocation";
import { withoutCredentialsIn } from "../../../../src/run/wall/none";

const UNIX = new Relocation("/s t/f", ["/home/me/my 项目"]);
const WINDOWS = new Relocation("D:/s/f", ["C:/Users/me/app", "//host/share/app"]);

describe("a copy's paths", () => {
  it("are spelled as the project's were", () => {
    for (const [relocation, given, moved] of [
      [UNIX, "cd '/home/me/my 项目/src'", "cd '/s t/f/home/me/my 项目/src'"],
      [UNIX, "cc -I/home/me/my\\ 项目", "cc -I/s\\ t/f/home/me/my\\ 项目"],
      [UNIX, "file:///home/me/my%20项目.", "file:///s%20t/f/home/me/my%20项目."],
      [WINDOWS, "c:\\users\\me\\app\\a", "D:\\s\\f\\c\\users\\me\\app\\a"],
      [WINDOWS, '"C:\\\\Users\\\\me\\\\app"', '"D:\\\\s\\\\f\\\\C\\\\Users\\\\me\\\\app"'],
      [WINDOWS, "file:///C:/Users/me/app", "file:///D:/s/f/C/Users/me/app"],
      [WINDOWS, "cd /c/Users/me/app", "cd /d/s/f/c/Users/me/app"],
      [WINDOWS, "type \\\\host\\share\\app\\a", "type D:\\s\\f\\UNC\\host\\share\\app\\a"],
      [WINDOWS, '"\\\\\\\\host\\\\share\\\\app"', '"D:\\\\s\\\\f\\\\UNC\\\\host\\\\share\\\\app"'],
      [WINDOWS, "cd //host/share/app", "cd D:/s/f/UNC/host/share/app"],
    ]) {
      assert.equal(relocation.inward(given), moved);
      assert.equal(relocation.outward(moved), given);
    }
  });

  it("come back from output in another code page", () => {
    const printed = Buffer.from("C:\\Users\\\xcd\xf5\\f\\D\\app", "latin1");
    assert.equal(String(new Relocation("C:/Users/王/f", ["D:/app"]).restore(printed)), "D:\\app");
  });

  it("are not made of what only looks like the project's", () => {
    const relocation = new Relocation("/f", ["/tmp"]);
    const others = "/tmp2 /tmp-old /tmp.bak ./tmp ~/tmp /var/tmp $X/tmp ${X}/tmp */tmp localhost:80/tmp /f/tmp";
    assert.equal(relocation.inward(others), others);
    const code = Buffer.from('get("/tmp/no-such-route"); open("/tmp/new.txt"); cd /tmp');
    assert.equal(String(relocation.relocate(code)), 'get("/tmp/no-such-route"); open("/f/tmp/new.txt"); cd /f/tmp');
  });

  it("come back as they went in, also in chunks", () => {
    const pieces = [
      "/home/me/my 项目",
      "C:\\Users\\me\\app",
      "/c/Users/me/app",
      "\\\\host\\share\\app",
      "/",
      "\\",
      " ",
      "\n",
      "s",
      "d",
      "\xff",
    ];
    const property = fc.property(
      fc.constantFrom(UNIX, WINDOWS),
      fc.array(fc.constantFrom(...pieces)),
      fc.nat(),
      (relocation, parts, number) => {
        const bytes = Buffer.from(parts.join(""));
        const moved = relocation.relocate(bytes);
        const first = moved.subarray(0, number % (moved.length + 1));
        const end = first.length - relocation.unfinished(first);
        const halves = [moved.subarray(0, end), moved.subarray(end)].map((half) => relocation.restore(half));
        assert.equal(String(Buffer.concat(halves)), String(bytes));
      },
    );
    fc.assert(property, { seed: 24, numRuns: 3000 });
  });
});

describe("the environment where there is no wall", () => {
  it("has no credentials", () => {
    const plain = { PATH: "/bin", AUTH_ENABLED: "true", GIT_AUTHOR_NAME: "Me", https_proxy: "http://a:b@proxy" };
    const given = { GH_TOKEN: "abcdefg", PGPASSWORD: "p", DB: "pg://me:p@db/x", SSH_AUTH_SOCK: "/s", GIT_ASKPASS: "a" };
    const left = { GH_TOKEN: "[masked]", PGPASSWORD: "[masked]", DB: "pg://me:masked@db/x" };
    assert.deepEqual(withoutCredentialsIn({ ...plain, ...given }), { ...plain, ...left });
  });
});
