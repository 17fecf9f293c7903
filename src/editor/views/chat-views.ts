import { Mutex } from "async-mutex";
import * as vscode from "vscode";
import type { ChatHost, ChatRequest } from "../../host/chat-host";
import type { Chat } from "../../protocol/chat";
import type { ImageFile } from "../../protocol/images";
import type { ChatEvent } from "../../protocol/state";
import { Emitter } from "../../support/emitter";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import { SIDEBAR_VIEW, TAB_VIEW } from "../ids";
import type { OpenChats } from "../open-chats";
import { ChatTab } from "./chat-tab";
import type { ChatView, ViewServices } from "./chat-view";
import { lastSidebarChat, rememberSidebarChat, requestFor, restoredRequest } from "./last-chat";
import { Sidebar } from "./sidebar";

const KEEP_PAGE = { retainContextWhenHidden: true };

/** Which chat is shown where. */
export class ChatViews implements OpenChats {
  readonly sidebar: Sidebar;
  readonly onOpen: OpenChats["onOpen"];
  readonly onClose: OpenChats["onClose"];
  private readonly changes = new Emitter();
  /** Another chat became the current one, or one came into sight or left it. */
  readonly onChange = this.changes.subscribe;
  /** The most recently used is last. */
  private readonly views = new Set<ChatView>();
  private readonly loading = new WeakMap<ChatView, { turns: Mutex; last: Promise<Chat> }>();
  private readonly held = new WeakSet<Chat>();
  private readonly titles = new WeakMap<ChatView, string>();

