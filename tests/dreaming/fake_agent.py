"""Stands in for `claude` and `codex`. It notes each call in ~/calls, and behaves as ~/mood and ~/reply say."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

home, is_codex = Path.home(), sys.argv[0].endswith("codex")
if "debug" in sys.argv:
    print(json.dumps({"models": [{"slug": "m"}]}))
    sys.exit()

prompt, mood = sys.stdin.read(), (home / "mood").read_text()
with open(home / "calls", "a") as calls:
    print(json.dumps({"argv": sys.argv, "prompt": prompt, "env": dict(os.environ), "files": os.listdir()}), file=calls)

if mood == "hang":
    (home / "child").write_text(str(subprocess.Popen(["/bin/sleep", "600"]).pid))
    time.sleep(600)
elif mood == "kill":
    os.kill(os.getppid(), 9)
    sys.exit()
elif mood:
    failed = {"type": "turn.failed", "error": {"message": mood}}
    print(json.dumps(failed if is_codex else {"type": "result", "is_error": True, "result": mood}))
    sys.exit(1)

asked = json.loads(prompt)
facts = [{"content": turn["text"], "quote": turn["text"]} for turn in asked.get("conversation", ())]
reply = json.dumps({"facts": [*facts, {"content": "The moon is made of cheese.", "quote": "made of cheese"}]})
if "items" in asked:
    answers = [{"number": item["number"], "kind": "fact", "guards": []} for item in asked["items"]]
    reply = json.dumps({"answers": answers})
if (home / "reply").exists():
    reply = (home / "reply").read_text()
usage = {"input_tokens": 70, "output_tokens": 7}
if is_codex:
    print(json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": reply}}))
    print(json.dumps({"type": "turn.completed", "usage": usage}))
else:
    print(json.dumps({"type": "result", "is_error": False, "result": reply, "usage": usage}))
