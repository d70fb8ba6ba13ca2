"""The shell commands that a task stands for. Nothing is run.

Each module has `started_by(run, path)`, where `path` is the file with the tasks.
"""

# Its name after those of the tasks that need it, its script, and the folder in which that runs.
Task = tuple[list[str], str, str]

ONLY_SHOWING = frozenset(("-n", "--dry", "--dry-run", "--just-print", "-l", "--list", "--show", "--summary"))
