"""Writing a recording while its session runs. `dishloop.recording` reads it."""
