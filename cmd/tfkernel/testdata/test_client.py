"""The whole kernel, with TensorFlow, through jupyter_client."""

import ctypes
import os
import re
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

    def test_an_abort_is_an_error_and_training_goes_on(self):
        self.start()
        self.shows("w = variable(1.0)\nstep = sgd(w * w, 0.25)\nrun(step)")
        self.shows("fatal = raw_ops.Abort(error_msg='on' + ' purpose')")
        reply, shown = self.execute("run(fatal)")
        self.assertEqual(reply["ename"], "Error")
        self.assertRegex(shown[0], r"In\[2\]:1.*fatal \(Abort\).*on purpose")
        self.assertEqual(self.shows("run(step)\nrun(w)"), ["0.25"])

    def test_variables_are_rescued_from_a_crash(self):
        self.start()
        model = "w = variable(1.0)\nstep = adam(w * w, 0.25)"
        self.shows(model)
        trained = self.shows("run(step)\nrun(w)")
        reply, shown = self.execute(f"print('started')\n{ENDLESS_GRAPH_LOOP}", on_stream=self.fault_tensorflow)
        self.assertEqual(reply["ename"], "Crash")
        self.assertIn("In[3]:2: run(while_loop", shown[-1])
        restore = re.search(r'restore\(".*"\)', reply["evalue"])[0]
        self.manager.restart_kernel(now=True)
        self.connect()
        self.assertIn(restore, self.shows(model)[0])
        self.assertEqual(self.shows(f"{restore}\nrun(w)"), trained)

    def fault_tensorflow(self):
        """Sends a segmentation fault to a thread of the kernel's that is at work in TensorFlow."""
        pid = self.manager.provisioner.process.pid
        time.sleep(2)
        names = {int(task.name): (task / "comm").read_text() for task in Path(f"/proc/{pid}/task").iterdir()}
        thread = max(thread for thread, name in names.items() if name.startswith("tf:"))
        self.assertEqual(ctypes.CDLL(None).tgkill(pid, thread, signal.SIGSEGV), 0)

    def run_cell(self, cell_id, code, deleted=()):
        """Sends a cell as a notebook does."""
        metadata = {"cellId": cell_id, "deletedCells": list(deleted)}
        message = self.client.session.msg("execute_request", {"code": code}, metadata=metadata)
        self.client.shell_channel.send(message)

    def test_a_deletion_counts_even_if_its_request_is_aborted(self):
        self.start()
        self.run_cell("a", "k = 2")
        self.run_cell("b", "y = const(k)")
        self.run_cell("c", "assert False")
        self.run_cell("d", "run(y)", deleted=["b"])
        statuses = [self.client.get_shell_msg(timeout=TIMEOUT)["content"]["status"] for _ in range(4)]
        self.assertEqual(statuses, ["ok", "ok", "error", "aborted"])
        self.execute('save_script("kept.tfs")')
        self.assertEqual(Path("kept.tfs").read_text(), "k = 2\n")

    def test_only_a_person_is_told_of_replaced_names(self):
        self.start()
        for attended in True, False:
            self.client.allow_stdin = attended
            self.shows("w = variable(1)\ny = w + 1")
            self.shows("w = variable(2)")
            self.assertEqual(self.shows("run(y)"), ["w was replaced; y still uses the old variable\n"] * attended + ["2"])

    def test_jupyter_run(self):
        Path("script.tfs").write_text("print(run(const 2 + 3))")
        command = ["jupyter", "run", "--kernel", "tfs", "script.tfs"]
        self.assertEqual(subprocess.check_output(command, timeout=TIMEOUT), b"5\n")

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
