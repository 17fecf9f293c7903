import assert from "node:assert/strict";
import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { catalogue, catalogueMarkdown, catalogueSpec } from "../../../../src/features/mcp/client/catalogue";
import { callOutput, promptText } from "../../../../src/features/mcp/client/content";
import { mendSchema } from "../../../../src/features/mcp/client/listing";
import { toolName } from "../../../../src/features/mcp/client/names";
import { describeSpec, parseSpec, quoteWord, splitWords } from "../../../../src/features/mcp/client/spec";

describe("MCP specs", () => {
  it("reads Reasonix's forms", () => {
    assert.deepEqual(parseSpec(String.raw` fs=npx -y pkg "C:\My Files" 'a "b"' "q\"" C:\x A=1 ""`), {
      name: "fs",
      named: true,
      spec: {
        transport: "stdio",
        command: "npx",
        args: ["-y", "pkg", "C:\\My Files", 'a "b"', 'q"', "C:\\x", "A=1", ""],
      },
    });
    assert.deepEqual(parseSpec("https://mcp.kb.example/sse?a=b"), {
      name: "kb_example",
      named: false,
      spec: { transport: "http", url: "https://mcp.kb.example/sse?a=b" },
    });
    assert.equal(parseSpec("npx -y @modelcontextprotocol/server-filesystem /tmp").name, "filesystem");
    assert.equal(parseSpec("npx @playwright/mcp@latest").name, "playwright");
    assert.throws(() => parseSpec("a="), /needs a command or a URL/);
    assert.throws(() => parseSpec('a=b "c'), /not closed/);
  });

  it("splits what it quoted", () => {
    const words = fc.array(fc.string({ unit: fc.constantFrom("a", " ", '"', "'", "\\", "\n", "字") }));
    fc.assert(
      fc.property(words, (given) => assert.deepEqual(splitWords(given.map(quoteWord).join(" ")), given)),
      { seed: 1 },
    );
  });

  it("keeps a quoted Windows path whole, with single or doubled backslashes", () => {
    const [share, folder] = ["\\\\nas\\my share", "C:\\My Dir\\"];
    assert.deepEqual(splitWords(`"${share}" "${folder}" ${quoteWord(share)} ${quoteWord(folder)}`), [
      share,
      folder,
      share,
      folder,
    ]);
  });

  it("shows no token of a URL", () => {
    assert.equal(describeSpec(parseSpec("https://me:pw@a.example/mcp?key=1").spec), "https://a.example/mcp");
  });

  it("has a catalogue whose specs parse", () => {
    for (const { name } of catalogue()) {
      assert.equal(parseSpec(catalogueSpec(name, "/my files")!).name, name);
      assert.ok(catalogueMarkdown().includes(`| ${name} |`));
    }
    assert.throws(() => catalogueSpec("filesystem"), /needs a folder/);
  });
});

describe("MCP tool names", () => {
  it("are legal and distinct, across servers and from ours", () => {
    const servers = [
      { name: "a", named: true },
      { name: "a_b", named: true },
      { name: "b", named: false },
      { name: "c", named: false },
    ];
    const names = fc.uniqueArray(
      fc.string({ unit: fc.constantFrom("a", "b", "_", ".", "笔", "x".repeat(30)), minLength: 1, maxLength: 5 }),
    );
    const isBuiltIn = (name: string) => name === "a_a" || name === "b";
    const property = fc.property(names, (tools) => {
      const all = servers.flatMap((server) => tools.map((tool) => toolName(server, tool, servers, isBuiltIn)));
      return new Set(all).size === all.length && all.every((name) => /^[\w-]{1,64}$/.test(name) && !isBuiltIn(name));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("MCP schemas", () => {
  it("keep their rules and definitions", () => {
    const schema = {
      type: "object",
      properties: { a: { $ref: "#/$defs/A" }, pattern: { type: "array", items: { enum: [1] }, minItems: 1 } },
      required: ["a"],
      $defs: { A: { type: "integer", description: "An A" } },
    };
    assert.deepEqual(mendSchema({ ...schema, $schema: "x", title: "y" }), schema);
  });

  it("are refused past the limits", () => {
    let deep = {};
    for (let level = 0; level < 10_000; level++) deep = { properties: { a: deep } };
    assert.throws(() => mendSchema(deep), /deeper than 32/);
    assert.throws(() => mendSchema({ description: "a".repeat(200_001) }), /longer than/);
  });

  it("always come out usable", () => {
    const keyword = fc.constantFrom(
      "type",
      "properties",
      "required",
      "items",
      "anyOf",
      "oneOf",
      "enum",
      "$ref",
      "$id",
      "pattern",
      "nullable",
      "minimum",
      "a",
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(null, true, 1, "string", "(?P<a>", "#/$defs/x"),
        fc.array(tie("value")),
        fc.dictionary(keyword, tie("value")),
      ),
    }));
    const property = fc.property(value, (a) => {
      const mended = mendSchema({ properties: { a } });
      for (const given of ["text", 1, { a: [1] }, [{}]]) new Validator(structuredClone(mended)).validate({ a: given });
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("MCP content", () => {
  it("becomes text, without base64", () => {
    const content = [
      { type: "text", text: "a" },
      { type: "image", mimeType: "image/png", data: "AAAA" },
      { type: "resource", resource: { uri: "x:1", mimeType: "text/plain", blob: btoa("b") } },
      { type: "resource_link", uri: "x:2", name: "Two" },
      null,
    ];
    assert.deepEqual(callOutput({ content, structuredContent: { a: 1 }, isError: true }), {
      text: 'a\n[image image/png, 3 bytes, not shown]\n[resource x:1]\nb\n[resource x:2] Two\n{"a":1}',
      failed: true,
    });
    assert.equal(callOutput({ content: [], structuredContent: { a: 1 } }).text, '{"a":1}');
    assert.equal(callOutput({}).text, "(no output)");
    const messages = ["user", "assistant"].map((role) => ({ role, content: { type: "text", text: "hi" } }));
    assert.equal(promptText({ messages }), "User: hi\n\nAssistant: hi");
  });
});
