// What a sequence is made of. The names are few, so that steps meet one another's files.
import { pick } from "../../../../benchmarks/support/random";

const FOLDERS = ["src", "src/deep", "docs", "web", "web/new", "out", "out/sub"];
const FILES = ["a.txt", "b.txt", "c 名.txt", "src/x.txt", "src/deep/y.txt", "docs/z.txt", "web/w.txt", "run.sh"];
const IGNORED = ["out/o.txt", "out/sub/p.txt", "src/dev.db", "a.txt.gz"];
const BRANCHES = ["main", "side", "clash", "topic"];
const lines = (name) => Array.from({ length: 9 }, (_, index) => `${name} ${index + 1}\n`).join("");

export const PROJECT = {
  ".gitignore": "out/\n*.gz\n*.db\n",
  ...Object.fromEntries([...FILES.slice(0, 6), "out/o.txt", "src/dev.db"].map((name) => [name, lines(name)])),
};

/** `side` merges cleanly into `main`, and `clash` does not. */
export const HISTORY = `git init -q -b main; git add -A; git commit -qm first
  git switch -qc side; sed -i 9s/$/+side/ a.txt; echo side > src/side.txt; git add -A; git commit -qm side
  git switch -qc clash main; sed -i 1s/$/+clash/ a.txt; git commit -qam clash; git rm -q docs/z.txt; git commit -qm less
  git switch -q main; sed -i 1s/$/+main/ a.txt; git commit -qam main`;

export const USERS_WORK = [
  "echo unsaved >> b.txt",
  "echo untracked > src/mine.txt",
  "echo staged >> src/x.txt; git add src/x.txt",
  "echo stashed >> docs/z.txt; git stash -q",
  "git pack-refs --all; git repack -qad",
];

export const END_HALF_WAY =
  "for it in merge rebase cherry-pick revert; do git $it --abort || git $it --quit; done; git reset -q";

export function chooser(random: () => number) {
  let count = 0;
  const any = (items) => pick(random, items);
  const word = () => `w${++count}`;
  const name = () => any(random() < 0.8 ? FILES : IGNORED);
  const [file, folder] = [() => `'${name()}'`, () => any(FOLDERS)];
  const either = () => (random() < 0.7 ? file() : folder());
  const branch = () => any(BRANCHES);

  const onFiles = [
    () => `echo ${word()} > ${file()}`,
    () => `echo ${word()} >> ${file()}`,
    () => `sed -i ${any([1, 5, 9])}s/$/+${word()}/ ${file()}`,
    () => `printf '${any(["\\0\\377", "x\\r\\ny\\r\\n", "\\357\\273\\277z", "caf\\351\\n", ""])}' > ${file()}`,
    () => `mkdir -p ${folder()}`,
    () => `d=${folder()}; mkdir -p $d; echo ${word()} > $d/w.txt`,
    () => `rm ${file()}`,
    () => `rm -r ${folder()}`,
    () => `mv ${either()} ${either()}`,
    () => `mv ${file()} ${folder()}/`,
    // Unlike mv, it does not fall back to a copy.
    () => `perl -e 'rename($ARGV[0], $ARGV[1]) or exit 1' ${folder()} ${folder()}`,
    // How far a folder is copied into itself depends on the numbers of its inodes.
    (from = either(), to = either()) =>
      `${to.replaceAll("'", "")}/`.startsWith(`${from}/`) ? "true" : `cp -r ${from} ${to}`,
    () => `chmod ${any(["+x", "-x"])} ${file()}`,
    () => `ln -sfn ${any(["a.txt", "src", "nowhere"])} ${any(["link", "b.txt", "web"])}`,
    () => `gzip -nf ${file()}`,
    () => `gunzip -f a.txt.gz`,
    () => `touch ${file()}`,
  ];
  const onGit = [
    () => `git add -A && git commit -qm ${word()}`,
    () => `git commit -qam ${word()}`,
    () => `git add ${either()}`,
    () => `git commit -qm ${word()}`,
    () => `git commit -q --amend -m ${word()}`,
    () => `git restore ${any(["--staged", "", "--source=HEAD~"])} ${either()}`,
    () => `git rm -rq ${any(["--cached", "-f"])} ${either()}`,
    () => `git mv ${either()} ${either()}`,
    () => `git switch -q ${any(["", "", "-c", "--detach"])} ${branch()}`,
    () => `git branch ${any(["", "-f", "-D", "-m"])} ${branch()}`,
    () => `git tag ${any(["", "-f", "-d", "-am note"])} v1`,
    () => `git stash ${any(["", "-u", "pop", "pop", "drop", "apply"])} -q`,
    () => `git merge -q ${branch()}`,
    () => `git rebase -q ${branch()}`,
    () => `git cherry-pick ${branch()}`,
    () => `git revert HEAD`,
    () => `git add -A; git commit -q --no-edit; git rebase --continue`,
    () => `git reset -q ${any(["--hard", "--soft", "--mixed"])} ${any(["HEAD", "HEAD~", branch()])}`,
    () => `git clean -fdq`,
    () => `git gc -q`,
  ];
  return {
    word,
    name,
    onFiles: () => any(onFiles)(),
    command: () => any(random() < 0.5 ? onFiles : onGit)(),
  };
}
