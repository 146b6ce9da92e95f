# shellcheck shell=bash
install mlx-lm "$(release mlx-lm 0.32.2)" 'mlx' 'mlx[cpu]'
"$python" -m engines.mlx.flags
python3 -m engines.flag_tables mlx
