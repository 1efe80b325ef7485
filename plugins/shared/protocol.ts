/**
 * What a plugin and `pleat hook` say to each other, one JSON value a line. The other side is in
 * crates/pleat-cli/src/commands/hook/protocol.rs.
 */

/** One conversation of a client. */
export interface Thread {
  session: string;
  /** A subagent's id. */
  agent?: string | undefined;
  folder: string;
  model: string;
  window?: number | undefined;
  /** How long the provider keeps a prompt, if the client chooses that. */
  cacheLifetime?: string | undefined;
  /** Whether its requests give thinking a budget, if the plugin can see them. */
  hasThinkingBudget?: boolean | undefined;
  /** Where the client sends its requests, unless its environment says so. */
  baseUrl?: string | undefined;
}

/** The call that the model's latest reply answered. */
export interface Call {
  /** In the client's own form. */
  usage: unknown;
  sentAt: number;
}

/** What asks for a compaction: the person, the client's own limit, or an earlier step's `isDue`. */
export type Trigger = "manual" | "limit" | "due";

export interface Tool {
  name: string;
  description: string;
  schema: Record<string, unknown>;
}

/** A prompt for the conversation's own model. If it `continues`, it follows the last request, which is cached. */
export interface Question {
  prompt: string;
  maxTokens: number;
  continues: boolean;
}

export type Reply = { text: string; usage: unknown; isCutOff: boolean } | { error: string };

/** What to do at a compaction: take pleat's history, leave it as it is, or let the client compact it. */
export type Verdict<History> = { action: "replace"; history: History } | { action: "skip" } | { action: "native" };

/** A running `pleat hook`. It is closed if it keeps its caller waiting for `patience` milliseconds. */
export interface Process {
  send(text: string, patience: number): Promise<void> | void;
  /** The next piece of its output, or `undefined` at the end. */
  read(patience: number): Promise<string | undefined>;
  close(): Promise<void> | void;
}

interface Start {
  isActive: boolean;
  tools: Tool[];
  foldPatience: number;
}

interface Step {
  isDue: boolean;
  status: string;
}

interface Compaction {
  history: unknown;
  trigger: Trigger;
  focus?: string | undefined;
  /** Whether this process has sent a request that a question can continue. */
  canContinue: boolean;
}

const PATIENCE = 20_000;
/** After a failure, steps go unreported for this long, so that a pleat that hangs does not hold up each one. */
const PAUSE = 60_000;

/** What a plugin knows of pleat for as long as its client runs. */
export class Pleat {
  /** False until pleat has answered, and where requests go through its proxy. */
  isActive = false;
  private foldPatience = PATIENCE;
  private pausedUntil = 0;

  /** The tools to register. */
  async start(link: Link): Promise<Tool[]> {
    const started = await this.attempt<Start>(link, { event: "start" });
    this.isActive = started?.isActive ?? false;
    this.foldPatience = started?.foldPatience ?? PATIENCE;
    return started?.tools ?? [];
  }

  /** Reports the history between two requests, and says whether to compact before the next. */
  async step(link: Link, history: unknown, call: Call | undefined): Promise<boolean> {
    if (Date.now() < this.pausedUntil) return false;
    const step = await this.attempt<Step>(link, { event: "step", history, call });
    if (step) link.show(step.status);
    return step?.isDue ?? false;
  }

  async compact<History>(link: Link, compaction: Compaction, ask: Ask): Promise<Verdict<History>> {
    const request = { event: "compact", ...compaction };
    const verdict = await this.attempt<Verdict<History>>(link, request, this.foldPatience, ask);
    return verdict ?? { action: compaction.trigger === "due" ? "skip" : "native" };
  }

  /** Brings the status line up to date, as the cache cools. */
  async refresh(link: Link): Promise<void> {
    const status = await this.attempt<string>(link, { event: "status" });
    if (status !== undefined) link.show(status);
  }

  /** The result of a recall tool. It throws if there is none. */
  callTool(link: Link, name: string, input: unknown): Promise<string> {
    return exchange(link, { event: "tool", name, input }, PATIENCE);
  }

  /** What to show the person who typed `/pleat` and these `words`. */
  runCommand(link: Link, words: string): Promise<string> {
    return exchange<string>(link, { event: "command", words }, PATIENCE).catch(describe);
  }

  private async attempt<T>(link: Link, request: object, patience = PATIENCE, ask?: Ask): Promise<T | undefined> {
    try {
      return await exchange<T>(link, request, patience, ask);
    } catch (error) {
      this.pausedUntil = Date.now() + PAUSE;
      link.show(`pleat is not folding: ${describe(error)}`);
      return undefined;
    }
  }
}

/** What a client lends for one event. */
export interface Link {
  thread: Thread;
  spawn(): Promise<Process>;
  /** Sets the status line, or with "" clears it. */
  show(status: string): void;
}

type Ask = (question: Question) => Promise<Reply>;
type Message<T> = { answer: T } | { question: Question } | { error: string };

async function exchange<T>(link: Link, request: object, patience: number, ask?: Ask): Promise<T> {
  const process = await link.spawn();
  try {
    await process.send(line({ ...request, thread: link.thread }), patience);
    for await (const text of lines(process, patience)) {
      const message = JSON.parse(text) as Message<T>;
      if ("answer" in message) return message.answer;
      if ("error" in message) throw new Error(message.error);
      const reply = await ask?.(message.question).catch((error: unknown) => ({ error: describe(error) }));
      await process.send(line(reply), patience);
    }
    throw new Error("it gave no answer; run `pleat doctor`");
  } finally {
    await process.close();
  }
}

async function* lines(process: Process, patience: number): AsyncGenerator<string> {
  let rest = "";
  for (let piece; (piece = await process.read(patience)) !== undefined; ) {
    const pieces = (rest + piece).split("\n");
    rest = pieces.pop() ?? "";
    yield* pieces;
  }
}

/** A client that shortens a text may cut a character in two, and JSON readers refuse the half. */
function line(value: unknown): string {
  const mended = (_: string, inner: unknown): unknown => (typeof inner === "string" ? inner.toWellFormed() : inner);
  return `${JSON.stringify(value, mended)}\n`;
}

function describe(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
