"""Usage: call_exports.py LIST. Loads each SavedModel of a JSON list, calls every signature, and converts it to TFLite."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def check(call: Callable[..., Any], case: dict[str, Any]) -> None:
    outputs = call({key: np.float32(value) for key, value in case["Inputs"].items()})
    assert outputs.keys() == case["Outputs"].keys(), list(outputs)
    for key, want in case["Outputs"].items():
        np.testing.assert_allclose(outputs[key], want, rtol=1e-3, atol=1e-4, err_msg=key)


def load_and_call(export: dict[str, Any]) -> None:
    loaded = tf.saved_model.load(export["Path"])
    assert loaded.signatures.keys() == export["Calls"].keys()
    for name, case in export["Calls"].items():
        signature = loaded.signatures[name]
        check(lambda inputs, f=signature: f(**{key: tf.constant(value) for key, value in inputs.items()}), case)


def convert_and_call(export: dict[str, Any]) -> None:
    converter = tf.lite.TFLiteConverter.from_saved_model(export["Path"], signature_keys=list(export["Calls"]))
    interpreter = tf.lite.Interpreter(model_content=converter.convert())
    for name, case in export["Calls"].items():
        check(lambda inputs, name=name: interpreter.get_signature_runner(name)(**inputs), case)


failures = 0
for export in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")):
    for step in [load_and_call, convert_and_call] if export["Convert"] else [load_and_call]:
        try:
            step(export)
        except Exception as error:
            failures += 1
            keys = {name: (list(case["Inputs"]), list(case["Outputs"])) for name, case in export["Calls"].items()}
            print(f"{step.__name__} of {export['Path']}, {keys}: {type(error).__name__}: {str(error)[:400]}")
sys.exit(failures > 0)
