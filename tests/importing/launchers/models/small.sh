SHAPE=(--num-layers 36 --hidden-size 2560 --swiglu --norm-epsilon 1e-6 --rotary-base "${ROTARY_BASE:-1000000}")
