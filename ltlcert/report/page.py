"""Put the page together. The templates escape every value, and a content security policy forbids all else."""

import base64
import functools
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2

from ltlcert.base import progress
from ltlcert.base.version import VERSION
from ltlcert.display.canvas import house_style
from ltlcert.report.maps.routes import planned_routes, routes_in
from ltlcert.report.reading.audits import StoredAudit
from ltlcert.report.reading.results import StoredResults
from ltlcert.report.views.audit_view import audit_view
from ltlcert.report.views.check_view import checks_view
from ltlcert.report.views.comparison_view import comparison_view
from ltlcert.report.views.entry_data import EntryData
from ltlcert.report.views.recovery_view import recovery_view

_SCRIPTS = ("data", "entry", "drawing", "table", "map", "rates", "start")


def render(stored: StoredResults, rivals: Sequence[StoredAudit], projection: Sequence[str] | None) -> str:
    """The page's HTML. `rivals` are the audits to compare, of which the first is the one in the folder."""
    data, listed = EntryData(), stored.checks or ()
    routes = [planned_routes(check) for check in listed]
    audited = stored.audit.model if stored.audit else None
    with house_style():
        progress.report("drawing the audit")
        comparison = comparison_view(rivals, audited, projection) if rivals else None
        audit = stored.audit and audit_view(stored.audit, routes_in(audited, listed, routes), projection, data)
        recovery = stored.recovery and recovery_view(stored.recovery, audited, projection)
        checks = None if stored.checks is None else checks_view(listed, stored.cut_short, routes, projection, data)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["commas"] = "{:,}".format
    style, script = _asset("page.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    views = {"comparison": comparison, "audit": audit, "recovery": recovery, "checks": checks}
    names: dict[str, str] = next((view["names"] for view in views.values() if view), {})
    parts = {"audit": stored.audit, "recovery": stored.recovery}
    for_script = {
        "audited": sum(audit["counts"].values()) if audit else 0,
        "map": audit and audit["hit_map"],
        "rates": {name: view["rates"].curves for name, view in views.items() if view and view.get("rates")},
    }
    return environment.get_template("page.html").render(
        views,
        version=VERSION,
        subject=" in ".join(names[role] for role in ("agent", "model") if role in names),
        outdated=[name for name, part in parts.items() if part and part.is_outdated],
        data=data.to_json() | for_script,
        style=style,
        script=script,
        style_hash=_digest(style),
        script_hash=_digest(script),
    )


@functools.cache
def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
