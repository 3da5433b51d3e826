"""Run the commands that serve, and talk to them over HTTP."""

import http.client
import json
import signal
import subprocess
from contextlib import closing, contextmanager
from functools import partial
from types import SimpleNamespace

from projects import environment


@contextmanager
def running(*arguments, port=0, cwd=None, **variables):
    command = ["whywrong", *map(str, arguments), "--port", str(port)]
    options = {"env": environment(**variables), "stdout": subprocess.PIPE, "text": True}
    # Tests that run in the background would otherwise pass on their deafness to Ctrl-C.
    options["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=cwd, **options) as process:
        try:
            url = process.stdout.readline().split()[-1]
            yield SimpleNamespace(url=url, port=int(url.rpartition(":")[2]), process=process)
        finally:
            process.kill()


def request(server, path, body=None, **headers):
    """The status, and the reply as JSON if it is that. Bytes and iterators are sent as they are."""
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    content = json.dumps(body) if isinstance(body, dict | list) else body
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, content, headers)
        reply = connection.getresponse()
        is_json = "json" in reply.getheader("Content-Type", "")
        return reply.status, json.load(reply) if is_json else reply.read()
