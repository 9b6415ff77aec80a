"""The gateway's REST API, for a caller that outlasts outages."""

import http.client
import json
import time
from typing import Any

from night.cluster import Cluster

PATIENCE = 600


class Refused(Exception):
    pass


class Api:
    def __init__(self, cluster: Cluster) -> None:
        self.port = cluster.ports["http"]
        token = (cluster.admin_home / "keys/local.token").read_text().strip()
        self.headers = {"Authorization": f"Bearer {token}"}

    def call(self, path: str, body: object = None) -> Any:
        """Tries again wherever the API says to, or does not answer."""
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
            try:
                connection.request(method, path, data, self.headers)
                response = connection.getresponse()
                status, text = response.status, response.read().decode()
            except (OSError, http.client.HTTPException) as error:
                status, text = 503, repr(error)
            finally:
                connection.close()
            if status == 200:
                return json.loads(text)
            if status not in (429, 503):
                break
            time.sleep(0.5)
        raise Refused(f"{method} {path}: {status} {text.strip()}")
