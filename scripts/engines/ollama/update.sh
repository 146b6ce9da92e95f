# shellcheck shell=bash
OLLAMA=0.32.15
[ -d ollama-source ] || git clone --quiet --depth 1 --branch "v$OLLAMA" https://github.com/ollama/ollama ollama-source
python3 -m engines.ollama.flags $OLLAMA ollama-source
python3 -m engines.flag_tables ollama
