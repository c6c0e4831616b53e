from pathlib import Path


def write_manifest(*rows):
    lines = ["owner_sub,logical_scope,personal,application", *rows]
    Path("manifest.csv").write_text("\n".join(lines), encoding="utf-8")
