"""Turns a target into an address, a TLS context and headers. The official client does every kind of login."""

import hashlib
import logging
import ssl
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.config import load_incluster_config
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader

from lifecycle.domain import text
from lifecycle.domain.addresses import is_loopback
from lifecycle.domain.errors import LimboError
from lifecycle.domain.targets import Target
from lifecycle.sources.errors import UnreachableError
from lifecycle.sources.kubeconfig import Kubeconfig

# The official client shares the files that it writes inline keys to between all of its loaders.
_KEY_FILES = threading.Lock()


class Credentials:
    """Making one, and `headers`, can run a login plugin and so can block."""

    def __init__(self, target: Target) -> None:
        self._configuration = configuration = Configuration()
        self._impersonation: list[tuple[str, str]] = []
        # Inline keys have to pass through files, which are removed as soon as TLS has read them.
        with tempfile.TemporaryDirectory(prefix="limbo-keys-") as folder, _explained():
            if target.kubeconfig:
                self._load(target, folder)
            else:
                load_incluster_config(configuration)
                self._read_tls_files()
        self.server: str = configuration.host
        self.server_name: str | None = configuration.tls_server_name
        self.proxy = _proxy(configuration)

    def headers(self) -> list[tuple[str, str]]:
        with _explained():
            token = self._configuration.get_api_key_with_prefix("BearerToken")  # renews one that is about to expire
        return [("Authorization", token.strip()), *self._impersonation] if token else self._impersonation

    def _load(self, target: Target, folder: str) -> None:
        config = Kubeconfig(target.kubeconfig)
        context, _ = config.find("contexts", target.context)
        cluster, cluster_path = config.find("clusters", context.get("cluster"))
        user, user_path = config.find("users", context["user"]) if context.get("user") else ({}, cluster_path)
        chosen = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [ConfigNode("cluster", {"name": "it", "cluster": cluster}, cluster_path)],
            "users": [ConfigNode("user", {"name": "it", "user": user}, user_path)],
        }
        save = partial(config.save_tokens, context.get("user"))
        loader = KubeConfigLoader(chosen, config_base_path=None, config_persister=save, temp_file_path=folder)
        loader._load_authentication()  # outside the lock: one cluster's slow plugin must not hold up another
        with _KEY_FILES:
            loader._load_cluster_info()
            loader._set_config(self._configuration)
            self._read_tls_files()
            for file in Path(folder).iterdir():
                file.unlink()
        if user.get("as"):  # the official client ignores this, and would act with the stronger identity
            groups = [("Impersonate-Group", str(group)) for group in user.get("as-groups") or ()]
            self._impersonation = [("Impersonate-User", str(user["as"])), *groups]

    def _read_tls_files(self) -> None:
        configuration = self._configuration
        authority = configuration.ssl_ca_cert
        self.authority = hashlib.sha256(b"".join(Path(authority).read_bytes().split())).hexdigest() if authority else ""
        self.tls = ssl.create_default_context(cafile=authority)
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse the CAs of older EKS and GKE
        if not configuration.verify_ssl:
            self.tls.check_hostname = False
            self.tls.verify_mode = ssl.CERT_NONE
        if configuration.cert_file:
            self.tls.load_cert_chain(configuration.cert_file, configuration.key_file, password="")


class _Complaints(logging.Filter):
    """The official client only logs a plugin's failure, and goes on without a token."""

    def __init__(self) -> None:
        super().__init__()
        self.thread = threading.get_ident()
        self.heard: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        if record.thread != self.thread:
            return True
        self.heard.append(record.getMessage())
        return False


@contextmanager
def _explained() -> Iterator[None]:
    complaints = _Complaints()
    logging.root.addFilter(complaints)
    try:
        yield
    except LimboError as error:
        raise UnreachableError(str(error)) from error
    except Exception as error:  # it raises whatever a malformed file happens to cause
        raise UnreachableError(f"cannot load the credentials: {text.message(str(error))}") from error
    finally:
        logging.root.removeFilter(complaints)
    if complaints.heard:
        raise UnreachableError(f"the login plugin failed: {text.message(complaints.heard[-1])}")


def _proxy(configuration: Any) -> str | None:
    proxy: str | None = configuration.proxy
    if not proxy:
        return None
    if configuration._proxy_from_env and (
        is_loopback(urlsplit(configuration.host).hostname or "")
        or should_bypass_proxies(configuration.host, configuration.no_proxy or "")
    ):
        return None
    if not proxy.startswith(("http://", "https://")):
        raise UnreachableError("only http:// and https:// proxies are supported")
    return proxy
