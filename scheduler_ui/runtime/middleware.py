"""Middleware for every request: the site's public address, security headers and size limits."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
MONITORING_PATHS = ("/healthz", "/readyz", "/metrics")
MAX_ADDRESS_BYTES = 8190
MAX_HEADERS = 100
MAX_HEADER_BYTES = 64 << 10  # Kerberos tickets and single sign-on cookies are long.

Handler = Callable[[HttpRequest], HttpResponse]


def text_response(text: str, status: int = 200, retry_seconds: int = 0) -> HttpResponse:
    headers = {"Retry-After": str(retry_seconds)} if retry_seconds else {}
    return HttpResponse(f"{text}\n", "text/plain; charset=utf-8", status, headers=headers)


def restore_public_address(get_response: Handler) -> Handler:
    """Gives a request the scheme, host and path prefix of SCHEDULER_UI_URL, which a proxy may have dropped."""
    public = settings.PUBLIC_URL

    def middleware(request: HttpRequest) -> HttpResponse:
        if f"{request.path_info}/".startswith(f"{public.path}/"):
            request.path_info = request.path_info.removeprefix(public.path) or "/"
            request.path = public.path + request.path_info
        if request.path_info in MONITORING_PATHS:  # Probes and scrapes come to a container's own address.
            request.META["HTTP_HOST"] = "localhost"
        elif public.netloc:
            _restore_host(request)
        if public.scheme == "https" and request.META.get("HTTP_X_FORWARDED_PROTO") != "http":
            request.META["wsgi.url_scheme"] = "https"
        return get_response(request)

    return middleware


def _restore_host(request: HttpRequest) -> None:
    public = settings.PUBLIC_URL
    host_header = request.META.get("HTTP_HOST", "")
    host, _ = split_domain_port(host_header)
    if host not in settings.ALLOWED_HOSTS:
        return
    request.META["HTTP_HOST"] = public.netloc
    is_tunnel = host in settings.LOOPBACK_HOSTS and request.META.get("HTTP_ORIGIN") == f"http://{host_header}"
    if is_tunnel:  # Such as `ssh -L`. Without this, its forms would fail the CSRF check.
        request.META["HTTP_ORIGIN"] = f"{public.scheme}://{public.netloc}"


def add_content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response

    return middleware


def refuse_large_requests(get_response: Handler) -> Handler:
    """Refuses a request whose address, headers or body are above our limits. Django's limit leaves out uploads."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if len(request.path) + len(request.META.get("QUERY_STRING", "")) > MAX_ADDRESS_BYTES:
            return text_response(f"An address can be {MAX_ADDRESS_BYTES:,} bytes at most.", 400)
        header_sizes = [len(value) for name, value in request.META.items() if name.startswith("HTTP_")]
        if len(header_sizes) > MAX_HEADERS or max(header_sizes, default=0) > MAX_HEADER_BYTES:
            message = f"A request can have {MAX_HEADERS} headers, of {MAX_HEADER_BYTES >> 10} KiB each."
            return text_response(message, 431)
        # `serve` joins the chunks before we see them. Under another server, Django would read an empty body.
        if "HTTP_TRANSFER_ENCODING" in request.META:
            return text_response("Send the body with a Content-Length header.", 411)
        max_body_bytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if int(request.META.get("CONTENT_LENGTH") or 0) > max_body_bytes:
            return text_response(f"A request body or an upload can be {max_body_bytes >> 20} MiB at most.", 413)
        return get_response(request)

    return middleware


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Explains a request that Django refused with a 400."""
    if isinstance(exception, DisallowedHost):
        message = "This site does not answer to that host name. Set SCHEDULER_UI_URL to the address you used."
    elif isinstance(exception, TooManyFieldsSent):
        message = f"A request can have {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields at most."
    else:
        message = "The request is malformed."
    return text_response(message, 400)
