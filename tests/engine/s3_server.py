"""As much of S3 as reading takes, on loopback: objects by range, and listings."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

BUCKET = "bucket"


class S3Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.forbidden, self.longest_read = {}, False, 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        bucket, _, key = unquote(url.path)[1:].partition("/")
        if self.server.forbidden or bucket != BUCKET:
            return self._send(403 if self.server.forbidden else 404, b"")
        if not key:
            return self._send(200, self._listing(parse_qs(url.query).get("prefix", [""])[0]))
        if (body := self.server.objects.get(key)) is None:
            return self._send(404, b"")
        if not (wanted := self.headers["Range"]):
            return self._send(200, body)
        first, last = map(int, wanted.removeprefix("bytes=").split("-"))
        self.server.longest_read = max(self.server.longest_read, last + 1 - first)
        return self._send(206, body[first : last + 1])

    do_HEAD = do_GET

    def _listing(self, prefix):
        entries = [
            f"<Contents><Key>{escape(key)}</Key><Size>{len(body)}</Size>"
            "<LastModified>2020-01-01T00:00:00.000Z</LastModified></Contents>"
            for key, body in sorted(self.server.objects.items())
            if key.startswith(prefix)
        ]
        head = f"<IsTruncated>false</IsTruncated><KeyCount>{len(entries)}</KeyCount>"
        return f"<ListBucketResult>{head}{''.join(entries)}</ListBucketResult>".encode()

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Wed, 01 Jan 2020 00:00:00 GMT")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
