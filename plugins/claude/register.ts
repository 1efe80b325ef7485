/** pleat inside Claude Code. It reports what happens, and does what `pleat hook` answers. */

import type { EngineInterface, Register, SessionMessage } from "claude-code";

import { command } from "../shared/installation.ts";
import { type Call, type Link, Pleat, type Process, type Question, type Reply } from "../shared/protocol.ts";

/** A subagent's id; `undefined` for the main conversation. */
type Agent = string | undefined;

const TOOL = /^mcp__pleat__/;
const REFRESH = 30_000;
/** Claude Code takes at most 4 MiB at a time, and a character has at most four bytes. */
const PIECE = /[^]{1,1000000}/gu;

const pleat = new Pleat();
/** Each agent's latest request in this process, with its call until that is reported. */
const latest = new Map<Agent, { model: string; call?: Call | undefined }>();
/** The agents that are to compact before their next request. */
const due = new Set<Agent>();
/** The person's own values of the two variables, while pleat's stand in. */
let overridden: { share: string | undefined; window: string | undefined } | undefined;

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    for (const { name, description, schema } of await pleat.start(await linkTo($))) {
      await $.tool.register({ name, description, inputSchema: schema, isDeferred: false, isReadOnly: true });
    }
    if (pleat.isActive) {
      const argumentHint = "[status | fold [FOCUS] | pin [HANDLE] | unpin HANDLE]";
      await $.command.register({ name: "pleat", description: "See the context, fold it, or pin", argumentHint });
      if (e.isInteractive) $.clock.every(REFRESH, async () => pleat.refresh(await linkTo($)));
    }
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    await setDue($, e.agentId, false);
    const sentAt = Date.now();
    const result = yield* next(e);
    if (result.usage) latest.set(e.agentId, { model: e.model, call: { usage: result.usage, sentAt } });
    return result;
  });

  // Each of these two comes just before Claude Code decides whether to compact.
  on("prompt.submit", async ($, e, next) => {
    await setDue($, undefined, await step($, undefined));
    return next(e);
  });
  on("classic.PostToolBatch", async ($, e, next) => {
    await setDue($, e.agent_id, await step($, e.agent_id));
    return next(e);
  });

  on("turn.complete", async ($, e, next) => {
    await step($, e.agentId);
    await setDue($, e.agentId, false);
    return next(e);
  });

  on("session.compact", async ($, e, next) => {
    if (!pleat.isActive) return next(e);
    if (e.trigger === "precompute") return { skip: "pleat folds this conversation" };
    // The lowered threshold holds for every agent, so this may be one that is not due.
    const trigger = e.trigger !== "auto" ? "manual" : due.size > 0 ? "due" : "limit";
    await setDue($, e.agentId, false);

    const link = await linkTo($, e.agentId);
    const history = { messages: await $.session.messages({ as: "api", agentId: e.agentId }), rows: e.messages };
    const compaction = { history, trigger, focus: e.instructions, canContinue: latest.has(e.agentId) } as const;
    const verdict = await pleat.compact<(number | SessionMessage)[]>(link, compaction, (question) =>
      ask($, link, question),
    );
    if (verdict.action === "native") return next(e);
    if (verdict.action === "skip") return { skip: "pleat has nothing to fold" };
    return { messages: verdict.history.flatMap((row) => (typeof row === "number" ? (e.messages[row] ?? []) : row)) };
  });

  // The tools only read pleat's store. A rule that denies them still holds.
  on("tool.check", { tool: TOOL }, async (_, e, next) => {
    const verdict = await next(e);
    return pleat.isActive && verdict.decision === "ask" && !verdict.rule ? ({ decision: "allow" } as const) : verdict;
  });
  on("tool.run", { tool: TOOL }, async ($, e, next) => {
    if (!pleat.isActive) return next(e);
    return { result: await pleat.callTool(await linkTo($, e.agentId), e.tool.replace(TOOL, ""), e) };
  });

  on("command.run", { command: "pleat" }, async ($, e) => {
    return { text: await pleat.runCommand(await linkTo($), e.args), isTextDisplayOnly: true };
  });
};

async function step($: EngineInterface, agentId: Agent): Promise<boolean> {
  if (!pleat.isActive) return false;
  const request = latest.get(agentId);
  if (request) latest.set(agentId, { model: request.model });
  const messages = await $.session.messages({ as: "api", agentId });
  return Array.isArray(messages) && pleat.step(await linkTo($, agentId), { messages }, request?.call);
}

/** A plugin cannot start a compaction inside a tool loop, but it can lower the threshold for one. */
async function setDue($: EngineInterface, agentId: Agent, isDue: boolean): Promise<void> {
  if (isDue) due.add(agentId);
  else due.delete(agentId);

  if (due.size > 0 && !overridden) {
    const share = await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE");
    const window = await $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW");
    overridden ??= { share, window };
    await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "1");
    // For some models the share counts only where a window is set.
    await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", window ?? String((await $.session.usage()).context.window));
  } else if (due.size === 0 && overridden) {
    const { share, window } = overridden;
    overridden = undefined;
    await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", share);
    await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", window);
  }
}

async function ask($: EngineInterface, { thread }: Link, { prompt, maxTokens, continues }: Question): Promise<Reply> {
  const source = continues ? { from: { agentId: thread.agent } } : { model: thread.model };
  const reply = await $.model.complete({ ...source, prompt, maxTokens });
  if (!reply.isAnswered) return { error: reply.reason };
  return { text: reply.text, usage: reply.usage, isCutOff: reply.usage.output_tokens >= maxTokens };
}

async function linkTo($: EngineInterface, agent?: Agent): Promise<Link> {
  // These describe the main conversation alone.
  const usage = agent === undefined ? await $.session.usage() : undefined;
  return {
    thread: {
      session: await $.session.id(),
      agent,
      folder: await $.session.root(),
      model: latest.get(agent)?.model ?? (await $.session.model()),
      window: usage?.context.window,
      cacheLifetime: usage?.promptCache?.ttl,
    },
    spawn: () => spawn($),
    show: (status) => {
      // Claude Code puts the name of the plugin before it.
      $.ui.status(status.replace(/^pleat:? /, "") || undefined);
    },
  };
}

async function spawn($: EngineInterface): Promise<Process> {
  const { token } = await $.process.open({ argv: [...command, "claude"] });
  const close = (): Promise<void> => $.process.close({ token }).catch(() => undefined);
  const within = async <T>(patience: number, work: Promise<T>): Promise<T> => {
    const timer = $.clock.after(patience, close);
    return work.finally(() => {
      timer.cancel();
    });
  };
  return {
    close,
    async send(text, patience) {
      for (const [piece] of text.matchAll(PIECE)) await within(patience, $.process.send({ token, text: piece }));
    },
    async read(patience) {
      const piece = await within(patience, $.process.read({ token }));
      if ("exit" in piece) return undefined;
      return piece.stream === "stdout" && "text" in piece ? piece.text : "";
    },
  };
}
