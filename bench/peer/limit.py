"""Usage: limit.py LIBRARY MODEL BATCH

Prints the seconds that OpenVINO's C library takes for a call in float32, and the mean size of its outputs.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_float, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from timing import data, measure

library = ctypes.CDLL(sys.argv[1])


class Bounds(ctypes.Structure):
    _fields_ = [("least", c_int64), ("most", c_int64)]


class Shape(ctypes.Structure):
    _fields_ = [("rank", Bounds), ("sizes", POINTER(Bounds))]


def call(name: str, *args: Any) -> None:
    if status := getattr(library, "ov_" + name)(*args):
        sys.exit(f"ov_{name} gave {status}")


def get(name: str, *args: Any, kind: Any = c_void_p, options: tuple[bytes, ...] = ()) -> Any:
    result = kind()
    call(name, *args, byref(result), *options)
    return result


def elements(tensor: c_void_p) -> Any:
    size = get("tensor_get_size", tensor, kind=c_size_t).value
    return np.ctypeslib.as_array(get("tensor_data", tensor, kind=POINTER(c_float)), [size])


core = get("core_create")
model = get("core_read_model", core, sys.argv[2].encode(), None)
shape = get("port_get_partial_shape", get("model_const_input", model), kind=Shape)
shape.sizes[0] = Bounds(int(sys.argv[3]), int(sys.argv[3]))
call("model_reshape_single_input", model, shape)
compiled = get("core_compile_model", core, model, b"CPU", c_size_t(2), options=(b"INFERENCE_PRECISION_HINT", b"f32"))
request = get("compiled_model_create_infer_request", compiled)
x = elements(get("infer_request_get_input_tensor", request))
x[:] = data([len(x)])
seconds = measure(lambda: call("infer_request_infer", request))
print(seconds, np.abs(elements(get("infer_request_get_output_tensor", request))).mean())
