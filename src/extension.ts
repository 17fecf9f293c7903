import * as vscode from "vscode";
import { ChosenSettings } from "./editor/chosen-settings";
import { registerCommands } from "./editor/commands";
import { ActiveEditor } from "./editor/context/active-editor";
import { AddToChat } from "./editor/context/add-to-chat";
import { Chips } from "./editor/context/chips";
import { shownInEditor } from "./editor/context/editor-items";
import { EditorMentions } from "./editor/context/editor-mentions";
import { openDestination } from "./editor/destinations";
import { showFailure } from "./editor/failures";
import { editorFrontEnd, workspaceRoots, type EditorFeatures } from "./editor/front-end";
import { InboxActions } from "./editor/inbox/actions";
import { Inbox } from "./editor/inbox/inbox";
import { registerInbox } from "./editor/inbox/register";
import { registerLanguage } from "./editor/language/register";
import type { OpenChats } from "./editor/open-chats";
import { ScrollPositions } from "./editor/panel/places";
import { ReadOnlyTexts } from "./editor/read-only-texts";
import { registerReview } from "./editor/review/register";
import { followCurrentChat } from "./editor/status-bar";
import { Attention } from "./editor/views/attention";
import type { ViewServices } from "./editor/views/chat-view";
import { ChatViews } from "./editor/views/chat-views";
import { ChatHost } from "./host/chat-host";
import { defaultHome } from "./support/home";
import { useTranslations } from "./support/l10n";

let host: ChatHost | undefined;

export function activate(context: vscode.ExtensionContext): { chats: OpenChats } {
  useTranslations(vscode.l10n.bundle);
  const editor = new ActiveEditor();
  const chips = new Chips((chat) => shownInEditor(chat, editor.get()));
  const places = new ScrollPositions(context.workspaceState);
  const texts = new ReadOnlyTexts();

  const services: ViewServices = {
    extensionUri: context.extensionUri,
    hostFor: (view) => ({
      places,
      chips,
      inbox,
      copy: (text) => vscode.env.clipboard.writeText(text),
      insert: (text) => editor.insert(text),
      drop: (chat, uris) => addToChat.dropped(chat, uris),
      actOnInbox: (action) => actions.act(view, action),
    }),
  };
  host = new ChatHost({
    home: defaultHome(),
    roots: workspaceRoots,
    frontEndFor: (chat) => editorFrontEnd(context, features, chat),
    isInUse: (chat) => views.isInUse(chat) || inbox.uses(chat),
    onFailure: showFailure,
  });
  const inbox: Inbox = new Inbox(host, () => views.showsInbox(), showFailure);
  const views: ChatViews = new ChatViews(host, services, context.workspaceState);
  const actions = new InboxActions(inbox, views, places);
  const addToChat = new AddToChat(views, chips, editor);
  const attention = new Attention(views);

  const { documents, openDiff, applied, reviewer } = registerReview(context, views);
  const features: EditorFeatures = {
    settings: new ChosenSettings(),
    documents,
    handOverTyping: (chat) => reviewer.handOverTyping(chat),
    hasTyping: (chat) => reviewer.buffers.hasTyping(chat),
    parts: [EditorMentions, ...registerLanguage(context, views, openDiff).parts],
    open: (chat, destination) => openDestination({ views, texts, openDiff, applied }, chat, destination),
  };

  context.subscriptions.push(
    texts.register(),
    editor.watch(() => chips.changed()),
    followCurrentChat(views),
    registerCommands({ extensionId: context.extension.id, views, attention, addToChat }),
    views.register(),
    attention,
    registerInbox({ inbox, actions, views, attention, storage: context.workspaceState }),
    features.settings.watch(() => views.all().forEach((chat) => void chat.refresh())),
    context.secrets.onDidChange(() => views.all().forEach((chat) => void chat.refresh())),
  );
  return { chats: views };
}

export async function deactivate(): Promise<void> {
  await host?.closeAll();
}
