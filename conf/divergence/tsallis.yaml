name: tsallis
q: ${q}
c: ${c}
warmup: ${warmup}
cap_sigma: false  # true, for q > 1: keep σ where the divergence is finite
