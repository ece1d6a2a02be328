"""The pages of the manual."""
import os
from pathlib import Path

SOURCE = Path(os.environ["SOURCE_DIR"])
PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "examples/*/README.md") for path in SOURCE.glob(pattern))
