"""A package index on loopback."""

import base64
import hashlib
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Index(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {}
        self.listed_hashes = {}
        self.yanked = set()
        self.cut_short = False
        self.credentials = ""
        self.requests = []

    def add(self, path):
        self.files[path.name] = path.read_bytes()
        self.listed_hashes[path.name] = hashlib.sha256(self.files[path.name]).hexdigest()

    @property
    def url(self):
        return f"http://{self.credentials}{'@' * bool(self.credentials)}127.0.0.1:{self.server_port}"

    @property
    def environment(self):
        return {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{self.url}/simple",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_FIND_LINKS": "",
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        expected = "Basic " + base64.b64encode(index.credentials.encode()).decode()
        if index.credentials and self.headers["Authorization"] != expected:
            self.send_error(401)
            return
        section, name = self.path.strip("/").split("/")
        links = [
            f'<a href="/files/{file}#sha256={digest}" {"data-yanked=bad" * (file in index.yanked)}>{file}</a>'
            for file, digest in index.listed_hashes.items()
            if file.startswith(name.replace("-", "_") + "-")
        ]
        body = index.files.get(name) if section == "files" else "".join(links).encode()
        if not body:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if index.cut_short and section == "files" else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Index() as index:
        threading.Thread(target=index.serve_forever, args=[0.01], daemon=True).start()
        yield index
        index.shutdown()
