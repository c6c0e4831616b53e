"""The HTML pages that `--report FILE.html` writes. Each is one file, which loads nothing."""
