// Joins the inbox to the window: the count on the activity bar, the tasks in the status bar, and the notifications.
import * as vscode from "vscode";
import type { ChatSummary } from "../../protocol/state";
import { t } from "../../support/l10n";
import { notificationText, showFailure } from "../failures";
import { SECTION } from "../ids";
import { watchProject } from "../review/verdict-watch";
import type { Attention } from "../views/attention";
import type { ChatViews } from "../views/chat-views";
import type { InboxActions } from "./actions";
import type { Inbox } from "./inbox";
import { countTasks, describeTask, newsSince, wantsUser, type Told } from "./task-news";

const STORAGE_KEY = "tasksTold.v1";
const SHOW_INBOX = `${SECTION}.history`;
/** VS Code's own start goes first. */
const FIRST_LOOK_MS = 500;

interface Services {
  inbox: Inbox;
  actions: InboxActions;
  views: ChatViews;
  attention: Attention;
  storage: vscode.Memento;
}

export function registerInbox(services: Services): vscode.Disposable {
  const { inbox, views, attention, storage } = services;
  const status = vscode.window.createStatusBarItem("tasks", vscode.StatusBarAlignment.Right, 103);
  status.name = t("Reasonix Pair: tasks");
  status.command = SHOW_INBOX;
  const update = async (): Promise<void> => {
    const rows = await inbox.host.list();
    attention.showTasks(new Map(rows.filter(wantsUser).map((row) => [row.name, describeTask(row)])));
    showStatus(status, rows);
    const before = storage.get<Told>(STORAGE_KEY, {});
    const { news, told } = newsSince(before, rows);
    if (JSON.stringify(told) !== JSON.stringify(before)) void storage.update(STORAGE_KEY, told);
    if (!views.showsInbox())
      await announce(
        services,
        news.filter(({ name }) => !views.isInSight(name)),
      );
  };
  const look = (): void => void update().catch(showFailure);
  const first = setTimeout(look, FIRST_LOOK_MS);
  return vscode.Disposable.from(
    inbox,
    status,
    watchProject((log) => inbox.filesChanged(log)),
    ...[inbox.onChange(look), views.onChange(() => inbox.sightChanged()), () => clearTimeout(first)].map((dispose) => ({
      dispose,
    })),
  );
}

function showStatus(item: vscode.StatusBarItem, rows: readonly ChatSummary[]): void {
  const active = rows.filter((row) => row.task?.status === "waiting");
  const counts = countTasks([...active, ...rows.filter(wantsUser)]);
  const text = `$(${active.some(({ state }) => state === "running") ? "loading~spin" : "inbox"}) ${counts}`;
  if (text === item.text) return;
  item.text = text;
  item.accessibilityInformation = { label: `${item.name}, ${counts}` };
  item.tooltip =
    active.length > 0 ? t("Tasks go on when VS Code is closed. Click to see or stop them.") : t("Show Inbox");
  if (counts) item.show();
  else item.hide();
}

async function announce({ actions, views }: Services, news: readonly ChatSummary[]): Promise<void> {
  const [row] = news;
  if (!row) return;
  if (news.length > 1) {
    const chosen = await vscode.window.showInformationMessage(t("Tasks: {0}", countTasks(news)), t("Show Inbox"));
    return chosen ? vscode.commands.executeCommand(SHOW_INBOX) : undefined;
  }
  const show = row.state === "failed" ? vscode.window.showErrorMessage : vscode.window.showInformationMessage;
  const chosen = await show(notificationText(describeTask(row)), row.state === "ready" ? t("Review") : t("Show Chat"));
  if (chosen) await actions.act(views.sidebar, { kind: "review", name: row.name });
}
