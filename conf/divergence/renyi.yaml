name: renyi
q: ${q}
c: ${c}
warmup: ${warmup}
