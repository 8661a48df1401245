"""The compiled pass. For each text, `batch` runs `tokens`, `marks`, `cues` and `style`."""
