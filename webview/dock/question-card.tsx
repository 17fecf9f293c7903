import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { SEE_NEXT_MESSAGE } from "../../src/protocol/message";
import type { Question, QuestionOption } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { useBox } from "../controls/box";
import { Disclosure } from "../controls/buttons";
import { Caution } from "../controls/caution";
import { Icon } from "../controls/icon";
import { consume, hasModifier, onEscape } from "../controls/keys";
import { SUBMIT_KEYS, TextBox } from "../controls/text-box";
import { dispatch } from "../host";
import { Markdown } from "../markdown/markdown";
import { chat, focusInput, typedWhileBusy } from "../store";
import { Button } from "../toolkit";
import { FileChoices, useChosenFiles } from "./file-choice";

const ICONS = {
  command: "terminal",
  plan: "checklist",
  choice: "question",
  mcp: "plug",
  trust: "shield",
  confirm: "question",
};

function QuestionText({ question }: { question: Question }): VNode | null {
  const { detail, code, document, warning } = question;
  if (!detail && !code && !document && !warning) return null;
  return (
    <div class="scroll stack">
      {warning && <Caution text={warning} />}
      {code && <pre>{code}</pre>}
      {detail && <p class="literal muted">{detail}</p>}
      {document && <Markdown text={document} />}
    </div>
  );
}

/** A question with a text box follows a command, whose user expects to type there next, unless they went on typing. */
function mayTakeFocus(): boolean {
  const { activeElement } = document;
  const inOtherBox = activeElement?.matches(".text-box") === true;
  return document.hasFocus() && !inOtherBox && !typedWhileBusy();
}

/** The second half of a double click would answer the next question, unread. */
function ignoreDoubleClick(event: MouseEvent): void {
  if (event.detail > 1) consume(event);
}

/** It never takes the focus from a user who is writing: what they type must not become an answer. */
export function QuestionCard({ question }: { question: Question }): VNode {
  const { input, options, files } = question;
  const box = useBox(question.box);
  const [secret, setSecret] = useState("");
  const [text, setText] = input?.secret ? [secret, setSecret] : [box.text ?? input?.value ?? "", box.write];
  const [explaining, setExplaining] = useState(() =>
    box.text === undefined ? undefined : options.find(({ asksText }) => asksText !== undefined),
  );
  const [reason, setReason] = [box.text ?? "", box.write];
  const [chosen, setChosen] = useChosenFiles(files);
  const incomplete = (files && chosen.size === 0) || (input?.required === true && text.trim() === "");
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => card.current?.parentElement?.scrollTo({ top: card.current.offsetTop }), []);

  const answer = (option: QuestionOption | undefined, given = input && text): void => {
    if (!option || (incomplete && option.role === "yes")) return;
    dispatch({
      kind: "answer",
      question: question.id,
      answer: { option: option.id, text: given, files: files && [...chosen] },
    });
    focusInput();
  };
  const withRole = (role: QuestionOption["role"]): QuestionOption | undefined =>
    options.find((option) => option.role === role);
  const onKeyDown = (event: KeyboardEvent): void => {
    const typing = event.target instanceof HTMLElement && event.target.matches("input, textarea");
    if (typing || event.repeat || hasModifier(event) || (event.key !== "y" && event.key !== "n")) return;
    consume(event);
    answer(withRole(event.key === "y" ? "yes" : "no"));
  };
  const refusal = chat.value?.queued.length
    ? options.find(({ role, asksText }) => role === "no" && asksText)
    : undefined;
  const stopExplaining = (): void => {
    setExplaining(undefined);
    card.current?.focus();
  };

  return (
    <section
      ref={card}
      onClickCapture={ignoreDoubleClick}
      id="question"
      class="box question"
      aria-label={t("Question")}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div class="question-title">
        <Icon name={ICONS[question.topic]} />
        <h2>{question.title}</h2>
        {question.document !== undefined && (
          <button
            type="button"
            class="quiet end"
            onClick={() => dispatch({ kind: "editDocument", question: question.id })}
          >
            <Icon name="edit" />
            {t("Open and edit")}
          </button>
        )}
      </div>
      <QuestionText question={question} />
      {files && <FileChoices files={files} chosen={chosen} onChange={setChosen} />}
      {input && (
        <TextBox
          label={input.placeholder ?? question.title}
          placeholder={input.placeholder}
          type={input.secret ? "password" : input.multiline ? "document" : "text"}
          value={text}
          takesFocus={mayTakeFocus()}
          onInput={setText}
          onSubmit={() => answer(withRole("yes") ?? options[0])}
        />
      )}
      {input?.multiline && <p class="muted small">{t("{0}: {1}", SUBMIT_KEYS, withRole("yes")?.label ?? "")}</p>}
      {explaining ? (
        <div class="stack" onKeyDown={onEscape(stopExplaining)}>
          <TextBox
            label={explaining.asksText || explaining.label}
            placeholder={explaining.asksText}
            type="multiline"
            value={reason}
            takesFocus
            onInput={setReason}
            onSubmit={() => answer(explaining, reason)}
          />
          <div class="buttons">
            <Button primary onClick={() => answer(explaining, reason)}>
              {explaining.label}
            </Button>
            <Button onClick={stopExplaining}>{t("Back")}</Button>
          </div>
        </div>
      ) : (
        <Options
          question={question}
          incomplete={incomplete}
          onChoose={(option) => (option.asksText === undefined ? answer(option) : setExplaining(option))}
        />
      )}
      {refusal && !explaining && (
        <button type="button" class="text-link" onClick={() => answer(refusal, SEE_NEXT_MESSAGE)}>
          {t("{0}, with the queued message as the reason", refusal.label)}
        </button>
      )}
    </section>
  );
}