  constructor(
    readonly host: ChatHost,
    private readonly services: ViewServices,
    private readonly storage: vscode.Memento,
  ) {
    this.onOpen = host.onOpen;
    this.onClose = host.onClose;
    this.sidebar = new Sidebar(services);
    this.watch(this.sidebar);
    host.onEvent(({ chat, event }) => this.follow(chat, event));
    host.onOutdated((chat) => {
      for (const view of this.showing(chat)) this.load(view, () => this.reopen(chat)).catch(showFailure);
    });
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      { dispose: this.host.runWaitingTasks() },
      vscode.window.registerWebviewViewProvider(SIDEBAR_VIEW, this.sidebar, { webviewOptions: KEEP_PAGE }),
      vscode.window.registerWebviewPanelSerializer(TAB_VIEW, {
        deserializeWebviewPanel: async (tab, saved) => {
          const view = this.watch(new ChatTab(this.services, tab));
          await this.load(view, () => this.openOrStartAgain(() => restoredRequest(saved) ?? {}));
        },
      }),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.all().forEach((chat) => this.host.closeIfUnused(chat))),
    );
  }

  all(): readonly Chat[] {
    return this.host.all();
  }

  current(): Promise<Chat> {
    return this.chatIn(this.currentView());
  }

  currentView(): ChatView {
    const views = [...this.views];
    return views.findLast((view) => view.visible) ?? views.at(-1) ?? this.sidebar;
  }

  viewOf(chat: Chat): ChatView | undefined {
    const views = this.showing(chat);
    return views.findLast((view) => view.visible) ?? views.at(-1);
  }

  isInSight(name: string): boolean {
    const chat = this.host.find(name);
    return chat !== undefined && this.viewOf(chat)?.visible === true;
  }

  showsInbox(): boolean {
    return [...this.views].some((view) => view.visible && view.panel.showsInbox);
  }

  /** The view's chat. An empty sidebar gets its last one back. */
  async chatIn(view: ChatView): Promise<Chat> {
    const restore = (): Promise<Chat> => this.openOrStartAgain(() => lastSidebarChat(this.storage, this.host));
    return this.loading.get(view)?.last ?? view.chat ?? this.load(view, restore);
  }

  async reveal(
    chat: Chat,
    { focus = false, text, images = [] }: { focus?: boolean; text?: string; images?: ImageFile[] } = {},
  ): Promise<void> {
    const view = this.viewOf(chat) ?? this.sidebar;
    if (view.chat !== chat) await this.load(view, async () => (this.host.has(chat) ? chat : this.reopen(chat)));
    this.use(view);
    if (focus || !view.visible) await view.reveal(focus);
    if (focus) view.panel.focus(text);
    if (images.length > 0) view.panel.attach(images);
  }

  /** Shows another chat in the view, or goes to where that chat is shown already. */
  async replace(view: ChatView, request: ChatRequest): Promise<void> {
    const open = request.name ? this.host.find(request.name) : undefined;
    const elsewhere = open && view.chat !== open && this.viewOf(open);
    await this.reveal(elsewhere ? open : await this.load(view, () => this.host.open(request)), { focus: true });
  }

  /** A chat that the sidebar shows moves to the tab, and the sidebar starts a new one. */
  async openTab(request: ChatRequest): Promise<void> {
    const chat = await this.host.open(request);
    if (!this.showing(chat).some((view) => view instanceof ChatTab)) {
      const column = vscode.window.tabGroups.activeTabGroup.activeTab?.input instanceof vscode.TabInputText;
      const place = column ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
      const tab = vscode.window.createWebviewPanel(TAB_VIEW, "", place, { ...KEEP_PAGE, enableFindWidget: true });
      this.put(this.watch(new ChatTab(this.services, tab)), chat);
    }
    if (this.sidebar.chat === chat) await this.load(this.sidebar, () => this.host.open({}));
    await this.reveal(chat, { focus: true });
  }

  /** Ends the chat, and gives each view that showed it a new one. */
  async retire(chat: Chat): Promise<void> {
    for (const view of this.showing(chat)) await this.load(view, () => this.host.open({}));
    await this.host.close(chat);
  }

  /** Closes the views of a chat, which then ends as soon as it is idle. */
  async exit(chat: Chat): Promise<void> {
    for (const view of this.showing(chat)) {
      await view.close();
      if (!view.visible) this.put(view, undefined);
    }
  }

  isInUse(chat: Chat): boolean {
    return this.showing(chat).length > 0 || this.held.has(chat);
  }

  /** Keeps a chat open though no view shows it. */
  hold(chat: Chat, held: boolean): void {
    if (held) this.held.add(chat);
    else if (this.held.delete(chat)) this.host.closeIfUnused(chat);
  }

  private showing(chat: Chat): ChatView[] {
    return [...this.views].filter((view) => view.chat === chat);
  }

  private watch<View extends ChatView>(view: View): View {
    this.views.add(view);
    view.onUse(() => this.use(view));
    view.onChange(() => {
      if (view instanceof ChatTab && view.closed) {
        this.views.delete(view);
        this.put(view, undefined);
      } else if (view === (this.sidebar as ChatView) && view.visible) this.chatIn(view).catch(showFailure);
      this.changes.emit();
    });
    return view;
  }

  private use(view: ChatView): void {
    if ([...this.views].at(-1) === view || !this.views.delete(view)) return;
    this.views.add(view);
    this.changes.emit();
  }

  /** Loads into one view happen in the order asked for. */
  private load(view: ChatView, open: () => Promise<Chat>): Promise<Chat> {
    const turns = this.loading.get(view)?.turns ?? new Mutex();
    const loaded = turns.runExclusive(async () => {
      const chat = await open();
      if (this.views.has(view)) this.put(view, chat);
      else this.host.closeIfUnused(chat);
      return chat;
    });
    this.loading.set(view, { turns, last: loaded });
    return loaded.finally(() => this.loading.get(view)?.last === loaded && this.loading.delete(view));
  }

  private put(view: ChatView, chat: Chat | undefined): void {
    const previous = view.chat;
    view.show(chat);
    if (chat) this.retitle(view, chat.state().title);
    if (chat && view === this.sidebar) rememberSidebarChat(this.storage, chat);
    if (previous) this.host.closeIfUnused(previous);
    this.changes.emit();
  }

  private retitle(view: ChatView, title: string): void {
    if (this.titles.get(view) !== title) view.setTitle(title);
    this.titles.set(view, title);
  }

  private reopen(chat: Chat): Promise<Chat> {
    return this.host.open(requestFor(chat));
  }

  /** A view must never stay blank, whatever is wrong with a chat's file or the home folder. */
  private async openOrStartAgain(request: () => ChatRequest): Promise<Chat> {
    try {
      return await this.host.open(request());
    } catch (error) {
      const chat = await this.host.open({}).catch(() => this.host.open({ temporary: true }));
      chat.notice("last-chat-lost", t("The last chat could not be opened, so this is a new one. {0}", explain(error)));
      return chat;
    }
  }

  private follow(chat: Chat, event: ChatEvent): void {
    if (event.kind !== "state") return;
    for (const view of this.showing(chat)) this.retitle(view, event.state.title);
  }
}
