"""Rewrite the tags and sizes in library.txt. Which Hub model a tag is, in the first two words, is our judgement.

library.py LISTING.json, where the listing is that of ollama.com/library which OllamaScraper publishes.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from engines import project

PATH = "src/engine/ollama/library.txt"
ENDINGS = ("q8_0", "q4_K_M", "mtp-q8_0", "mtp-q4_K_M")
UNITS = {"MB": 0.001, "GB": 1, "TB": 1000}

listing = json.loads(Path(sys.argv[1]).read_text())
sizes = {it["tag"]: it.get("size_text") for model in listing["models"] for it in model.get("variants", [])}


def tags(start: str) -> Iterator[str]:
    for ending in ENDINGS if start.endswith(("-", ":")) else [""]:
        if size := sizes.get(start + ending):
            yield f"{ending}={float(size[:-2]) * UNITS[size[-2:]]:g}"


date = listing["scraped_at"][:10]
head = f"""\
# Models in Ollama's library: the Hub id, the start of its tags, and the endings that exist, each
# with its download size in GB. An empty ending is the publisher's own weights. Tags and sizes are
# from the listing of ollama.com/library that github.com/chrizzo84/OllamaScraper made on {date}."""
known = [line.split()[:2] for line in (project.ROOT / PATH).read_text().splitlines() if not line.startswith("#")]
project.write_lines(PATH, [head, *(" ".join([model, start, *tags(start)]) for model, start in known)])