/** Where a permission has more answers than this, only yes and no are buttons. */
const MOST_BUTTONS = 3;

type OnChoose = (option: QuestionOption) => void;

function Choices({ options, onChoose }: { options: readonly QuestionOption[]; onChoose: OnChoose }): VNode {
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => list.current?.scrollIntoView({ block: "nearest" }), []);
  return (
    <div ref={list} class="choices scroll">
      {options.map((option) => (
        <button type="button" onClick={() => onChoose(option)}>
          {option.label} {option.detail && <span class="muted small">{option.detail}</span>}
          {option.warning && <Caution text={option.warning} small />}
        </button>
      ))}
    </div>
  );
}

interface OptionsProps {
  question: Question;
  /** Yes must wait for a text or a file. */
  incomplete: boolean;
  onChoose: OnChoose;
}

export function Options({ question, incomplete, onChoose }: OptionsProps): VNode {
  const { topic, options } = question;
  const [open, setOpen] = useState(false);
  if (topic === "choice") return <Choices options={options} onChoose={onChoose} />;
  const folded =
    ["command", "mcp"].includes(topic) && options.length > MOST_BUTTONS ? options.filter(({ role }) => !role) : [];
  const buttons = options.filter((option) => !folded.includes(option));
  return (
    <>
      <div class="buttons">
        {buttons.map((option, index) => (
          <Button
            primary={index === 0}
            disabled={incomplete && option.role === "yes"}
            title={option.detail}
            onClick={() => onChoose(option)}
          >
            {option.label}
          </Button>
        ))}
        {folded.length > 0 && (
          <Disclosure open={open} onToggle={setOpen}>
            {t("More")}
          </Disclosure>
        )}
      </div>
      {buttons.map(({ label, detail }) => detail && <p class="muted small">{t("{0}: {1}", label, detail)}</p>)}
      {buttons.map(({ label, warning }) => warning && <Caution text={t("{0}: {1}", label, warning)} small />)}
      {open && <Choices options={folded} onChoose={onChoose} />}
    </>
  );
}
