"""The style sheets and scripts. All are served from here, so the pages need no other host."""

import hashlib
import re
from functools import cache
from importlib.resources import files

from litestar import Response, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath

from bokgi.lib.reports.render.chart_script import shipped_chart_script

SHARED = files("bokgi.lib.reports.render")
OWN = files("bokgi.web") / "static"
OWN_FILES = ("desk.css", "desk.js", "search.js", "icon.svg", "icon.png", "desk.webmanifest")
TYPES = {
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "png": "image/png",
    "webmanifest": "application/manifest+json",
}


@cache
def _contents() -> dict[str, bytes]:
    """Returns each asset's bytes by its name."""
    shared = {name: (SHARED / name).read_bytes() for name in ("page.css", "charts.js")}
    own = {name: (OWN / name).read_bytes() for name in OWN_FILES}
    return {**shared, **own, "plotly.js": shipped_chart_script().read_bytes()}


@cache
def asset_addresses() -> dict[str, str]:
    """Returns each asset's address. It changes with the content, so a browser may keep it for good."""
    return {name: f"/assets/{name}?v={hashlib.sha256(body).hexdigest()[:10]}" for name, body in _contents().items()}


@cache
def map_styles_id() -> str:
    """Returns the id that plotly looks for before it adds its map styles.

    Unless an element has this id, plotly adds an inline style sheet for maps, which the page's policy refuses.
    """
    return b"".join(re.findall(rb'getElementById\("([0-9a-f]{64})"\)', _contents()["plotly.js"])[:1]).decode()


@get("/assets/{name:str}", sync_to_thread=True)
def asset(name: FromPath[str]) -> Response[bytes]:
    if name not in _contents():
        raise NotFoundException
    cache_forever = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(_contents()[name], media_type=TYPES[name.rpartition(".")[2]], headers=cache_forever)
