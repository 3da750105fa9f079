"""Default parts are fixed, and a download that can't succeed ends at once, in one sentence."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from syncap.metrics.settings import MetricSettings
from syncap.streams.registry import EXTRACTORS
from syncap.syntax.settings import SyntaxSettings
from syncap.vlm.card import SHIPPED, Card
from syncap.words.settings import WordSettings


class HugeFiles(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(10**18))
        self.end_headers()

    def log_message(self, *_):
        pass


def caption_with_a_hub_at(port, home):
    environment = os.environ | {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{port}"}
    command = [Path(sys.executable).with_name("syncap"), "caption", __file__]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


def test_no_network(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        line = caption_with_a_hub_at(deaf.getsockname()[1], tmp_path)
    assert "Can't download 'HuggingFaceTB/SmolVLM2" in line
    assert "--base-model" in line


def test_no_room(tmp_path):
    with HTTPServer(("127.0.0.1", 0), HugeFiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        line = caption_with_a_hub_at(server.server_port, tmp_path)
        server.shutdown()
    assert f"no room in {tmp_path}" in line
    assert "HF_HOME" in line


def test_each_default_part_is_pinned_or_checked_by_its_digest():
    sections = [extractor.settings() for extractor in EXTRACTORS.values()]
    sections += [SyntaxSettings(), WordSettings(), MetricSettings().match_judge()]
    parts = [part for section in sections for part in getattr(section, "parts", tuple)()]
    parts.append(MetricSettings().fluency_part())
    card = Card.read(SHIPPED)
    assert card.base_digest
    assert {part.name for part in parts if not part.revision} == {card.base}
