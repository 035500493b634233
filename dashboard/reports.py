"""One deletion as a file to hand on. Neither form refers to anything outside itself."""

import re
import time
from pathlib import Path

from django.template.loader import render_to_string

from dashboard.chart.drawing import signed
from dashboard.chart.waterfall import draw
from lifecycle.analysis.deletions import Waterfall
from lifecycle.domain import text
from lifecycle.domain.times import format_second, format_time
from lifecycle.shapes import verdicts

_STYLES = Path(__file__).with_name("static") / "dashboard"
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.")


def as_html(waterfall: Waterfall) -> str:
    style = "".join((_STYLES / name).read_text(encoding="utf-8") for name in ("limbo.css", "deletions.css"))
    context = {"waterfall": waterfall, "picture": draw(waterfall), "style": style, "now": time.time()}
    return render_to_string("dashboard/report.html", context)


def as_markdown(waterfall: Waterfall) -> str:
    top = waterfall.top
    lines = [f"# Deletion of {_plain(top.title)}", ""]
    facts = {"Cluster": top.resource.kind.cluster.name, "Requested": format_time(waterfall.start)}
    lines += [f"- **{name}:** {_plain(said)}" for name, said in (facts | verdicts.facts(waterfall)).items()]
    lines += ["", "## Did anything leak?", ""]
    lines += [f"- {_plain(leak.text)}" for leak in waterfall.leaks] or [verdicts.NO_LEAK]
    if waterfall.caveats:
        lines += ["", "## What the record cannot show", "", *(f"- {_plain(said)}" for said in waterfall.caveats)]
    lines += ["", "## All that went", "", "| Object | Requested | Took | By | Finalizers |", "|---|--:|--:|---|---|"]
    for step in waterfall.steps:
        item = step.deletion
        name = f"**{_plain(item.title)}**" if step.is_critical else _plain(item.title)
        holds = "; ".join(f"{held.finalizer}: {verdicts.hold(held, item)}" for held in item.course.holds)
        cells = signed(item.course.request.at - waterfall.start), verdicts.length(item), verdicts.who(item), holds
        lines.append(f"| {'↳ ' * min(step.depth, 6)}{name} | {' | '.join(map(_plain, cells))} |")
    bold = "The critical path is in bold. " if waterfall.critical_path else ""
    hidden = f"{text.counted(waterfall.hidden, 'quicker one')} are not listed. " if waterfall.hidden else ""
    lines += ["", f"{bold}{hidden}Written by Limbo at {format_second(time.time())}."]
    return "\n".join(lines) + "\n"


def _plain(said: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.one_line(said))
