"""What the two commands do, from a composed config to the last line on the terminal."""
