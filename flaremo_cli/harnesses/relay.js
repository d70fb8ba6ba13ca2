// `flaremo init` defines HOOKS, LAUNCHER_FOLDER and AGENT_COMMANDS above this line.
import { exec } from "node:child_process";
import { delimiter } from "node:path";

// Runs `flaremo hook` and gives its answer. It never throws, because an error would block the agent's tool call.
function relay(event, payload) {
  return new Promise((resolve) => {
    const child = exec(HOOKS[event], { timeout: 10000, windowsHide: true }, (_error, output) => {
      try {
        resolve(JSON.parse(output));
      } catch {
        resolve({});
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  })
    .then((answer) => ({ ...answer, ...answer.hookSpecificOutput }))
    .catch(() => ({}));
}

// The agent's shell inherits these, so `flaremo` is found and knows who is calling.
function prepareShell(agent, env = process.env) {
  env.FLAREMO_AGENT ??= agent;
  if (!(env.PATH ?? "").split(delimiter).includes(LAUNCHER_FOLDER)) env.PATH += delimiter + LAUNCHER_FOLDER;
}
