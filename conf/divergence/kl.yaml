name: kl
c: ${c}
warmup: ${warmup}
