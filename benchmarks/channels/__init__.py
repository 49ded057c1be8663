"""Each vector channel of the index at 100,000 and at 1,000,000 photos. `growth` is the one to run."""
