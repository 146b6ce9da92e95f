"""Dump the flags of `ollama run` and the server's variables, from their declarations in Ollama's source.

flags.py RELEASE CHECKOUT
"""

import re
import sys
from pathlib import Path

from engines import dump

release, checkout = sys.argv[1], Path(sys.argv[2])
commands = (checkout / "cmd/cmd.go").read_text()
flags = [dump.Flag(["--help", "-h"])]
for kind, name in re.findall(r'runCmd\.Flags\(\)\.(String|Bool|Int)\("([\w-]+)"', commands):
    is_bare = kind == "Bool" or f'runCmd.Flags().Lookup("{name}").NoOptDefVal' in commands
    accepts = ["2", "64", "-1"] if kind == "Int" else [] if kind == "Bool" else dump.PROBES
    flags.append(dump.Flag([f"--{name}"], count="=" if is_bare else "1", accepts=accepts))

# The server starts whatever these hold, and falls back on its defaults.
names = re.findall(r'"((?:OLLAMA|LLAMA_ARG)_\w+)"', (checkout / "envconfig/config.go").read_text())
flags += [dump.Flag([], variables=[name], count="1", accepts=dump.PROBES) for name in sorted(set(names))]
dump.write("ollama", [release], flags)
