# shellcheck shell=bash
install transformers "$(release transformers 5.27.1)" '$^' pillow \
  "torch==$(release torch 2.16.0)" "peft==$(release peft 0.22.0)"
for module in model_types survey families sizes traces; do
  "$python" -m "engines.transformers.$module"
done
