import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { covers, formatGrant, parseGrant } from "../../../../src/features/shell/policy/grants";
import { judge } from "../../../../src/features/shell/policy/judge";
import { whyGrantCannotWork } from "../../../../src/features/shell/policy/questions";
import type { Dialect } from "../../../../src/workspace/processes/shells";
import { posixOnly, project } from "./support";

const lines = (text: string) => text.trim().split(/\n\s*/);

describe("command policy", () => {
  let root: string;
  beforeEach(function () {
    posixOnly(this);
    root = project({
      "a.txt": "a",
      "my file.txt": "b",
      "src/中文.ts": "c",
      ".env": "KEY=value",
      ".env.example": "KEY=",
      "keys/id_rsa": "key",
      "traps/-delete": "",
      "../outside/o.txt": "outside",
      "../outside/deep/d.txt": "outside",
    });
    fs.mkdirSync(path.join(root, "links"));
    fs.symlinkSync("../../outside/deep", path.join(root, "links/out"));
    fs.symlinkSync("../.env", path.join(root, "links/innocent.txt"));
  });

  async function expect(readOnly: boolean, commands: string[], dialects: Dialect[] = ["bash", "zsh"]) {
    const wrong: string[] = [];
    for (const dialect of dialects) {
      for (const command of commands) {
        if ((await judge(command, dialect, [root])).readOnly !== readOnly) wrong.push(`${dialect}: ${command}`);
      }
    }
    assert.deepEqual(wrong, []);
  }

  it("asks when anything follows or hides in an allowed command", () =>
    expect(false, [
      ...[";", "&&", "||", "&", "|", "\n", "\r", "\n\\\n", " #\n", "|&"].map((joint) => `ls ${joint} touch x`),
      "ls\n\\\ntouch x",
      "find . -del\\\nete",
      "cat <<E\n$(touch x)\nE",
      ...lines(String.raw`
        ls $(touch x)
        ls "$(touch x)"
        ls <(touch x)
        ls > x
        ls >> x
        ls 2> x
        ls &> x
        ls >& x
        ls >| x
        ls <> x
        ls >/dev/null/../x
        find . 2>/dev/null -delete
        ls &
        (touch x)
        { touch x; }
        ls() { touch x; }; ls
        PATH=. ls
        GIT_EXTERNAL_DIFF=./x git diff
        cat $HOME/x
        cat $'\x2eenv'
        cat .{e,x}nv
        cat .[e]nv
        cat ~/x
        cat =ls
        ls *(e:'touch x':)
        ./ls
        l? a.txt`),
      "ls `touch x`",
      'ls "`touch x`"',
      "",
    ]));

  it("asks for a flag or a subcommand that writes or runs", () =>
    expect(
      false,
      lines(String.raw`
        find . -delete
        find . -exec rm {} +
        find . -fprint x
        find . -name a "-del"ete
        find -L . -name x
        sort -o x y
        sort -rox y
        sort --out=x y
        sort --compress-program=./x y
        uniq a.txt x
        sed -i 1p a.txt
        sed -n 'w x' a.txt
        sed -n '/a/w x' a.txt
        sed -n '/a/p;/a/e touch x' a.txt
        jq env a.txt
        jq -f a.txt
        jq . .env
        test -v a
        test -f ../outside/o.txt
        sed -n '1e touch x' a.txt
        tree -o x
        date 010100002000
        env touch x
        xargs touch
        command touch x -v
        rg --pre ./x.sh a
        rg -z a
        npx eslint --fix .
        ruff format .
        yarn --version
        node --version x.js
        git diff --output=x
        git diff --out=x
        git log --ext-diff -p
        git log --format=%G?
        git log --format --output=x
        git status -v
        git branch -D x
        git branch x
        git branch --sort=refname x
        git tag v1
        git remote remove origin
        git stash
        git reflog expire --all
        git config user.name x
        git config --list
        git grep -Ox a
        git -c core.pager=x log
        git --exec-path=. status
        cd traps && find *
        cd traps && ls *`),
    ));

  it("runs plain reading without a question", () =>
    expect(true, [
      "ls\npwd",
      "grep -n \\\n  a a.txt",
      ...lines(String.raw`
        git status && git diff 2>&1
        cat a.txt | jq -r .scripts
        test -f a.txt && sed -n '/^a/,/b/p' a.txt
        git config --get remote.origin.url
        grep "a;b" x
        grep -rn '$(touch x)' --include=*.ts src
        grep -n "<<<<<<<" a.txt
        grep -E "^(a|b)$" a.txt
        grep -e /api/ -A 3 a.txt
        grep "a\|b" a.txt || true
        rg -n "/api/users" -g '*.ts' src
        git --no-pager log
        git log --oneline -5 --format='%h %s' -- src
        git diff HEAD~1..HEAD --stat
        git log @{u}..HEAD
        git show HEAD:a.txt
        git -C src status --short
        git branch -avv
        git stash list
        git blame -L 1,5 a.txt
        echo hi
        ls; echo "exit $?"; echo ---
        ls -la .env 2>/dev/null # is it there?
        cat "my file.txt" my\ file.txt src/中文.ts src/../a.txt .env.example
        cat src/*.ts | sort | uniq -c | head -n 20
        wc -l < a.txt
        sed -n '1,20p' a.txt
        find . -type f \( -name '*.ts' -o -name "*.js" \) -not -path './node_modules/*' -mtime -1
        cd src && cat ../a.txt
        LC_ALL=C sort a.txt
        node --version && python3 -V
        command -v node
        cat`).concat(`cd ${root} && ls ${root}/src`),
    ]));

  it("runs the everyday spellings of reading without a question", () =>
    expect(
      true,
      lines(String.raw`
        grep -Rn a src keys
        grep -rn a --include=*.{ts,tsx} src
        cat src/{a,b}.ts
        [ -f a.txt ] && cat a.txt
        [ ! -d x ] || [[ -e a.txt ]]
        test a != b
        printf '%s\n' a b
        printf -- '--- %-5s %d%%\n' 1 2
        sed -n -e 1p -e '/^[a-z]/,$p' a.txt
        sed -E 's/(a|b)[0-9]+/c;/g; 1d' a.txt
        cd src && ls && cd ..
        cd src && ls && cd .. && cd keys && ls && cd ../src
        cd src; ls; cd ..; cat a.txt
        git submodule status --recursive
        git symbolic-ref --short HEAD
        jq .jest.testEnvironment a.txt
        jq '.env, .imports, .["include"]' a.txt
        timeout 5 git status
        env LC_ALL=C sort a.txt`),
    ));

  it("asks for their relatives that write, run or leave", async () => {
    fs.symlinkSync("../src", path.join(root, "keys/to-src"));
    fs.symlinkSync("../links", path.join(root, "src/to-links"));
    await expect(
      false,
      lines(String.raw`
        grep -R a links
        grep -R a src
        grep -R a s*
        cat ./{a.txt,x/../../outside/o.txt}
        cat .{env,x}
        grep {a*,b.txt}/ ../outside
        sort --{reverse,output=a.txt}
        [ -f ../outside/o.txt ]
        [ -f a.txt
        [ -v a ]
        [[ a -eq 1 ]]
        [[ -f a.txt && a -eq 1 ]]
        printf -v PATH .
        printf %n PATH
        printf '\x25n' PATH
        printf %d 'a[1]'
        sed -n -e 1p -e 'w x' a.txt
        sed -n '-ew x' 1p
        sed 'w x' -e 1p
        sed -e 1p .env
        sed 's/a/b/w x' a.txt
        sed 's/a/b/e' a.txt
        sed 's/[/]/p/w x/' a.txt
        cd src && cd ../..
        cd nowhere; cd ..
        false && cd src; cd ..
        cd src | cd ..
        true | cd src; cat ../outside/o.txt
        true || cd src && cat ../outside/o.txt
        cd keys/to-src && cd .. && cat id_rsa
        cd keys/to-src/.. && cat id_rsa
        timeout 1 cd src; cat ../outside/o.txt
        git submodule update
        git symbolic-ref HEAD refs/heads/x
        jq '$ENV.A' a.txt
        jq '"\(env)"' a.txt
        timeout 5 touch x
        env PATH=. ls
        env -C .. ls
        env
        A=1
        'CI=1' ls
        time -o x ls`),
    );
  });

  it("finds a path in an argument of an unknown program, however it is attached", async () => {
    const kinds = async (command) => (await judge(command, "bash", [root])).problems[0]?.kind;
    const outside = lines(String.raw`
      make -C../outside
      make -sC../outside
      make -C..
      make -C${path.dirname(root)}
      make -sC${path.dirname(root)}
      make -Clinks/out
      make DESTDIR=../outside
      cc -Wl,-rpath,../outside
      java -Dlog.dir=../outside @args
      javac @../outside/o.txt
      pip install file://${path.dirname(root)}/outside
      PYTHONPATH=src:../outside pytest`);
    for (const command of outside) assert.equal(await kinds(command), "outside", command);
    assert.equal(await kinds("make -f.env"), "secret");
    for (const command of ["make -Csrc -j4", "cc -Isrc/usr -obuild/out", "pytest a.py::t", "x https://a.example/usr"]) {
      assert.equal(await kinds(command), undefined, command);
    }
  });

  it("asks for a path outside the root, by any route", () =>
    expect(
      false,
      lines(String.raw`
        cat ../outside/o.txt
        cat ${root}/../outside/o.txt
        cat links/out/d.txt
        cat links/out/../o.txt
        cat links/*/d.txt
        cat < ../outside/o.txt
        ls ..
        ls ../*
        grep -r a ..
        grep -e a ../outside/o.txt
        grep -f ../outside/o.txt a.txt
        grep -R a .
        head a.txt -n ../outside/o.txt
        diff src links
        find .. -name x
        cd .. && ls
        cd && ls
        cd links/out && ls
        cd src | cat ../outside/o.txt
        false && cd src; cat ../outside/o.txt
        git -C .. status
        git diff a.txt ../outside/o.txt`),
    ));

  it("asks before a secret file is read", async () => {
    const commands = lines(String.raw`
      cat .env
      cat .e"n"v
      cat .e*
      cat links/innocent.txt
      cat keys/*
      head -1 < .env
      grep KEY .env
      cd keys && cat id_rsa
      git show HEAD:.env
      node --env-file=.env x.js
      cat .env > x`);
    for (const command of commands) {
      const { readOnly, problems } = await judge(command, "bash", [root]);
      assert.ok(!readOnly && problems.some(({ kind }) => kind === "secret"), command);
    }
  });

  it("reads PowerShell", async () => {
    const reading = lines(String.raw`
      git status; git diff 2>&1
      git log --format=%h -n 5 -- a.txt 2>$null
      Get-ChildItem -Recurse -Filter *.ts | Select-Object -First 5
      get-content "my file.txt" -TotalCount 3
      Get-Content .\a.txt | Select-String 'a;b'
      Select-String -Pattern /api/ -Path src/*.ts
      cd src; dir`);
    await expect(true, reading, ["powershell"]);
    const others = lines(String.raw`
      dir; New-Item x
      dir && Remove-Item a.txt
      dir > x
      dir $(New-Item x)
      dir (New-Item x)
      dir "$(New-Item x)"
      dir | ForEach-Object { Remove-Item $_ }
      dir | Get-Content
      dir | Select-String KEY
      dir -OutVariable x
      dir env:
      Get-Content a.txt,.env
      Get-Content .env
      Get-Content '*env'
      Get-Content ..\outside\o.txt
      Get-Content -Pa ../outside/o.txt
      Get-Content ~/x
      echo 'a’; New-Item x; echo ‘b'
      git diff --% --output=x
      git diff --output=x
      & git status
      . ./x.ps1`);
    await expect(false, [...others, "dir\nNew-Item x", "dir `\n; New-Item x"], ["powershell"]);
  });

  it("asks for everything in a shell that it cannot parse, and past the length that it parses", async () => {
    await expect(false, ["ls"], ["other"]);
    await expect(false, [`echo ${"a".repeat(8000)}`]);
  });

  it("knows the git commands that destroy work", async () => {
    const losses = {
      uncommitted: [
        "git reset --hard",
        "git reset --har HEAD",
        "git restore .",
        "git checkout -- a",
        "git checkout .",
        "git checkout src",
        "git -C src switch -f x",
        "env git reset --hard",
        "git reset --hard $(git rev-parse HEAD)",
      ],
      untracked: ["git clean -fd"],
      history: ["git branch -D x", "git push --force", "git push origin +main", "git stash drop"],
      undefined: [
        "git reset HEAD a.txt",
        "git restore --staged .",
        "git checkout -b x",
        "git checkout main",
        "git clean -n",
        "git push",
        "echo git reset --hard",
      ],
    };
    for (const [loss, commands] of Object.entries(losses)) {
      for (const command of commands) assert.equal(String((await judge(command, "bash", [root])).loss), loss, command);
    }
  });

  it("offers to remember a program and its subcommand, but never one that runs anything", async () => {
    const offers = {
      "npm test -- --grep x": "npm test",
      "CI=1 npm run build": "npm run build",
      "pytest -x tests/a.py": "pytest",
      "python -m pytest -q": "python -m pytest",
      "node scripts/check.js --fast": "node scripts/check.js",
      "git commit -m x": "git commit",
      "CI=1 PYTHONPATH=src timeout 60 python -m pytest -q": "PYTHONPATH=src python -m pytest",
      ...Object.fromEntries(
        [
          "node -e 1",
          "bash -c ls",
          "sudo ls",
          "env rm a",
          "timeout 5 find . -delete",
          "env -S x",
          "/usr/bin/env x",
          "xargs rm",
          "rm a",
          "npx -y x",
          "uv run python",
          "git -C src push",
          "find . -delete",
          "git diff --output=x",
        ].map((command) => [command, undefined]),
      ),
    };
    for (const [command, offer] of Object.entries(offers)) {
      const grant = (await judge(command, "bash", [root])).steps[0]?.grant;
      assert.equal(grant && formatGrant(grant), offer, command);
    }
  });

  it("matches a grant on parsed words, not on text", async () => {
    const matches = async (grant: string, command: string) =>
      covers(parseGrant(grant), (await judge(command, "bash", [root])).steps[0]!.command);
    assert.ok(await matches("npm test", `npm   "test" -- -x`));
    assert.ok(await matches('node "my file.js"', "node my\\ file.js"));
    assert.ok((await matches("npm install", "npm i left-pad")) && (await matches("npm i", "npm install")));
    assert.ok(!(await matches("npm install", "npm init")));
    assert.ok(!(await matches("npm test", "npm test:evil")));
    assert.ok(!(await matches("npm test", '"npm test"')));
    assert.ok(!(await matches("git", "git -c alias.x=y x")));
    assert.ok(!(await matches("", "npm test")));
  });

  it("matches a grant behind wrappers, and with exactly the variables that it names", async () => {
    const cases: [string, string, boolean][] = [
      ["npm test", "timeout 60 npm test", true],
      ["npm test", "CI=1 time nice -n 5 timeout -k 1 2m env TZ=UTC npm test -- -x", true],
      ["timeout 60 npm test", "timeout 90 npm test", true],
      ["npm test *", "npm test -- -x", true],
      ["PYTHONPATH=src python -m pytest", "PYTHONPATH=src timeout 9 python -m pytest -q", true],
      ['A="b c" D=1 make', "env D=1 A='b c' make", true],
      ["PYTHONPATH=src pytest", "PYTHONPATH=other pytest", false],
      ["PYTHONPATH=src pytest", "PYTHONPATH=src PATH=. pytest", false],
      ["NODE_ENV=test npm run wipe", "NODE_ENV=production npm run wipe", false],
      ["npm test", "NODE_OPTIONS=--require=./x npm test", false],
      ["npm test", "timeout 60 sudo npm test", false],
      ["git", "timeout 5 git -c alias.x=y x", false],
      ["CI=1", "CI=1 npm test", false],
      ["*", "npm test", false],
    ];
    for (const [grant, command, expected] of cases) {
      const { steps } = await judge(command, "bash", [root]);
      assert.equal(covers(parseGrant(grant), steps[0]!.command), expected, `${grant} / ${command}`);
    }
  });

  it("says why a grant could never work", async () => {
    const why = (text, dialect: Dialect = "bash") => whyGrantCannotWork(text, dialect, [root]);
    for (const text of ["npm test", "npm test *", "PYTHONPATH=src python -m pytest", 'node "my file.js"', "ls"]) {
      assert.equal(await why(text), undefined, text);
    }
    const reasons = {
      "*": /wildcards/,
      "npm run test:*": /wildcards/,
      "npm ci && npm test": /several commands/,
      "git reset --hard": /destroy work/,
      "cat .env": /secret file/,
      "make -C../outside": /outside the workspace/,
      "npm test > log": /redirection/,
      "node $SCRIPT": /no \$/,
      "A=1": /first words/,
    };
    for (const [text, reason] of Object.entries(reasons)) assert.match((await why(text))!, reason, text);
    assert.match((await why("npm test", "other"))!, /this shell/);
  });

  it("reads back any grant that it has written", () => {
    const word = fc.string({ unit: fc.constantFrom(..."a '\"\\$"), maxLength: 5 });
    const grants = fc.array(word, { maxLength: 4 });
    fc.assert(
      fc.property(grants, (grant) => assert.deepEqual(parseGrant(formatGrant(grant)), grant)),
      { seed: 7 },
    );
  });
});
