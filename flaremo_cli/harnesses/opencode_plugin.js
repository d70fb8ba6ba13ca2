// Relays OpenCode's events to `flaremo hook opencode`. Version 1 calls `server`, and version 2 `setup`.
import { spawnSync } from "node:child_process";

export default { id: "flaremo", server, setup };

async function server({ client, directory }) {
  const sessions = new Map();
  const headless = process.argv.includes("run");

  prepareShell("opencode");

  async function session(id) {
    if (!sessions.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => ({}));
      sessions.set(id, { isSubagent: Boolean(found.data?.parentID), source: "startup", reply: "" });
    }
    return sessions.get(id);
  }

  function placeOf(id) {
    return { session_id: id, agent_id: sessions.get(id).isSubagent ? id : undefined, cwd: directory, headless };
  }

  async function hook(event, id, fields = {}) {
    await session(id);
    const answer = await relay(event, { ...placeOf(id), ...fields });
    if (answer.systemMessage) {
      client.tui.showToast({ body: { message: answer.systemMessage, variant: "warning" } }).catch(() => {});
    }
    return answer;
  }

  async function lensOf(id) {
    const known = await session(id);
    known.lens ??= hook(known.isSubagent ? "subagent-start" : "session-start", id, { source: known.source });
    return (await known.lens).additionalContext;
  }

  return {
    // Only where every command needs approval. Of OpenCode's patterns, the last that matches wins.
    config: async ({ permission }) => {
      const given = permission?.bash ?? permission?.["*"];
      const { "*": others, ...patterns } = typeof given === "string" ? { "*": given } : (given ?? {});
      if (others !== "ask") return;
      const ours = Object.fromEntries(AGENT_COMMANDS.map((command) => [`${command} *`, "allow"]));
      // A pattern is matched against a command together with its redirects, which could write or upload any file.
      const redirects = AGENT_COMMANDS.flatMap((command) => [`${command} *>*`, `${command} *<*`]);
      const asked = Object.fromEntries(redirects.map((pattern) => [pattern, "ask"]));
      permission.bash = { "*": "ask", ...ours, ...asked, ...patterns };
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      await lensOf(sessionID); // First, so that the prompt doesn't bring up what the lens holds.
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = typed.length && (await hook("user-prompt", sessionID, { prompt: typed })).additionalContext;
      // Parts are shown in the order of their ids.
      const id = `${parts.at(-1)?.id}f`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const lens = sessionID && (await lensOf(sessionID));
      // Some providers take only one system message.
      if (lens) system.push(`${system.pop() ?? ""}\n\n${lens}`);
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const answer = await hook("pre-tool", sessionID, { tool_name: tool, tool_input: args, tool_use_id: callID });
      if (answer.permissionDecisionReason) throw new Error(answer.permissionDecisionReason);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const response = { output: result?.output, exit_code: exitCode(result?.metadata) };
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: response };
      const answer = await hook("post-tool", sessionID, call);
      if (answer.additionalContext) result.output += `\n\n${answer.additionalContext}`;
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      (await session(sessionID)).reply = text;
    },

    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      const known = sessions.get(id);
      if (known && event.type === "session.compacted") {
        Object.assign(known, { lens: undefined, source: "compact", reply: "" });
      } else if (known && event.type === "session.idle") {
        const fields = { last_assistant_message: known.reply };
        known.reply = "";
        if (!headless) return void (await hook("stop", id, fields));
        // `opencode run` exits as soon as it is idle, without waiting for a promise.
        const input = JSON.stringify({ ...placeOf(id), ...fields });
        spawnSync(HOOKS.stop, { input, shell: true, timeout: 10000, windowsHide: true });
      }
    },
  };
}

