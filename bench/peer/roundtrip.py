"""Usage: roundtrip.py KERNEL SETUP CELL REPEATS

Prints the seconds from launch until SETUP and CELL have run, the median seconds of CELL's
further round trips, and its last result. A line "# %%" in SETUP starts a new cell.
Each cell has an id, as in JupyterLab.
"""

import statistics
import sys
import time

from jupyter_client.manager import KernelManager


def main(kernel: str, setup: str, cell: str, repeats: int) -> None:
    start = time.perf_counter()
    manager = KernelManager(kernel_name=kernel)
    manager.start_kernel()
    client = manager.client()
    client.start_channels()

    def execute(cell_id: str, code: str) -> str:
        sent = client.session.msg("execute_request", {"code": code, "silent": False}, metadata={"cellId": cell_id})
        client.shell_channel.send(sent)
        request, result = sent["header"]["msg_id"], "none"
        while True:
            message = client.get_iopub_msg(timeout=600)
            content = message["content"]
            if message["msg_type"] == "error":
                raise RuntimeError(content["evalue"])
            if message["msg_type"] == "execute_result":
                result = content["data"]["text/plain"]
            if content.get("execution_state") == "idle" and message["parent_header"].get("msg_id") == request:
                client.get_shell_msg(timeout=600)
                return result

    try:
        client.wait_for_ready(timeout=60)
        for number, code in enumerate(setup.split("# %%\n")):
            execute(str(number), code)
        execute("timed", cell)
        launch, trips = time.perf_counter() - start, []
        for _ in range(repeats):
            start = time.perf_counter()
            result = execute("timed", cell)
            trips.append(time.perf_counter() - start)
        print(launch, statistics.median(trips), result.split()[0])
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


main(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))
