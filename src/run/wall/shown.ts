// What a command is shown besides its project: the system, toolchains with their caches, and tools' settings. All else
// of the user's is absent.
import fs from "node:fs";
import path from "node:path";
import { realSpelling } from "../../support/project";
import { noteRead } from "../../workspace/file-memo";
import { statOf } from "../../workspace/stamp";
import { foldersAbove, isWithin, look, namesIn, realPathIfPresent, textOf } from "../files";

const list = (text: string): string[] => text.trim().split(/\s+/);

/** Of /opt and /var, where services keep their data, only what toolchains and package managers read. */
export const SYSTEM = [
  ...list("/bin /sbin /lib /lib32 /lib64 /libx32 /usr /etc /sys /snap /home/linuxbrew /var/cache/fontconfig"),
  ...list("/nix/store /nix/var/nix/profiles /gnu/store /var/guix/profiles"),
  ...under("/opt", list("homebrew local X11 rh cuda rocm intel google/chrome microsoft/msedge")),
  ...under("/var/lib", list("dpkg rpm pacman/local alternatives ca-certificates gems ghc texmf snapd/snap")),
];
const TOOLCHAINS =
  list(`.asdf .bun .cabal .cargo/bin .cargo/git .cargo/registry .conda/envs .conda/pkgs .deno .dotnet .elan
  .fnm .gem/ruby .ghcup .goenv .gradle/caches .gradle/jdks .gradle/wrapper .hex/packages .ivy2/cache .jdks .julia/artifacts
  .julia/packages .local/bin .local/include .local/lib .m2/repository .m2/wrapper .mix .nix-profile .nodenv .npm/_cacache
  .npm/_npx .nuget/packages .nvm .opam .pixi .pnpm-store .pub-cache/hosted .pyenv .rbenv .rustup .rvm .sdkman .stack .venv
  .virtualenvs .volta .yarn anaconda3 go/bin go/pkg micromamba miniconda3 miniforge3 Library/Caches/Cypress
  Library/Caches/ms-playwright Library/Java Library/Python Library/pnpm`);
const CACHES =
  list(`Cypress ccache composer coursier deno go-build ms-playwright node node-gyp pip pnpm pre-commit puppeteer
  pypoetry uv yarn zig`);
const DATA = list("fnm fonts gem mise pipx pnpm uv/python uv/tools virtualenvs");
const TOOLCHAIN_VARIABLES =
  list(`VIRTUAL_ENV CONDA_PREFIX MAMBA_ROOT_PREFIX PYENV_ROOT JAVA_HOME ANDROID_HOME DOTNET_ROOT GOROOT
  GOMODCACHE GOCACHE RUSTUP_HOME CARGO_TARGET_DIR NVM_DIR PNPM_HOME GEM_HOME npm_config_cache NPM_CONFIG_CACHE PIP_CACHE_DIR
  UV_CACHE_DIR CCACHE_DIR PLAYWRIGHT_BROWSERS_PATH`);
const MOVED_TOOLCHAINS = { CARGO_HOME: "bin git registry", GOPATH: "bin pkg", GRADLE_USER_HOME: "caches jdks wrapper" };
const LIBRARY_VARIABLES = list(`LD_LIBRARY_PATH PKG_CONFIG_PATH NODE_PATH NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR
  REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO`);
const SETTINGS = list(".editorconfig .tool-versions .nvmrc .node-version .python-version .ruby-version .asdfrc");
const SETTINGS_IN_CONFIG = list("git/ignore git/attributes mise/config.toml");
const FOLDERS_OF_PROGRAMS = /\/(s?bin|shims|condabin|\.bin)$/;
const MOST_LINKS = 40;

function under(folder: string | undefined, names: readonly string[]): string[] {
  return folder ? names.map((name) => path.join(folder, name)) : [];
}

/** As the user spells them, whether or not they exist. */
export function toolchainFolders(env: NodeJS.ProcessEnv, home: string): string[] {
  return [
    ...under(home, TOOLCHAINS),
    ...under(env.XDG_CACHE_HOME ?? path.join(home, ".cache"), CACHES),
    ...under(env.XDG_DATA_HOME ?? path.join(home, ".local/share"), DATA),
    ...Object.entries(MOVED_TOOLCHAINS).flatMap(([name, parts]) => under(env[name], list(parts))),
    ...TOOLCHAIN_VARIABLES.map((name) => env[name] ?? ""),
    ...(env.PATH ?? "").split(path.delimiter),
  ].filter((folder) => path.isAbsolute(folder));
}

/** git's own settings, with the files that they name. */
export function gitSettings({ HOME: home = "/", XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL }: NodeJS.ProcessEnv): string[] {
  const files = new Set([
    GIT_CONFIG_GLOBAL ?? `${home}/.gitconfig`,
    `${XDG_CONFIG_HOME ?? `${home}/.config`}/git/config`,
  ]);
  for (const file of files) {
    const text = look(file) ? textOf(realPathIfPresent(file) ?? file) : "";
    for (const [, name = ""] of text.matchAll(
      /^\s*(?:path|excludesfile|attributesfile|hookspath|template(?:dir)?)\s*=\s*"?([^"\n]+)/gim,
    )) {
      files.add(path.resolve(path.dirname(file), name.trim().replace(/^~/, home)));
    }
  }
  return [...files];
}