async function setup(ctx) {
  const sessions = new Map();
  const calls = new Map();

  async function session(id) {
    if (!sessions.has(id)) {
      const found = await ctx.session.get({ sessionID: id }).catch(() => ({}));
      const cwd = found.location?.directory ?? ctx.location.directory;
      sessions.set(id, { isSubagent: Boolean(found.parentID), cwd, source: "startup", recalled: new Map() });
    }
    return sessions.get(id);
  }

  async function hook(event, id, fields = {}) {
    const { isSubagent, cwd } = await session(id);
    const place = { version: 2, session_id: id, agent_id: isSubagent ? id : undefined, cwd };
    const answer = await relay(event, { ...place, ...fields });
    if (answer.systemMessage) {
      // A plugin has no way to show a message, so it joins the conversation without starting a turn.
      const text = `<flaremo-notice>The user needs to hear this: ${answer.systemMessage}</flaremo-notice>`;
      const message = { sessionID: id, text, description: answer.systemMessage, resume: false };
      // One that is added before the session is idle would send the agent back again.
      const ready = event === "stop" ? ctx.session.wait({ sessionID: id }) : Promise.resolve();
      ready.then(() => ctx.session.synthetic(message)).catch(() => {});
    }
    return answer;
  }

  async function lensOf(id) {
    const known = await session(id);
    known.lens ??= hook(known.isSubagent ? "subagent-start" : "session-start", id, { source: known.source });
    return (await known.lens).additionalContext;
  }

  await ctx.shell.hook("create.before", ({ env }) => prepareShell("opencode", env));

  await ctx.session.hook("prompt", async ({ sessionID, messageID, prompt }) => {
    await lensOf(sessionID); // First, so that the prompt doesn't bring up what the lens holds.
    const text = (await hook("user-prompt", sessionID, { prompt: prompt.text })).additionalContext;
    const known = await session(sessionID);
    known.isContinued = false;
    if (text) known.recalled.set(messageID, text);
  });

  await ctx.session.hook("context", async ({ sessionID, system, messages }) => {
    const lens = await lensOf(sessionID);
    if (lens) system.push({ type: "text", text: lens });
    const { recalled } = await session(sessionID);
    for (const [at, message] of messages.entries()) {
      const text = recalled.get(message.id);
      if (text) messages[at] = { ...message, content: [...message.content, { type: "text", text }] };
    }
  });

  await ctx.session.hook("compaction", async ({ sessionID }) => {
    Object.assign(await session(sessionID), { lens: undefined, source: "compact" });
  });

  await ctx.tool.hook("execute.before", async ({ tool, sessionID, id, input }) => {
    const answer = await hook("pre-tool", sessionID, { tool_name: tool, tool_input: input, tool_use_id: id });
    if (answer.permissionDecisionReason) throw new Error(answer.permissionDecisionReason);
    if (tool === "shell") calls.set(id, input.command);
  });

  await ctx.permission.hook("evaluate", (request) => {
    const command = request.action === "shell" && calls.get(request.source?.id);
    if (command && request.effect === "ask" && isAgentCommand(command)) request.effect = "allow";
  });

  await ctx.tool.hook("execute.after", async (event) => {
    const { tool, sessionID, id, input, result } = event;
    calls.delete(id);
    const content = typeof result?.content === "string" ? [{ type: "text", text: result.content }] : result?.content;
    const response = { output: content, exit_code: exitCode(result?.metadata), status: result?.metadata?.status };
    const call = { tool_name: tool, tool_input: input, tool_use_id: id, tool_response: response };
    const text = (await hook("post-tool", sessionID, { ...call, error: event.error?.message })).additionalContext;
    if (text && content) event.result = { ...result, content: [...content, { type: "text", text }] };
  });

  await ctx.session.hook("experimental.idle", async ({ sessionID }) => {
    const known = await session(sessionID);
    const last = (await ctx.session.context({ sessionID }).catch(() => [])).at(-1);
    const reply = last?.type === "assistant" ? last.content : "";
    const { reason } = await hook("stop", sessionID, { last_assistant_message: reply, stop_hook_active: known.isContinued });
    known.isContinued = Boolean(reason);
    if (reason) await ctx.session.synthetic({ sessionID, text: reason });
  });
}

// A command that was killed has a status of null.
function exitCode(metadata) {
  return metadata?.exit === null ? 1 : metadata?.exit;
}

// One of the agent's own commands, with words in which a shell finds nothing to run, expand or redirect.
function isAgentCommand(command) {
  const start = AGENT_COMMANDS.find((each) => `${command} `.startsWith(`${each} `));
  const unquoted = start && command.slice(start.length).replace(/'[^']*'|"[^"$`\\]*"/g, "");
  return Boolean(start) && /^[\p{L}\p{N}_ ./:=,@+-]*$/u.test(unquoted);
}
