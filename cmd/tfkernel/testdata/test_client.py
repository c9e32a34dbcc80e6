"""The whole kernel, with TensorFlow, through jupyter_client."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from jupyter_client import KernelManager

TIMEOUT = 60
ENDLESS_GRAPH_LOOP = "run(while_loop(lambda i: i >= 0, lambda i: i * 1, [const 0]))"


class Client(unittest.TestCase):
    def start(self, env=None, **settings):
        self.stderr = self.enterContext(tempfile.TemporaryFile())
        self.manager = KernelManager(kernel_name="tfs", **settings)
        self.manager.start_kernel(env=os.environ | (env or {}), stdout=self.stderr, stderr=self.stderr)
        self.addCleanup(self.manager.shutdown_kernel, now=True)
        self.connect()

    def connect(self):
        self.client = self.manager.client()
        self.client.start_channels()
        self.addCleanup(self.client.stop_channels)
        self.client.wait_for_ready(TIMEOUT)

    def execute(self, code, on_stream=lambda: None):
        """Gives the reply and the text of each output."""
        shown = []

        def keep(message):
            content = message["content"]
            if "data" in content:
                shown.append(content["data"]["text/plain"])
            elif "traceback" in content:
                shown.append("\n".join(content["traceback"]))
            elif "text" in content:
                shown.append(content["text"])
                on_stream()

        return self.client.execute_interactive(code, output_hook=keep, timeout=TIMEOUT)["content"], shown

    def shows(self, code):
        reply, shown = self.execute(code)
        self.assertEqual(reply["status"], "ok", shown)
        return shown

    def check_three_cells(self):
        self.assertEqual(self.shows("x = placeholder int"), [])
        self.assertEqual(self.shows("y = x + const 2"), [])
        self.assertEqual(self.shows("run([y], {x: 3})"), ["[5]"])

    def test_three_cells_print_nothing_else(self):
        self.start()
        self.check_three_cells()
        process = self.manager.provisioner.process
        self.client.shutdown()
        self.assertEqual(process.wait(TIMEOUT), 0)
        self.stderr.seek(0)
        self.assertEqual(self.stderr.read(), b"")

    def test_ipc_and_restart_after_a_kill(self):
        self.start(transport="ipc", ip=self.enterContext(tempfile.TemporaryDirectory()) + "/kernel")
        self.check_three_cells()
        self.manager.restart_kernel(now=True)
        self.connect()
        self.check_three_cells()

    def test_restart_forgets_and_cleans_up(self):
        self.start()
        folder = Path(self.shows("kept = 1\nprint(temp_dir())")[0].strip())
        self.assertTrue(folder.is_dir())
        self.manager.restart_kernel()
        self.connect()
        reply, _ = self.execute("kept")
        self.assertEqual((reply["status"], reply["execution_count"]), ("error", 1))
        self.assertFalse(folder.exists())

    def test_interrupts_keep_variables(self):
        self.start()
        self.manager.signal_kernel(signal.SIGINT)  # while idle
        time.sleep(0.1)
        self.shows("v = variable(1)\nrun(assign_add(v, 1))")

        def interrupt():
            time.sleep(0.2)
            self.manager.interrupt_kernel()

        for mode in "signal", "message":
            self.manager.kernel_spec.interrupt_mode = mode
            for loop in "while True: pass", ENDLESS_GRAPH_LOOP:
                with self.subTest(mode=mode, loop=loop):
                    reply, shown = self.execute(f"print('started')\n{loop}", on_stream=interrupt)
                    self.assertEqual(reply["ename"], "Interrupted", shown)
                    self.assertEqual(self.shows("run(v)"), ["2"])

    def test_completion_counts_code_points_and_runs_nothing(self):
        self.start()
        self.shows("calls = []\ndef f():\n    calls.append(1)\n    return calls\nweights = variable(eye(2))")
        code = '"😀é"; weig + 1'
        reply = self.client.complete(code, code.index(" +"), reply=True)["content"]
        self.assertEqual(code[reply["cursor_start"] : reply["cursor_end"]], "weig")
        self.assertEqual(reply["matches"], ["weights"])
        self.assertIn("float32[2, 2]", reply["metadata"]["_jupyter_types_experimental"][0]["signature"])
        self.client.complete("f().app", reply=True)
        self.client.inspect("f().append", reply=True)
        self.assertEqual(self.shows("len(calls)"), ["0"])

    def test_missing_library_is_explained_in_the_cell(self):
        self.start(env={"TFREPL_LIBTENSORFLOW": "/absent/libtensorflow.so"})
        reply, shown = self.execute("x = placeholder int")
        self.assertEqual((reply["status"], len(shown)), ("error", 1))
        self.assertIn("/absent/libtensorflow.so", shown[0])
        self.assertIn("tfrepl setup", shown[0])
        self.assertEqual(self.shows("1 + 1"), ["2"])

    def test_what_an_op_prints_is_shown_in_the_cell(self):
        self.start()
        self.assertEqual(self.shows('run(raw_ops.PrintV2(input="from the graph"))'), ["from the graph\n"])

    def test_crash_is_explained_in_the_cell(self):
        self.start()
        reply, shown = self.execute("fatal = raw_ops.Abort(error_msg='on' + ' purpose')\nrun(fatal)")
        self.assertEqual(reply["ename"], "Crash")
        self.assertIn("on purpose", shown[0])
        self.assertIn("In[1]:2: run(fatal)", shown[0])

    def test_kernel_ends_with_its_client(self):
        program = (
            "import os, jupyter_client.manager as m; started = m.start_new_kernel(kernel_name='tfs');"
            "print('ready', flush=True); os._exit(0)"
        )
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as client:
            self.assertEqual(client.stdout.readline(), b"ready\n")
            # The kernel shares the pipe, which ends only when both are gone.
            self.assertTrue(select.select([client.stdout], [], [], TIMEOUT)[0])
            self.assertEqual(client.stdout.read(), b"")


if __name__ == "__main__":
    unittest.main()
