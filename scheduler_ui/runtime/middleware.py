"""What every request meets before its view."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
PROBES = ("/healthz", "/readyz")

Handler = Callable[[HttpRequest], HttpResponse]


def plain(text: str, status: int = 200, retry_seconds: int = 0) -> HttpResponse:
    headers = {"Retry-After": str(retry_seconds)} if retry_seconds else {}
    return HttpResponse(f"{text}\n", "text/plain; charset=utf-8", status, headers=headers)


def public_address(get_response: Handler) -> Handler:
    """Restores what a proxy may have dropped of SCHEDULER_UI_URL, so that links and origins are right."""
    public = settings.PUBLIC_URL

    def middleware(request: HttpRequest) -> HttpResponse:
        if f"{request.path_info}/".startswith(f"{public.path}/"):
            request.path_info = request.path_info.removeprefix(public.path) or "/"
            request.path = public.path + request.path_info
        host, _ = split_domain_port(given := request.META.get("HTTP_HOST", ""))
        if request.path_info in PROBES:  # They come to whatever address a container has.
            request.META["HTTP_HOST"] = "localhost"
        elif public.netloc and host in settings.ALLOWED_HOSTS:
            if host in settings.LOOPBACK_HOSTS and request.META.get("HTTP_ORIGIN") == f"http://{given}":
                request.META["HTTP_ORIGIN"] = f"{public.scheme}://{public.netloc}"  # A browser on a tunnel.
            request.META["HTTP_HOST"] = public.netloc
        if public.scheme == "https" and request.META.get("HTTP_X_FORWARDED_PROTO") != "http":
            request.META["wsgi.url_scheme"] = "https"
        return get_response(request)

    return middleware


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def body_limit(get_response: Handler) -> Handler:
    """Refuses before reading. Django's own limit leaves out uploads, and takes a chunked body for an empty one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if "HTTP_TRANSFER_ENCODING" in request.META:
            return plain("Send the body with a Content-Length header.", 411)
        if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
            return plain(f"A request body or an upload can be {limit >> 20} MiB at most.", 413)
        return get_response(request)

    return middleware


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return plain("This site does not answer to that host name. Set SCHEDULER_UI_URL to the address you used.", 400)
    if isinstance(exception, TooManyFieldsSent):
        return plain(f"A request can have {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields at most.", 400)
    return plain("The request is malformed.", 400)
