"""Calls of the HTTP API, framed here so that the tests share no code with it."""

import json
import struct
from http.client import HTTPConnection


def path_of(method):
    return f"/{method.containing_service.full_name}/{method.name}"


def envelope(data, flags=0):
    return struct.pack(">BI", flags, len(data)) + data


def opened(body):
    """The flags and the message of each envelope."""
    while body:
        flags, size = struct.unpack_from(">BI", body)
        yield flags, body[5 : 5 + size]
        body = body[5 + size :]


class HttpCaller:
    def __init__(self, data, key):
        self.address, self.key = (data / "http-address").read_text().strip(), key

    def begin(self, method, body=b"", media_type="application/json", *, query="", verb="POST", **headers):
        """Sends the request, and returns the connection."""
        sent = {"content-type": media_type} | ({} if self.key is None else {"authorization": f"Bearer {self.key}"})
        sent |= {name.replace("_", "-"): value for name, value in headers.items()}
        connection = HTTPConnection(self.address, timeout=120)
        target = path_of(method) + (query and f"?{query}")
        connection.request(verb, target, json.dumps(body) if isinstance(body, dict) else body, sent)
        return connection

    def send(self, *request, **options):
        connection = self.begin(*request, **options)
        try:
            response = connection.getresponse()
            response.body = response.read()
        finally:
            connection.close()
        return response
