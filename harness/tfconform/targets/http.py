"""An HTTP client with pip's certificates, proxy and credentials."""

import functools
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import PyPIClient

from tfconform.errors import UserError
from tfconform.targets.pip_settings import pip_settings


@functools.cache
def client() -> PyPIClient:
    settings = pip_settings()
    authority, certificate = settings.values.get("cert"), settings.values.get("client-cert")
    try:
        if authority and Path(authority).is_dir():
            context = ssl.create_default_context(capath=authority)
        else:
            context = ssl.create_default_context(cafile=authority or None)
        if certificate:
            context.load_cert_chain(certificate)
    except OSError as error:
        raise UserError(
            f"Cannot use the certificates that pip is set to use: {error}.", "Check `pip config list`."
        ) from None
    return PyPIClient(
        trusted_hosts=settings.words("trusted-host"),
        verify=context,
        proxy=settings.values.get("proxy") or None,
        timeout=settings.timeout,
        follow_redirects=True,
        auth=MultiDomainBasicAuth(prompting=False, index_urls=settings.indexes),
    )


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Turn a network fault into a message."""
    try:
        yield
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        reason = str(error) or type(error).__name__
        if isinstance(error, httpx2.HTTPStatusError):
            reason = f"the server answered {error.response.status_code} {error.response.reason_phrase}"
        raise UserError(
            f"Cannot fetch {url} ({reason}).",
            "Check the address, your network and `pip config list`, or give a local file.",
        ) from None
