"""One spelling for a project, however its remote was cloned."""

import re
import unicodedata

_URL = r"(?ai)([a-z][a-z0-9+.-]*)://(?:[^/]*@)?(\[[^\]/]*\]|[^/:]*)(?::\d*)?(/[^?#]*)?(?:[?#].*)?"
_SCP = r"(?:[^/@]+@([^/:]+)|([^/:@\\]+\.[^/:@\\]+)):(?!\\)(.+)"
_HOSTED = r"(?i)((?:[a-z0-9-]+\.)+[a-z]{2,})(/.+)"
# Hosts that serve SSH under a second name.
_HOST_ALIASES = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "ssh.dev.azure.com": "dev.azure.com",
}


def normalise_project_key(value: str) -> str:
    """`host/owner/repo` for a git remote, without credentials or port. A path or a plain name stays as it is."""
    value = unicodedata.normalize("NFC", value.strip())
    if usual := _usual_key(value):
        return usual
    if match := re.fullmatch(_URL, value):
        scheme, host, path = match.groups("")
        return _path(path.removesuffix("/").removesuffix(".git")) if scheme.lower() == "file" else _remote(host, path)
    if is_path(value):
        return _path(value)
    if match := re.fullmatch(_SCP, value):
        return _remote(match[1] or match[2], match[3])
    if match := re.fullmatch(_HOSTED, value):
        return _remote(match[1], match[2])
    return value


def is_path(key: str) -> bool:
    return key.startswith(("/", "\\\\")) or (key[1:3] in (":/", ":\\") and key[0].isascii() and key[0].isalpha())


def project_name(key: str) -> str:
    """The key's last part."""
    return key.rstrip("/").rpartition("/")[2] or key


def is_organisation_key(key: str) -> bool:
    """Whether it is a prefix such as `github.com/acme/*`."""
    return key.endswith("/*") and not is_path(key)


def covers(organisation_key: str, key: str) -> bool:
    return key.lower().startswith(organisation_key.removesuffix("*").lower())


def organisation_name(key: str) -> str:
    return project_name(key.removesuffix("*"))


def organisation_key_for(key: str) -> str:
    """The narrowest prefix that covers a repository's key, or "" for a folder or a bare name."""
    above = key.rpartition("/")[0]
    return f"{above}/*" if above and not is_path(key) else ""


def _usual_key(value: str) -> str:
    """For a folder, and the two forms that code hosts give. It spares each hook compiling the patterns."""
    if value.startswith("/"):
        return _path(value)
    for start, divider in (("https://", "/"), ("git@", ":")):
        host, _, path = value.removeprefix(start).partition(divider)
        if value.startswith(start) and host.replace(".", "").isalnum() and path and {*"?#\\\n"}.isdisjoint(path):
            return _remote(host, path)
    return ""


def _remote(host: str, path: str) -> str:
    host = _HOST_ALIASES.get(host.lower(), host.lower())
    parts = [part for part in path.split("/") if part]
    if host == "dev.azure.com":
        parts = [part for part in parts if part not in ("v3", "_git")]
    return "/".join([host, *parts]).removesuffix(".git")


def _path(path: str) -> str:
    if not path.startswith("/"):
        path = path[:1].upper() + path[1:].replace("\\", "/")
    return path.rstrip("/") or "/"
