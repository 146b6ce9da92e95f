# shellcheck shell=bash
OLLAMA=0.32.15
LISTING=02a112b
if [ -n "$newest" ]; then
  OLLAMA=$(git ls-remote --tags --refs --sort=v:refname https://github.com/ollama/ollama | grep -o 'v[0-9.]*$' | tail -1 | cut -c2-)
  LISTING=HEAD
fi
[ -d "ollama-$OLLAMA" ] || git clone --quiet --depth 1 --branch "v$OLLAMA" https://github.com/ollama/ollama "ollama-$OLLAMA"
[ -f "ollama-library-$LISTING.json" ] ||
  curl -fsSL -o "ollama-library-$LISTING.json" "https://raw.githubusercontent.com/chrizzo84/OllamaScraper/$LISTING/out/ollama_models.json"
python3 -m engines.ollama.flags "$OLLAMA" "ollama-$OLLAMA"
python3 -m engines.flag_tables ollama
python3 -m engines.ollama.library "ollama-library-$LISTING.json"
