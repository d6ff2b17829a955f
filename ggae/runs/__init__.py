"""One job: build it from its config, fit it, and write and read its folder."""
