"""Receivers of notices on loopback: a webhook and a mail server."""

import email.policy
import json
import threading
from contextlib import contextmanager
from socketserver import StreamRequestHandler, ThreadingTCPServer

from tests.support.resource_manager import stand_in


@contextmanager
def webhook(tls=None):
    """Runs a webhook, which answers with its `status`, and keeps in `notices` the JSON that it has taken."""

    def answer(request):
        if server.status == 200:
            server.notices.append(json.loads(request.body))
        return server.status, b"ok"

    with stand_in(answer, tls) as server:
        server.RequestHandlerClass.do_POST = server.RequestHandlerClass.respond
        server.status = 200
        server.notices = []
        yield server


def titles(server):
    return [notice["title"] for notice in server.notices]


class MailHandler(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(text, policy=email.policy.default))
            is_refused = b"nobody@" in line
            self.wfile.write(b"550 no such user\r\n" if is_refused else b"250 ok\r\n")


@contextmanager
def mail_server():
    """Runs an SMTP server that keeps its `mails`, and refuses any for `nobody`."""
    with ThreadingTCPServer(("127.0.0.1", 0), MailHandler) as server:
        server.mails = []
        server.address = f"mailto://127.0.0.1:{server.server_address[1]}?from=ui@example.com"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
