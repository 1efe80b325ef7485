/** pleat inside pi. It reports what happens, and does what `pleat hook` answers. */

import { spawn } from "node:child_process";
import { once } from "node:events";

import {
  type ContextEditEntry,
  type ContextWithSystemEvent,
  convertToLlm,
  type ExtensionAPI,
  type ExtensionContext,
  type ProjectedSessionEntry,
  type SessionBoundaryDraft,
  SessionManager,
} from "@earendil-works/pi-coding-agent";

import { command } from "../shared/installation.ts";
import { type Link, Pleat, type Process, type Question, type Reply, type Trigger } from "../shared/protocol.ts";

/** pleat's history, as entries to add to the session. */
interface Changes {
  compaction: { summary: string; firstKeptEntryId: string | null } | null;
  edits: Pick<ContextEditEntry, "targetId" | "replacement">[];
}

const REFRESH = 30_000;

export default function register(pi: ExtensionAPI): void {
  const pleat = new Pleat();
  /** The messages of the latest request in this process, and when it was sent. */
  let latest: { messages: ContextWithSystemEvent["messages"]; sentAt: number } | undefined;
  let hasThinkingBudget: boolean | undefined;
  let refresh: NodeJS.Timeout | undefined;

  function linkTo(context: ExtensionContext): Link {
    const { model, cwd: folder, sessionManager, ui } = context;
    const ofModel = { model: model?.id ?? "", window: model?.contextWindow, baseUrl: model?.baseUrl };
    return {
      thread: { session: sessionManager.getSessionId(), folder, hasThinkingBudget, ...ofModel },
      spawn: () => spawnIn(folder),
      show: (status) => {
        ui.setStatus("pleat", status || undefined);
      },
    };
  }

  async function start(context: ExtensionContext): Promise<void> {
    for (const { name, description, schema } of await pleat.start(linkTo(context))) {
      pi.registerTool({
        name,
        label: name,
        description,
        parameters: schema,
        async execute(_id, input, _signal, _onUpdate, inner) {
          const text = await pleat.callTool(linkTo(inner), name, input);
          return { content: [{ type: "text", text }], details: undefined };
        },
      });
    }
  }

  async function compact(context: ExtensionContext, entries: ProjectedSessionEntry[], trigger: Trigger, focus?: string) {
    const compaction = { history: historyOf(entries), trigger, focus, canContinue: latest !== undefined };
    return pleat.compact<Changes>(linkTo(context), compaction, (question) => ask(context, question));
  }

  async function ask(context: ExtensionContext, { prompt, maxTokens, continues }: Question): Promise<Reply> {
    const model = context.model as Parameters<typeof context.modelRegistry.streamSimple>[0] | undefined;
    if (!model) return { error: "no model is chosen" };
    const earlier = continues && latest ? convertToLlm(latest.messages) : [];
    const messages = [...earlier, { role: "user", content: prompt, timestamp: Date.now() } as const];
    // Another level of thinking or another session would miss the cache.
    const level = pi.getThinkingLevel();
    const options = { maxTokens, sessionId: context.sessionManager.getSessionId(), signal: context.signal };
    const thinking = continues && level !== "off" ? { reasoning: level } : {};
    const reply = await context.modelRegistry.streamSimple(model, { messages }, { ...options, ...thinking }).result();
    if (reply.errorMessage !== undefined) return { error: reply.errorMessage };
    const text = reply.content.map((block) => (block.type === "text" ? block.text : "")).join("");
    return { text, usage: reply.usage, isCutOff: reply.stopReason === "length" };
  }

  pi.on("session_start", async (_, context) => {
    await start(context);
    if (context.hasUI) refresh = setInterval(() => void pleat.refresh(linkTo(context)), REFRESH).unref();
  });
  // Another model may be served through pleat's proxy.
  pi.on("model_select", (_, context) => start(context));
  pi.on("session_shutdown", () => {
    clearInterval(refresh);
  });

  pi.on("context_with_system", ({ messages }) => {
    latest = { messages, sentAt: Date.now() };
  });

  pi.on("before_provider_request", ({ payload }) => {
    hasThinkingBudget = (payload as { thinking?: { type?: string } }).thinking?.type === "enabled";
  });

  pi.on("turn_end", async ({ message, entries, context: { contextEntries }, outcome }, context) => {
    if (!pleat.isActive || message.role !== "assistant" || outcome !== "completed") return;
    const call = latest && { usage: message.usage, sentAt: latest.sentAt };
    if (!(await pleat.step(linkTo(context), historyOf(contextEntries), call))) return;
    const verdict = await compact(context, contextEntries, "due");
    return verdict.action === "replace" ? { entries: [...entries, ...drafts(verdict.history)] } : undefined;
  });

  pi.on("session_before_compact", async ({ reason, customInstructions, preparation }, context) => {
    const session = context.sessionManager;
    // This event's answer has no place for edits, so they go to the session itself.
    if (!pleat.isActive || !(session instanceof SessionManager)) return;
    const { entries } = session.buildSessionProjection();
    const verdict = await compact(context, entries, reason === "manual" ? "manual" : "limit", customInstructions);
    if (verdict.action !== "replace") return { cancel: verdict.action === "skip" };

    const { compaction, edits } = verdict.history;
    for (const { targetId, replacement } of edits) session.appendContextEdit(targetId, replacement);
    if (!compaction) return { cancel: true };
    const firstKeptEntryId = compaction.firstKeptEntryId ?? session.appendCustomEntry("pleat");
    return { compaction: { summary: compaction.summary, firstKeptEntryId, tokensBefore: preparation.tokensBefore } };
  });

  pi.registerCommand("pleat", {
    description: "See the context, fold it, or pin: status | fold [FOCUS] | pin [HANDLE] | unpin HANDLE",
    async handler(words, context) {
      context.ui.notify(await pleat.runCommand(linkTo(context), words), "info");
    },
  });
}

function historyOf(entries: ProjectedSessionEntry[]): unknown {
  return entries.map(({ sourceEntry: entry, messages }) => ({
    id: entry.id,
    messages: convertToLlm(messages),
    // pi wraps a summary in words of its own, and pleat knows its checkpoints by their exact text.
    summary: entry.type === "compaction" && entry.fromHook ? entry.summary : undefined,
  }));
}

function drafts({ compaction, edits }: Changes): SessionBoundaryDraft[] {
  const entries = edits.map((edit): SessionBoundaryDraft => ({ type: "context_edit", ...edit }));
  return compaction ? [...entries, { type: "compaction", ...compaction }] : entries;
}

async function spawnIn(folder: string): Promise<Process> {
  const [program, ...words] = command;
  const child = spawn(program, [...words, "pi"], { cwd: folder, stdio: ["pipe", "pipe", "ignore"] });
  // A process that has ended shows as the end of its output.
  child.stdin.on("error", () => undefined);
  await once(child, "spawn");
  const pieces: AsyncIterator<string, undefined> = child.stdout.setEncoding("utf8")[Symbol.asyncIterator]();
  const close = (): void => {
    child.kill();
    child.stdout.destroy();
  };
  return {
    close,
    send(text) {
      child.stdin.write(text);
    },
    async read(patience) {
      const timer = setTimeout(close, patience);
      const piece = await pieces.next().catch(() => undefined);
      clearTimeout(timer);
      return piece?.value;
    },
  };
}
