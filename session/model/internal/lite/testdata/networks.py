"""Converts small networks, and writes each beside every tensor that TFLite's interpreter computes in its first call.

Usage: networks.py FOLDER. Each NAME.tflite has a NAME.npz, in which tensor number 7 of the first subgraph is "t7".
"""

import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from keras import layers

FORMS = ("float32", "float16", "dynamic", "int8", "uint8", "int16")
rng = np.random.default_rng(0)


def convert(source, form, sample):
    converter = tf.lite.TFLiteConverter.from_saved_model(source)
    ops = tf.lite.OpsSet
    converter.target_spec.supported_ops = [ops.TFLITE_BUILTINS]
    if form == "flex":
        converter.target_spec.supported_ops.append(ops.SELECT_TF_OPS)
        converter._experimental_lower_tensor_list_ops = False
        converter.target_spec.experimental_select_user_tf_ops = ["ReadFile", "WriteFile"]
    elif form == "sparse":
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif form != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if form in ("int8", "uint8", "int16"):
        converter.representative_dataset = lambda: ([sample()] for _ in range(8))
        if sample().dtype == np.float32:
            converter.inference_input_type = converter.inference_output_type = tf.as_dtype(form)
    if form == "int16":
        converter.target_spec.supported_ops.insert(0, ops.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8)
    return converter.convert()


def record(path, content, value):
    interpreter = tf.lite.Interpreter(
        model_content=content,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    (port,) = interpreter.get_input_details()
    scale, zero = port["quantization"]
    if scale:
        limits = np.iinfo(port["dtype"])
        value = np.clip(np.round(value / scale) + zero, limits.min, limits.max).astype(port["dtype"])
    interpreter.resize_tensor_input(port["index"], value.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(port["index"], value)
    interpreter.invoke()
    computed = [i for op in interpreter._get_ops_details() if op["op_name"] != "DELEGATE" for i in op["outputs"]]
    # TensorFlow keeps to itself what passes from one borrowed op to another.
    hidden = {i for op in interpreter._get_ops_details() if op["op_name"].startswith("Flex") for i in op["outputs"]}
    hidden -= {detail["index"] for detail in interpreter.get_output_details()}
    dtypes = {detail["index"]: detail["dtype"] for detail in interpreter.get_tensor_details()}
    arrays = {
        f"t{i}": interpreter.get_tensor(i)
        for i in computed
        if i not in hidden and dtypes.get(i, np.object_) != np.object_
    }
    arrays = {name: value.astype(bytes) if value.dtype == object else value for name, value in arrays.items()}
    path.with_suffix(".tflite").write_bytes(content)
    np.savez(path.with_suffix(".npz"), **arrays, **{f"t{port['index']}": value})


def save(network, source):
    if isinstance(network, keras.Model):
        network.export(source, verbose=False)
    elif isinstance(network, tf_keras.Model):
        tf.saved_model.save(network, source)
    else:
        functions = [name for name, member in vars(type(network)).items() if hasattr(member, "get_concrete_function")]
        tf.saved_model.save(network, source, signatures={name: getattr(network, name) for name in functions})


def write(folder, name, network, forms, sample):
    with tempfile.TemporaryDirectory() as source:
        save(network, source)
        for form in forms:
            record(folder / f"{name}-{form}", convert(source, form, sample), sample())


def normal(*shape):
    return lambda: rng.normal(0.2, 1, shape).astype(np.float32)


def separable():
    image = keras.Input([9, 9, 3])
    x = layers.Conv2D(48, 3, strides=2, padding="same")(image)
    x = layers.Activation("hard_silu")(layers.BatchNormalization()(x))
    x = x + layers.SeparableConv2D(48, 3, padding="same", activation="relu6")(x)
    x = layers.GlobalAveragePooling2D()(x)
    return keras.Model(image, layers.Dense(24, activation="softmax")(x))


def pruned():
    network = keras.Sequential([keras.Input([4, 4, 16]), layers.Conv2D(16, 1), layers.Flatten(), layers.Dense(8)])
    network.set_weights([w * (rng.random(w.shape) > 0.9) for w in network.get_weights()])
    return network


class Counter(tf.Module):
    """Has a variable that a loop and a branch write, and a table."""

    def __init__(self):
        self.total = tf.Variable([1.0, 2.0, 3.0])
        entries = tf.lookup.KeyValueTensorInitializer(tf.constant([1, 2], tf.int64), ["one", "two"])
        self.names = tf.lookup.StaticHashTable(entries, "many")

    @tf.function(input_signature=[tf.TensorSpec([3])])
    def call(self, x):
        self.total.assign_add(x)
        turns = tf.constant(0, tf.int64)
        while tf.reduce_sum(self.total) < 40:
            self.total.assign(tf.abs(self.total) * 3)
            turns += 1
        if turns > 1:
            self.total.assign_sub(x)
        return {
            "total": self.total + 0.5,
            "name": self.names.lookup(tf.stack([turns, 1, 9])),
            "size": self.names.size(),
        }


if __name__ == "__main__":
    keras.utils.set_random_seed(0)
    tf_keras.utils.set_random_seed(0)
    out = Path(sys.argv[1])
    write(out, "separable", separable(), FORMS, normal(2, 9, 9, 3))
    write(out, "pruned", pruned(), ["sparse"], normal(2, 4, 4, 16))
    fused = tf_keras.Sequential([tf_keras.Input([6, 40], 2), tf_keras.layers.LSTM(32), tf_keras.layers.Dense(3)])
    write(out, "fused_lstm", fused, ["float32", "float16", "dynamic", "int8"], normal(2, 6, 40))
    write(out, "open_gru", keras.Sequential([keras.Input([None, 3]), layers.GRU(4)]), ["flex"], normal(2, 5, 3))
    write(out, "counter", Counter(), ["float32"], normal(3))
