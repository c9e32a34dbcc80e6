"""Usage: limit.py MODEL BATCH

Prints the seconds that OpenVINO takes for a call in float32, and the mean size of its outputs.
"""

import sys

import numpy as np
import openvino
from timing import data, measure

core = openvino.Core()
model = core.read_model(sys.argv[1])
shape = [int(sys.argv[2]), *(size.get_length() for size in list(model.inputs[0].partial_shape)[1:])]
model.reshape(shape)
compiled, x = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}), data(shape)
print(measure(lambda: compiled(x)), np.abs(compiled(x)[0]).mean())
