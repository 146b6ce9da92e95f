# shellcheck shell=bash
install mlx-lm "$(release mlx-lm 0.32.2)" 'mlx' "mlx[cpu]==$(release mlx 0.32.5)"
"$python" -m engines.mlx.flags
python3 -m engines.flag_tables mlx
"$python" -m engines.mlx.sizes
"$python" -m engines.mlx.model_types
