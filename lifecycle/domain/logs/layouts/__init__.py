"""The registry of layouts. The first that knows a line reads it, so the vaguest comes last."""

from lifecycle.domain.logs.layouts.dotnet import DotNet
from lifecycle.domain.logs.layouts.json_lines import JsonLines
from lifecycle.domain.logs.layouts.klog import Klog
from lifecycle.domain.logs.layouts.kopf import Kopf
from lifecycle.domain.logs.layouts.logfmt import Logfmt
from lifecycle.domain.logs.layouts.plain import Plain
from lifecycle.domain.logs.layouts.tracing import Tracing
from lifecycle.domain.logs.layouts.zap_console import ZapConsole
from lifecycle.domain.logs.records import Layout

LAYOUTS: list[Layout] = [JsonLines(), Klog(), Logfmt(), DotNet(), Kopf(), Tracing(), ZapConsole(), Plain()]
