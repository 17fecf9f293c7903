/** A chat behind the host's side of the panel, with a page that does what the webview does with the input. */
import { Chips } from "../../src/editor/context/chips";
import { PanelConnection } from "../../src/editor/panel/connection";
import { ScrollPositions } from "../../src/editor/panel/places";
import { afterTest } from "./scratch";

/** `h` is from `startChat`. `inEditor` is what the editor shows, and `calls` what the host was asked to do. */
export function connectPanel(h, stored = new Map()) {
  const [posted, calls, inEditor] = [[], [], []];
  let onStore = () => {};
  const storage = {
    get: (key) => stored.get(key),
    update: async (key, value) => void (stored.set(key, value), onStore()),
  };
  const chips = new Chips(() => inEditor);
  const places = new ScrollPositions(storage);
  const record =
    (name) =>
    async (...args) =>
      void calls.push([name, args.at(-1)]);
  const connection = new PanelConnection({
    chips,
    places,
    post: (message) => posted.push(structuredClone(message)),
    used: record("used"),
    copy: record("copy"),
    insert: record("insert"),
    drop: record("drop"),
    actOnInbox: record("inbox"),
    inbox: { page: async ({ query }) => ({ query, groups: [] }), onChange: () => () => {} },
  });
  connection.show(h.chat);
  afterTest(() => connection.dispose());
  const intend = (intent) => connection.receive({ kind: "intent", intent });
  /** By default the page has heard of every text that was handed back. */
  const type = (text, more = {}) =>
    connection.receive({ kind: "typed", chat: h.chat.name, text, returned: Number.MAX_SAFE_INTEGER, ...more });
  return {
    connection,
    posted,
    calls,
    chips,
    places,
    inEditor,
    storage,
    intend,
    type,
    send: (text) => (void type(""), intend({ kind: "send", text })),
    labels: () => chips.list(h.chat).map((chip) => chip.label),
    nextStore: () => new Promise<void>((stored) => (onStore = stored)),
  };
}
