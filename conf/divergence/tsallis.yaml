name: tsallis
q: ${q}
c: ${c}
warmup: ${warmup}
