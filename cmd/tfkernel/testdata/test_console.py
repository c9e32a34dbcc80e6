"""jupyter console, typed at through a terminal."""

import os
import time
import unittest

import pexpect


class Console(unittest.TestCase):
    def test_session(self):
        environment = os.environ | {"PROMPT_TOOLKIT_NO_CPR": "1", "PROMPT_TOOLKIT_COLOR_DEPTH": "DEPTH_1_BIT"}
        # The console's default is to give up on is_complete for good after one second.
        arguments = ["console", "--kernel=tfs", "--ZMQTerminalInteractiveShell.kernel_is_complete_timeout=30"]
        console = pexpect.spawn("jupyter", arguments, env=environment, encoding="utf-8", timeout=60)
        self.addCleanup(console.close, force=True)
        console.expect_exact("tfkernel")
        entries = [
            ("x = placeholder int", None),
            ("y = x + const 2", None),
            ("run([y], {x: 3})", "[5]"),
            ("def double(n):\rreturn 2 * n\r", None),
            ("double(2100)", "4200"),
            ("doubel", "did you mean"),
        ]
        for count, (entry, shown) in enumerate(entries, 1):
            console.expect(rf"In \[(\x1b\[[\d;]*m)*{count}")
            console.send(entry + "\r")
            if shown:
                console.expect_exact(shown)
        console.expect(rf"In \[(\x1b\[[\d;]*m)*{len(entries) + 1}")
        console.send("exit\r")
        console.expect(pexpect.EOF)
        deadline = time.monotonic() + 60
        while console.isalive() and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assertEqual(console.exitstatus, 0)


if __name__ == "__main__":
    unittest.main()
