import os

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

from dashboard.limits import limited

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lifecycle.project.settings")
_http = get_asgi_application()

from dashboard.live import websocket_urlpatterns  # noqa: E402 (needs the apps loaded)
from dashboard.sharing import shared  # noqa: E402

application = ProtocolTypeRouter({"http": shared(limited(_http)), "websocket": URLRouter(websocket_urlpatterns)})
