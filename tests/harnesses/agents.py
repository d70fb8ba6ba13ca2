"""How each real agent is pointed at the mock model and given one more prompt in the same conversation."""

import json
import os
import re
import shlex
import socket
import subprocess
from pathlib import Path


class Agent:
    def __init__(self, machine, model, permissive=True):
        """Unless it is `permissive`, the agent has its sandbox on and needs leave for each command."""
        # Only tests/harnesses/run provides this, and a real agent must never be started anywhere else.
        assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
        installed = Path(os.environ["AGENTS_DIR"])
        self.machine, self.home, self.model, self.url = machine, machine.home, model, model.url
        self.environment = machine.environment | {
            "PATH": f"{installed}/node_modules/.bin:{installed}/hermes/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "DO_NOT_TRACK": "1",
            "FLAREMO_CAPTURE": "headless",
        }
        self.begun, self.permissive = False, permissive
        self.configure()

    def connect(self):
        assert self.machine.flaremo("init", "--harness", self.name).returncode == 0
        self.approve_hooks()
        return self

    def approve_hooks(self):
        """The step that `flaremo init` leaves to the person."""

    def mcp_tool(self, name):
        return f"mcp__flaremo__{name}"

    def read(self, path):
        return self.shell(f"cat {shlex.quote(str(path))}")

    def say(self, prompt):
        self.run(self.command(prompt))
        self.begun = True

    def run(self, command):
        done = subprocess.run(
            command,
            cwd=self.machine.repository,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        self.printed = done.stdout + done.stderr


class ClaudeCode(Agent):
    name = "claude-code"

    def configure(self):
        settings = {"permissions": {"allow": ["Bash", "Write", "mcp__flaremo"]}}
        if not self.permissive:
            sandbox = {"enabled": True, "failIfUnavailable": True, "autoAllowBashIfSandboxed": False}
            settings = {"permissions": {"defaultMode": "default", "allow": ["Bash(sh:*)"]}, "sandbox": sandbox}
        self.machine.write(".claude/settings.json", json.dumps(settings))
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_AUTH_TOKEN": "unused",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def command(self, prompt):
        return ["claude", *["--continue"] * self.begun, "-p", prompt]

    def add_mcp(self, url):
        header = f"Authorization: Bearer {self.environment['FLAREMO_PAT']}"
        self.run(["claude", "mcp", "add", "--transport", "http", "--scope", "user", "flaremo", url, "--header", header])

    def shell(self, line):
        return "Bash", {"command": line}

    def write(self, path, text):
        return "Write", {"file_path": str(path), "content": text}

    def read(self, path):
        return "Read", {"file_path": str(path)}

    def delegate(self, task):
        return [("Agent", {"description": "A task", "prompt": task, "run_in_background": False})]


class Codex(Agent):
    name = "codex"

    def configure(self):
        settings = f"""
            model = "m"
            model_provider = "mock"
            sandbox_mode = "{"workspace-write" if self.permissive else "read-only"}"
            analytics.enabled = false
            features.plugins = false
            [model_providers.mock]
            name = "mock"
            base_url = "{self.url}/v1"
            wire_api = "responses"
            supports_websockets = false
        """
        self.machine.write(".codex/config.toml", settings)

    def command(self, prompt):
        return ["codex", "exec", *["resume", "--last"] * self.begun, prompt]

    def approve_hooks(self):
        """What /hooks does: note each hook's hash, as Codex itself reports it."""
        calls = {"initialize": {"clientInfo": {"name": "test", "version": "1"}}, "hooks/list": {}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["codex", "app-server"], cwd=self.home, env=self.environment, **pipes) as codex:
            for method, params in calls.items():
                print(json.dumps({"id": method, "method": method, "params": params}), file=codex.stdin, flush=True)
                reply = next(row for row in map(json.loads, codex.stdout) if row.get("id") == method)
        with open(self.home / ".codex/config.toml", "a") as settings:
            for hook in reply["result"]["data"][0]["hooks"]:
                settings.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def add_mcp(self, url):
        with open(self.home / ".codex/config.toml", "a") as settings:
            settings.write(f'\n[mcp_servers.flaremo]\nurl = "{url}"\nbearer_token_env_var = "FLAREMO_PAT"\n')

    def mcp_tool(self, name):
        return f"mcp__flaremo.{name}"

    def shell(self, line):
        return "exec_command", {"cmd": line, "login": False, "yield_time_ms": 30000}

    def write(self, path, text):
        return self.shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\nEND")

    def delegate(self, task):
        def wait():
            child = re.search(r"agent_id\W+([0-9a-f-]{36})", self.model.requests[-1])[1]
            return "multi_agent_v1.wait_agent", {"targets": [child], "timeout_ms": 200_000}

        return [("multi_agent_v1.spawn_agent", {"message": task}), wait]


class Pi(Agent):
    name = "pi"

    def configure(self):
        provider = {"baseUrl": f"{self.url}/v1", "api": "openai-completions", "apiKey": "x", "models": [{"id": "m"}]}
        self.machine.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
        self.environment |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def command(self, prompt):
        return ["pi", "--provider", "mock", "--model", "m", *["--continue"] * self.begun, "--print", prompt]

    def add_mcp(self, url):
        server = {"url": url, "headers": {"Authorization": "Bearer ${FLAREMO_PAT}"}, "exposure": "direct"}
        self.machine.write(".pi/agent/mcp.json", json.dumps({"mcpServers": {"flaremo": server}}))

    def shell(self, line):
        return "bash", {"command": line}

    def write(self, path, text):
        return "write", {"path": str(path), "content": text}

    def read(self, path):
        return "read", {"path": str(path)}


class Hermes(Agent):
    name = "hermes"

    def configure(self):
        model = f"{{provider: custom, default: m, base_url: '{self.url}/v1', context_length: 128000}}"
        self.machine.write(
            ".hermes/config.yaml", f"# Mine.\nmodel: {model}\nsecurity:\n  allow_lazy_installs: false\nhooks: {{}}\n"
        )

    def command(self, prompt):
        tools = ["--toolsets", "terminal,file,skills,delegation"]
        return ["hermes", "chat", "--accept-hooks", *tools, *["--continue"] * self.begun, "-q", prompt]

    def shell(self, line):
        return "terminal", {"command": line}

    def approve_hooks(self):
        self.run(["hermes", "plugins", "enable", "flaremo"])

    def write(self, path, text):
        return "write_file", {"path": str(path), "content": text}

    def read(self, path):
        return "read_file", {"path": str(path)}

    def delegate(self, task):
        return [("delegate_task", {"goal": task})]


class Gemini(Agent):
    name = "gemini"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self.machine.write(".gemini/settings.json", json.dumps(settings))
        self.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": "unused",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def command(self, prompt):
        permissions = ["--yolo"] * self.permissive
        return ["gemini", "-m", "gemini-2.5-pro", *permissions, *["--resume", "latest"] * self.begun, "-p", prompt]

    def shell(self, line):
        return "run_shell_command", {"command": line}

    def write(self, path, text):
        return "write_file", {"file_path": str(path), "content": text}

    def read(self, path):
        return "read_file", {"file_path": str(path)}

    def delegate(self, task):
        return [("invoke_agent", {"agent_name": "generalist", "prompt": task})]


class Copilot(Agent):
    name = "copilot"

    def configure(self):
        self.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1",
            "COPILOT_MODEL": "m",
            "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",  # Stands in for trusting the folder.
        }

    def command(self, prompt):
        return ["copilot", *["--allow-all"] * self.permissive, *["--continue"] * self.begun, "-p", prompt]

    def shell(self, line):
        return "bash", {"command": line, "description": "Run it"}

    def write(self, path, text):
        return "create", {"path": str(path), "file_text": text}

    def read(self, path):
        return "view", {"path": str(path)}

    def delegate(self, task):
        return [("task", {"name": "helper", "description": "A task", "prompt": task, "agent_type": "task"})]


