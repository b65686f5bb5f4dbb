"""The copy of plotly's script that the pages of all reports share."""

import importlib.util
from pathlib import Path

from bokgi.lib.store.files import replacing


def shipped_chart_script() -> Path:
    """Returns the path of plotly's script. It is found without importing plotly, which is slow."""
    spec = importlib.util.find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("plotly")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def chart_script(reports: Path) -> Path:
    """Returns the copy of plotly's script that serves every report in the folder, and makes it if it is missing."""
    shipped = shipped_chart_script()
    copy = reports / "assets" / f"plotly-{shipped.stat().st_size:x}.min.js"
    if not copy.exists():
        with replacing(copy) as file:
            file.write(shipped.read_bytes())
    return copy
