"""papermill, which passes parameters as Python literals."""

import subprocess
import unittest

import nbformat
from nbformat.v4 import new_code_cell, new_notebook


class Papermill(unittest.TestCase):
    def papermill(self, code, *arguments):
        cells = [new_code_cell("n = 1", metadata={"tags": ["parameters"]}), new_code_cell(code)]
        kernel = {"name": "tfs", "language": "tfs", "display_name": "tfs"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), "in.ipynb")
        command = ["papermill", "-l", "python", "in.ipynb", "out.ipynb", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)

    def test_parameters(self):
        more = 'more: {text: "a \\"é😀\\"\\n", items: [1.0e-7, true, null, .nan, -.inf]}'
        code = 'print(run(const n * 2), more["text"], more["items"])'
        result = self.papermill(code, "-p", "n", "21", "-y", more)
        self.assertEqual(result.returncode, 0, result.stderr)
        printed = nbformat.read("out.ipynb", 4).cells[-1].outputs[0].text
        self.assertEqual(printed, '42 a "é😀"\n [1e-07, True, None, nan, -inf]\n')

    def test_failed_check_fails_the_run(self):
        result = self.papermill('assert n == 1, "the gate is shut"', "-p", "n", "2")
        self.assertEqual(result.returncode, 1)
        self.assertIn("the gate is shut", result.stderr)


if __name__ == "__main__":
    unittest.main()
