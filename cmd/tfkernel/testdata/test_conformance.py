"""Jupyter's own test suite for kernels."""

import unittest

import jupyter_kernel_test


class Conformance(jupyter_kernel_test.KernelTests):
    kernel_name = "tfs"
    language_name = "tfs"
    file_extension = ".tfs"

    code_hello_world = 'print("hello, world")'
    # Replacing a placeholder that another name depends on gives a notice.
    code_stderr = 'run(raw_ops.PrintV2("from the graph"))'
    code_generate_error = "zeros([2, 3]) @ zeros([2, 3])"
    code_inspect_sample = "matmul"
    completion_samples = (
        {"text": "reduce_su", "matches": {"reduce_sum"}},
        {"text": "raw_ops.Softplus", "matches": {"Softplus", "SoftplusGrad"}},
    )
    complete_code_samples = ("1", "x = placeholder float[?, 3]", "def f(x):\n    return x\n\n")
    incomplete_code_samples = ("run([1,", "def f(x):", "for i in range(3):\n    print(i)")
    invalid_code_samples = ("1 = 2 )", "def 1")
    code_execute_result = (
        {"code": "1+2+3", "result": "6"},
        {"code": "run([const 2 + const 3])", "result": "[5]"},
        {"code": "eye(3)", "mime": "text/html"},
    )
    code_display_data = (
        {"code": "display(eye(2))", "mime": "text/html"},
        {"code": "display(plot([1, 4, 9]))", "mime": "image/png"},
    )
    code_history_pattern = "1?2*"
    supported_history_operations = ("tail", "range", "search")

    # Help is shown in the cell, not in a pager, and the language cannot clear output.
    test_pager = test_clear_output = None


class Welcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "tfs"
    support_iopub_welcome = True


if __name__ == "__main__":
    unittest.main()
