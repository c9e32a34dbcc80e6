"""A kernel that a Jupyter server starts for no notebook, as programs do through its REST API."""

import json
import os
import secrets
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from urllib.request import Request, urlopen

import websocket
from jupyter_client.session import Session

TIMEOUT = 120


def stop(server):
    """A server that is still starting may miss the first signal."""
    server.terminate()
    try:
        server.wait(15)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait(TIMEOUT)


class Server(unittest.TestCase):
    def start_server(self, token):
        runtime = self.enterContext(tempfile.TemporaryDirectory())
        environment = os.environ | {"JUPYTER_TOKEN": token, "JUPYTER_RUNTIME_DIR": runtime}
        server = subprocess.Popen(["jupyter-server", "--allow-root", "--ip=127.0.0.1"], env=environment)
        self.addCleanup(stop, server)
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            try:
                url = json.loads(Path(runtime, f"jpserver-{server.pid}.json").read_text())["url"]
                urlopen(url + "api", timeout=TIMEOUT).close()
                return url
            except (OSError, ValueError):
                time.sleep(0.1)
        self.fail("the server did not start")

    def test_no_output_is_lost(self):
        token = secrets.token_hex()
        url, headers = self.start_server(token), {"Authorization": "token " + token}
        with urlopen(Request(url + "api/kernels", b'{"name": "tfs"}', headers), timeout=TIMEOUT) as reply:
            channels = f"ws{url.removeprefix('http')}api/kernels/{json.load(reply)['id']}/channels"
        socket = websocket.create_connection(channels, TIMEOUT, header=headers, skip_utf8_validation=True)
        self.addCleanup(socket.close)
        request = Session().msg("execute_request", {"code": "for i in range(5000): print('x' * 999)"})
        socket.send(json.dumps(request | {"channel": "shell"}, default=str))
        printed = 0
        deadline = time.monotonic() + TIMEOUT
        while True:
            self.assertLess(time.monotonic(), deadline, "the cell did not end")
            message = json.loads(socket.recv())
            if message["parent_header"].get("msg_id") == request["msg_id"]:
                printed += len(message["content"].get("text", ""))
                if message["content"].get("execution_state") == "idle":
                    break
        self.assertEqual(printed, 5_000_000)


if __name__ == "__main__":
    unittest.main()