/** What a folder of programs needs around it. A checkout that has one is somebody's project, so only its libraries go. */
function installationOf(programs: string, home: string): string[] {
  const top = path.dirname(programs);
  if (!FOLDERS_OF_PROGRAMS.test(programs)) return /^\/opt\/./.test(programs) ? [programs] : [];
  if (isWithin(top, home) || top === `${home}/.local`) return [];
  const isInstallation =
    programs.endsWith("/.bin") ||
    top.startsWith("/opt/") ||
    ["lib", "libexec", "versions"].some((name) => look(`${top}/${name}`));
  if (!isInstallation) return [];
  return look(`${top}/.git`) ? [`${top}/lib`, `${top}/libexec`] : [top];
}

const linkedPrograms = new Map<string, { changedAt: number | undefined; targets: string[] }>();

/** Where the links in a folder of programs lead, as pipx, npm and people put them there, unless that is close by. */
function programsLinkedFrom(folder: string, home: string): string[] {
  noteRead(folder);
  const changedAt = look(`${folder}/.`)?.ctimeMs;
  let known = linkedPrograms.get(folder);
  if (!known || known.changedAt !== changedAt) {
    const near = [folder, "/usr", "/etc", ...installationOf(folder, home)];
    // Each of its hundreds of links is not worth a look before every command, so these are not noted.
    const links = namesIn(folder)
      .map((name) => `${folder}/${name}`)
      .filter((file) => statOf(file, fs.lstatSync)?.isSymbolicLink());
    const isProgram = (stats?: fs.Stats): boolean => !!stats?.isFile() && (stats.mode & 0o111) !== 0;
    const targets = links
      .map(realSpelling)
      .filter((file) => !near.some((it) => isWithin(it, file)) && isProgram(statOf(file)));
    linkedPrograms.set(folder, (known = { changedAt, targets }));
  }
  return known.targets;
}

/** The links on the way to a path, and then the real path, if something is there. */
function wayTo(file: string): string[] {
  const real = path.isAbsolute(file) && look(file) && realPathIfPresent(file);
  if (!real || real === file) return real ? [real] : [];
  const links: string[] = [];
  let [at, names] = ["/", file.split("/")];
  for (let name; (name = names.shift()) !== undefined && links.length < MOST_LINKS;) {
    at = path.join(at, name);
    if (!look(at)?.isSymbolicLink()) continue;
    links.push(at);
    [at, names] = ["/", [...path.resolve(path.dirname(at), fs.readlinkSync(at)).split("/"), ...names]];
  }
  return [...links, real];
}

/** The packages that a project finds outside itself: in a folder above, or through a link in the usual place. */
export function packagesOf(root: string): string[] {
  const isPackages = (folder: string): boolean =>
    !!look(`${folder}/pyvenv.cfg`) || path.basename(realPathIfPresent(folder) ?? "") === "node_modules";
  const folders = [
    ...under(root, ["node_modules", ".venv", "venv"]),
    ...foldersAbove(root).map((it) => `${it}/node_modules`),
  ];
  return folders.filter((folder) => look(folder) && isPackages(folder));
}

let libraryFolders: string[] | undefined;

/** Those in /opt from which the system loads libraries. */
function listLibraryFolders(): string[] {
  return under("/etc/ld.so.conf.d", namesIn("/etc/ld.so.conf.d")).flatMap(
    (file) => textOf(file).match(/^\/opt\/\S+/gm) ?? [],
  );
}

/** Real paths, and the links that lead to them. Only `named` can show the whole home, or a temp folder. */
export function shownPaths(env: NodeJS.ProcessEnv, roots: readonly string[], named: readonly string[]): string[] {
  const home = realPathIfPresent(env.HOME ?? "/") ?? "/";
  const isOwn = (folder: string): boolean => !roots.some((root) => isWithin(root, folder));
  const onPath = [...new Set((env.PATH ?? "").split(":").flatMap((folder) => wayTo(folder).slice(-1)))].filter(isOwn);
  const pythons = roots
    .flatMap((root) => under(root, [".venv/bin/python", "venv/bin/python"]))
    .flatMap(wayTo)
    .filter((file) => /\/bin\/(python|pypy)[\d.]*$/.test(file));
  const programs = [...onPath.flatMap((folder) => programsLinkedFrom(folder, home)), ...pythons];
  const found = [
    ...[...toolchainFolders(env, home), ...programs, ...gitSettings(env), ...roots.flatMap(packagesOf)],
    ...[...new Set([...onPath, ...programs.map((it) => path.dirname(it))])].flatMap((it) => installationOf(it, home)),
    ...(libraryFolders ??= listLibraryFolders()),
    ...LIBRARY_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []),
    ...under(home, SETTINGS),
    ...under(env.XDG_CONFIG_HOME ?? `${home}/.config`, SETTINGS_IN_CONFIG),
  ].flatMap(wayTo);
  const all = new Set([
    ...found.filter((file) => !isWithin(file, home) && file !== "/tmp"),
    ...[env.HOME, env.TMPDIR].flatMap((folder) => wayTo(folder ?? "").slice(0, -1)),
    ...[...SYSTEM, ...named].flatMap(wayTo),
  ]);
  return [...all].filter((file) => !/^\/((proc|dev|run)(\/|$)|$)/.test(file)).sort();
}
