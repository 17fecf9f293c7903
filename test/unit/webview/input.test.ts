import assert from "node:assert/strict";
import { Completer } from "../../../webview/model/completer";
import { InputHistory } from "../../../webview/model/input-history";

const offer = (from, ...inserts) => ({ from, items: inserts.map((insert) => ({ insert, label: insert })) });

describe("InputHistory", () => {
  it("walks back, and forward again to the unsent draft", () => {
    const history = new InputHistory();
    history.reset(["one", "one", "two"]);
    assert.deepEqual([history.older("half"), history.older("two"), history.older("one")], ["two", "one", undefined]);
    assert.deepEqual([history.newer("one"), history.newer("two"), history.newer("half")], ["two", "half", undefined]);
  });

  it("keeps a recalled text that was changed", () => {
    const history = new InputHistory();
    history.reset(["one", "two"]);
    history.older("");
    history.older("two, changed");
    history.newer("one");
    assert.equal(history.newer("two"), "two, changed");
  });
});

describe("Completer", () => {
  let asked, completer;
  beforeEach(() => {
    asked = [];
    completer = new Completer((_request, text) => asked.push(text));
  });

  it("asks only for a command or a mention", () => {
    for (const text of ["hello", "/he", "see @us", "@a\nmore", "a /b"]) completer.update(text);
    assert.deepEqual(asked, ["/he", "see @us"]);
  });

  it("chooses nothing for a word that has not been begun, so that Enter sends", () => {
    completer.update("/mcp add ");
    completer.receive(1, offer(5, "add filesystem"));
    assert.equal(completer.unfinished(), undefined);
  });

  it("drops an answer that is late or that came after closing", () => {
    completer.update("/");
    completer.update("/c");
    completer.receive(1, offer(0, "/help"));
    assert.equal(completer.suggestions.value, undefined);
    completer.close();
    completer.receive(2, offer(0, "/cost"));
    assert.equal(completer.suggestions.value, undefined);
  });

  it("holds Enter until the list matches the text", () => {
    let accepted;
    completer.update("/c");
    completer.receive(1, offer(0, "/clear", "/cost"));
    completer.update("/cos");
    completer.whenCurrent(() => (accepted = completer.unfinished().insert));
    completer.receive(2, offer(0, "/cost"));
    assert.equal(accepted, "/cost");
  });

  it("lets Enter send a command that is typed out, or that has no argument yet", () => {
    completer.update("/model");
    completer.receive(1, offer(0, "/models", "/model "));
    assert.equal(completer.unfinished(), undefined);
    completer.update("/plan ");
    completer.receive(2, offer(6, "on", "off"));
    assert.equal(completer.unfinished(), undefined);
    completer.move(-1);
    assert.equal(completer.unfinished().insert, "off");
    completer.move(1);
    assert.equal(completer.unfinished().insert, "on");
  });
});
