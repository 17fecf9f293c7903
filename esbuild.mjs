import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

const dist = path.resolve(process.env.REASONIX_PAIR_DIST ?? "dist");
const shared = { bundle: true, minify: true, metafile: true, logLevel: "warning", legalComments: "none" };
const node = { ...shared, platform: "node", target: "node20", format: "cjs", mainFields: ["module", "main"] };

/** The files whose code is really in a bundle. */
const bundled = new Set();
async function bundle(options) {
  const { metafile } = await build(options);
  for (const output of Object.values(metafile.outputs)) {
    for (const [file, { bytesInOutput }] of Object.entries(output.inputs)) if (bytesInOutput > 0) bundled.add(file);
  }
}

// A `*.vendor.ts` file only re-exports heavy packages. It becomes a file of its own, read on first use.
const vendors = new Map();
const splitVendors = (except = []) => ({
  name: "split-vendors",
  setup(plugin) {
    plugin.onResolve({ filter: /^\..*\.vendor$/ }, (args) => {
      const name = path.basename(args.path, ".vendor");
      if (except.includes(name)) return undefined;
      vendors.set(name, path.resolve(args.resolveDir, `${args.path}.ts`));
      return { path: `./vendor/${name}.js`, external: true };
    });
  },
});

/** Each takes a millisecond or two, and a start needs none. They have only their default export. */
const LOADED_AT_FIRST_USE = /^node:(dns|readline|tls|zlib)$/;

// esbuild copies an outside module's members for each file that imports it. Through one module of ours, it does so once.
const shareOutsideModules = {
  name: "share-outside-modules",
  setup(plugin) {
    plugin.onResolve({ filter: /^(vscode$|node:)/ }, ({ path, kind, namespace }) =>
      kind === "import-statement" && namespace === "file" ? { path, namespace: "outside" } : { path, external: true },
    );
    plugin.onLoad({ filter: /./, namespace: "outside" }, ({ path }) => ({
      contents: LOADED_AT_FIRST_USE.test(path)
        ? `export default new Proxy({}, { get: (_, name) => require("${path}")[name] });`
        : `export * from "${path}"; export { default } from "${path}";`,
    }));
  },
};

const ours = {
  ...node,
  outdir: dist,
  supported: { "dynamic-import": false },
  plugins: [splitVendors(), shareOutsideModules],
};
await bundle({
  ...ours,
  entryPoints: { extension: "src/extension.ts", cli: "src/cli/launch.ts", index: "src/index.ts" },
});
// Benchmarks name more of the source, to time it as it is shipped.
if (process.argv.length > 2) await bundle({ ...ours, entryPoints: process.argv.slice(2), entryNames: "[name]" });
await bundle({ ...ours, entryPoints: { gate: "src/run/gate/proxy.ts", "task-runner": "src/cli/task-runner.ts" } });
// Its library looks for its own folder only for what we do not use.
const withoutUrl = { define: { "import.meta.url": "undefined" } };
await bundle({ ...ours, ...withoutUrl, entryPoints: { seatbelt: "src/run/wall/seatbelt-line.ts" } });

// secretlint brings a cryptography library for .p12 files, and is only ever given text.
const withoutP12 = {
  name: "without-p12",
  setup(plugin) {
    plugin.onResolve({ filter: /^\.\/index-/ }, ({ kind, importer }) =>
      kind === "dynamic-import" && importer.includes("@secretlint") ? { external: true } : undefined,
    );
  },
};

// For src/cli/launch.ts. What every request needs is in the one file whose compiled form it stores.
await bundle({
  ...ours,
  banner: { js: "(function (require, __filename, __dirname) {" },
  footer: { js: "})" },
  plugins: [splitVendors(["openai", "secretlint"]), shareOutsideModules, withoutP12],
  entryPoints: { "cli-main": "src/cli/main.ts" },
});
// As ASCII it needs no decoding. esbuild has escaped all but the regular expressions.
const cliMain = path.join(dist, "cli-main.js");
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
fs.writeFileSync(cliMain, fs.readFileSync(cliMain, "utf8").replace(/[\x80-\uffff]/g, escaped));

const vendorFiles = { entryPoints: Object.fromEntries(vendors), outdir: path.join(dist, "vendor") };
await bundle({ ...node, ...vendorFiles, plugins: [withoutP12] });
await bundle({
  ...shared,
  entryPoints: { panel: "webview/main.tsx" },
  outdir: dist,
  format: "iife",
  target: "chrome120",
  loader: { ".ttf": "file" },
});

// One copy of the library serves both module systems, so that `instanceof` holds across them.
fs.writeFileSync(path.join(dist, "index.mjs"), 'export * from "./index.js";\n');

for (const file of ["tree-sitter.js", "tree-sitter.wasm", "tree-sitter-bash.wasm", "tree-sitter-powershell.wasm"]) {
  const source = `node_modules/@vscode/tree-sitter-wasm/wasm/${file}`;
  fs.cpSync(source, path.join(dist, "wasm", file));
  bundled.add(source);
}
// Another extension in the same process can leave an AMD loader's `define` behind, and this would export to that.
const treeSitter = path.join(dist, "wasm/tree-sitter.js");
fs.writeFileSync(treeSitter, `var define;\n${fs.readFileSync(treeSitter, "utf8")}`);

function notice(folder) {
  const { name, version, license, author } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  const texts = fs
    .readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice|third-?party-?notices)/i.test(file))
    .map((file) => fs.readFileSync(path.join(folder, file), "utf8").trim());
  if (!license && texts.length === 0) throw new Error(`${name} is bundled, but names no licence.`);
  const byline = author ? `, by ${author.name ?? author}` : "";
  return [`${name} ${version} (${license ?? "see below"})${byline}`, ...texts].join("\n\n");
}

const packages = new Set([...bundled].flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
const notices = ["Reasonix Pair contains code from these packages.", ...[...packages].sort().map(notice)];
fs.writeFileSync(path.join(dist, "THIRD-PARTY-NOTICES.txt"), `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
