"""Write the tables of the earlier build's architectures, of those added since, and of those that refuse `-sm tensor`.

architectures.py BUILD EARLIER_BUILD
"""

import subprocess
import sys

from engines import project


def takes_tensor_split(program: str) -> dict[str, bool]:
    rows = map(str.split, subprocess.check_output([program], text=True).splitlines())
    # Both stand in the list, but neither is a language model's.
    return {name: answer == "1" for name, answer in sorted(rows) if name not in ("clip", "(unknown)")}


build, earlier_build = sys.argv[1:]
known, earlier = takes_tensor_split("./llama-architectures"), takes_tensor_split("./llama-earlier-architectures")
project.write_lines(f"src/model/gguf/architectures_{earlier_build}.txt", earlier)
project.write_lines(f"src/model/gguf/architectures_{build}.txt", (name for name in known if name not in earlier))
project.write_lines("src/model/gguf/no_tensor_split.txt", (name for name, takes in known.items() if not takes))
