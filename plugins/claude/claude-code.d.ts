/**
 * The part of Claude Code's plugin interface that register.ts uses. Claude Code publishes no package of its types, so
 * these stand in when the plugin is checked. They are not installed.
 */
declare module "claude-code" {
  type AgentId = string | undefined;

  export interface SessionMessage {
    role: string;
    text: string;
  }

  interface Usage {
    output_tokens: number;
  }

  type Completion = { isAnswered: true; text: string; usage: Usage } | { isAnswered: false; reason: string };

  export interface EngineInterface {
    clock: {
      after(milliseconds: number, work: () => Promise<void>): { cancel(): void };
      every(milliseconds: number, work: () => Promise<void>): { cancel(): void };
    };
    command: { register(command: { name: string; description: string; argumentHint: string }): Promise<void> };
    env: {
      get(name: string): Promise<string | undefined>;
      set(name: string, value: string | undefined): Promise<void>;
    };
    model: {
      complete(
        request: ({ from: { agentId: AgentId } } | { model: string }) & { prompt: string; maxTokens: number },
      ): Promise<Completion>;
    };
    process: {
      open(program: { argv: string[] }): Promise<{ token: string }>;
      send(input: { token: string; text: string }): Promise<void>;
      read(process: { token: string }): Promise<{ exit: unknown } | { stream: "stdout" | "stderr"; text: string }>;
      close(process: { token: string }): Promise<void>;
    };
    session: {
      id(): Promise<string>;
      root(): Promise<string>;
      model(): Promise<string>;
      usage(): Promise<{ context: { window: number }; promptCache?: { ttl: string } }>;
      messages(options: { as: "api"; agentId: AgentId }): Promise<unknown>;
    };
    tool: {
      register(tool: {
        name: string;
        description: string;
        inputSchema: Record<string, unknown>;
        isDeferred: boolean;
        isReadOnly: boolean;
      }): Promise<void>;
    };
    ui: { status(text: string | undefined): void };
  }

  /** Each event, and what its hook answers. */
  interface Events {
    "session.start": [{ isInteractive: boolean }, unknown];
    "session.compact": [
      { trigger: string; agentId?: string; instructions?: string; messages: SessionMessage[] },
      { skip: string } | { messages: SessionMessage[] },
    ];
    "prompt.submit": [object, unknown];
    "classic.PostToolBatch": [{ agent_id?: string }, unknown];
    "turn.complete": [{ agentId?: string }, unknown];
    "tool.check": [object, { decision: "allow" | "ask" | "deny"; rule?: unknown }];
    "tool.run": [{ tool: string; agentId?: string }, { result: unknown }];
    "command.run": [{ args: string }, { text: string; isTextDisplayOnly: boolean }];
  }

  type Hook<Event, Answer> = ($: EngineInterface, event: Event, next: (event: Event) => Answer) => Answer;
  type HookOf<Name extends keyof Events> = Hook<Events[Name][0], Promise<Events[Name][1]>>;

  interface On {
    <Name extends keyof Events>(name: Name, hook: HookOf<Name>): void;
    <Name extends keyof Events>(name: Name, filter: Record<string, string | RegExp>, hook: HookOf<Name>): void;
    (
      name: "turn.step",
      hook: Hook<{ agentId?: string; model: string }, AsyncGenerator<unknown, { usage?: Usage }>>,
    ): void;
  }

  export type Register = (on: On) => void;
}