class OpenCode(Agent):
    name = "opencode"

    def configure(self):
        options = {"baseURL": f"{self.url}/v1", "apiKey": "unused"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        settings = {"provider": {"mock": provider}, "model": "mock/m", "autoupdate": False, "share": "disabled"}
        settings["permission"] = {"bash": "allow" if self.permissive else "ask"}
        self.machine.write(".config/opencode/opencode.json", json.dumps(settings))
        self.environment |= {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",  # With a plugin present, it tries to install the plugin types.
            "PWD": str(self.machine.repository),
        }

    def command(self, prompt):
        return ["opencode", "run", *["--continue"] * self.begun, *prompt.split(" ")]

    def shell(self, line):
        return "bash", {"command": line, "description": "Run it"}

    def write(self, path, text):
        return "write", {"filePath": str(path), "content": text}

    def read(self, path):
        return "read", {"filePath": str(path)}

    def delegate(self, task):
        return [("task", {"description": "A task", "prompt": task, "subagent_type": "general"})]


class OpenCode2(OpenCode):
    def command(self, prompt):
        program = f"{os.environ['AGENTS_DIR']}/opencode-2/node_modules/.bin/opencode"
        # Otherwise it would leave a service running.
        return [program, "run", "--standalone", *["--continue"] * self.begun, *prompt.split(" ")]

    def shell(self, line):
        return "shell", {"command": line}

    def write(self, path, text):
        return "write", {"path": str(path), "content": text}

    def read(self, path):
        return "read", {"path": str(path)}

    def delegate(self, task):
        return [("subagent", {"description": "A task", "prompt": task, "agent": "general"})]


AGENTS = [ClaudeCode, Codex, Pi, Hermes, Gemini, Copilot, OpenCode, OpenCode2]
