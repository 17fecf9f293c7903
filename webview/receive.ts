import { batch } from "@preact/signals";
import type { Item } from "../src/protocol/items";
import type { HostMessage } from "../src/protocol/panel";
import type { ChatEvent } from "../src/protocol/state";
import { addImageFiles } from "./composer/attachments";
import { markChat } from "./host";
import { itemAnnouncement, questionAnnouncement } from "./model/announcements";
import {
  addToDraft,
  chat,
  chips,
  completer,
  focusInput,
  images,
  inbox,
  inputHistory,
  rowImages,
  openDraft,
  restorePlace,
  scrollToEnd,
  takeBack,
  transcript,
  wantedPlace,
} from "./store";
import { announce } from "./views/announcer";

export function receive(message: HostMessage): void {
  batch(() => {
    switch (message.kind) {
      case "open":
        return showChat(message);
      case "events":
        return message.events.forEach(applyEvent);
      case "older":
        return transcript.prepend(message.page);
      case "completions":
        return completer.receive(message.request, message.completions);
      case "chips":
        chips.value = message.chips;
        return;
      case "images":
        images.value = message.images;
        return;
      case "rowImage":
        rowImages.value = { ...rowImages.value, [message.name]: message.url };
        return;
      case "attach":
        return addImageFiles(message.files);
      case "inbox":
        // News must not bring back a view that was left meanwhile.
        if (inbox.value || message.show) inbox.value = message.page;
        return;
      case "focus":
        if (message.text) addToDraft(message.text);
        return focusInput();
    }
  });
}

function showChat(message: Extract<HostMessage, { kind: "open" }>): void {
  markChat(message.state);
  chat.value = message.state;
  transcript.reset(message.page);
  inputHistory.reset(message.inputs);
  completer.close();
  openDraft(message.draft, message.guided);
  restorePlace({ anchor: message.anchor, offset: message.offset });
  if (document.hasFocus() && !inbox.value) focusInput();
}

function showItem(item: Item): void {
  const before = transcript.get(item.id);
  announce(itemAnnouncement(item, before));
  transcript.put(item);
  if (before || chat.value?.activity) return;
  // Outside a turn, these follow from something that the user just did, so they come into view.
  if (item.kind === "user") scrollToEnd();
  else if (item.kind === "card" || (item.kind === "notice" && item.level === "error")) {
    wantedPlace.value = { anchor: item.id, offset: 0 };
  }
}

function applyEvent(event: ChatEvent): void {
  switch (event.kind) {
    case "reset":
      transcript.reset(event);
      return scrollToEnd();
    case "item":
      return showItem(event.item);
    case "delta":
      return transcript.append(event.id, event.text);
    case "remove":
      return transcript.remove(event.id);
    case "state":
      announce(questionAnnouncement(event.state.question, chat.value?.question));
      chat.value = event.state;
      return;
    case "draft":
      return takeBack(event.text, event.guided);
    case "turnEnd":
      return;
  }
}
