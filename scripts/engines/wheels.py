"""An engine's published wheels, whose sources are read without installing them."""

import json
import re
import urllib.request
from importlib import metadata

from remotezip import RemoteZip

# The first of vLLM's releases whose default engine is V1, and the series of SGLang that is still in wide use.
OLDEST = {"vllm": (0, 8), "sglang": (0, 5)}


def by_release(package: str) -> dict[str, list[str]]:
    """For each minor release up to the installed one, the address of a wheel of each patch."""
    request = urllib.request.Request(
        f"https://pypi.org/simple/{package}/", headers={"Accept": "application/vnd.pypi.simple.v1+json"}
    )
    found = {}
    for file in json.load(urllib.request.urlopen(request))["files"]:
        if match := re.fullmatch(r"\w+-(\d+)\.(\d+)\.(\d+)-.*(?:any|x86_64)\.whl", file["filename"]):
            found[tuple(map(int, match.groups()))] = file["url"]
    installed = tuple(map(int, metadata.version(package).split(".")[:3]))
    wheels: dict[str, list[str]] = {}
    for version in sorted(it for it in found if OLDEST[package] <= it <= installed):
        wheels.setdefault(f"{version[0]}.{version[1]}", []).append(found[version])
    return wheels


def sources(wheel: str, pattern: str) -> list[str]:
    """The files whose paths below the package match."""
    with RemoteZip(wheel) as archive:
        return [archive.read(path).decode() for path in archive.namelist() if re.fullmatch(rf"\w+/({pattern})", path)]
