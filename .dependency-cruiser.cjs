const forbid = (name, from, to) => ({ name, severity: "error", from, to });

/** From the top down. A layer imports only those below it. */
const LAYERS = [
  "(editor/|cli/|library/|extension\\.ts|index\\.ts)",
  ...["host", "features", "chat", "protocol", "run", "file-tools", "proposal", "edits"].map((name) => `${name}/`),
  ...["loop", "tools", "workspace", "cost", "log", "deepseek", "support"].map((name) => `${name}/`),
];
const within = (layers) => `^src/(${layers.join("|")})`;
const FRONT_ENDS = { editor: "(editor/|extension\\.ts)", cli: "cli/", library: "(library/|index\\.ts)" };
const EDITING = ["run/", "file-tools/", "proposal/", "edits/"];

module.exports = {
  forbidden: [
    forbid("no-cycles", { pathNot: "^test/" }, { circular: true }),
    forbid("imports-resolve", {}, { couldNotResolve: true, path: "^\\." }),
    forbid("every-file-in-a-layer", {}, { path: "^src/", pathNot: within(LAYERS) }),
    ...LAYERS.slice(1).map((layer, index) =>
      forbid("imports-run-down", { path: within([layer]) }, { path: within(LAYERS.slice(0, index + 1)) }),
    ),
    forbid(
      "features-stand-alone",
      { path: "^src/features/([^/]+)/" },
      { path: "^src/features/", pathNot: "^src/features/$1/" },
    ),
    ...Object.entries(FRONT_ENDS).map(([name, own]) =>
      forbid(`${name}-stands-alone`, { path: within([own]) }, { path: within([LAYERS[0]]), pathNot: within([own]) }),
    ),
    forbid("front-ends-speak-protocol", { path: within([LAYERS[0]]) }, { path: within(["chat/", ...EDITING]) }),
    forbid(
      "protocol-is-data",
      { path: "^src/protocol/" },
      { path: within([...EDITING, "loop/"]), pathNot: "^src/proposal/file-change\\.ts" },
    ),
    forbid(
      "ports-in-two-files",
      { path: "^src/protocol/", pathNot: "/(front-end|part)\\.ts" },
      { path: within(["tools/", "workspace/"]) },
    ),
    forbid("loop-knows-no-workspace", { path: "^src/loop/" }, { path: "^src/workspace/" }),
    forbid(
      "vscode-in-editor-only",
      { pathNot: [within([FRONT_ENDS.editor]), "^benchmarks/editor/"] },
      { path: "^vscode$|@types/vscode/" },
    ),
    forbid(
      "panel-speaks-protocol",
      { path: "^webview/" },
      { path: "^src/", pathNot: "^src/(protocol/|support/l10n\\.ts)" },
    ),
    forbid("panel-without-node", { path: "^(webview|src/protocol)/" }, { dependencyTypes: ["core"] }),
    forbid("engine-without-panel", { path: "^src/" }, { path: "^webview/" }),
    forbid("toolkit-in-one-module", { pathNot: "^webview/toolkit\\.tsx?$" }, { path: "@vscode/webview-ui-toolkit" }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};
