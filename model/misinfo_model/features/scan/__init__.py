"""The compiled pass. For each text, `batch` runs `marks`, `tokens`, `cues` and `style`."""
