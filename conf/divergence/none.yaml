# A deterministic autoencoder.
name: none
