"""Exports the models in this folder, with the values that Python TensorFlow gives for them.

Run it from this folder with TensorFlow 2.19, Keras 3 and tf-keras: python export.py [NAME...]
Beside each model, expected.json holds its inputs, outputs, inner tensors and gradients.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.compiler.tf2xla.python import xla

v1 = tf.compat.v1
Arrays = dict[str, Any]


def write_expected(folder: Path, **groups: Arrays) -> None:
    listed = {
        group: {key: np.asarray(value).tolist() for key, value in arrays.items()} for group, arrays in groups.items()
    }
    (folder / "expected.json").write_text(json.dumps(listed, default=bytes.decode) + "\n")


def normal(*shape: int) -> Any:
    return np.random.normal(size=shape).astype(np.float32)


def export_keras(folder: Path, layers: list[Any], x: Any, inner: dict[str, str]) -> None:
    """inner maps a layer to the name of its last op. Gradients are of the sum of squared outputs."""
    value = source = keras.Input(x.shape[1:], dtype=x.dtype.name, name="x")
    for layer in layers:
        value = layer(value, value) if isinstance(layer, keras.layers.MultiHeadAttention) else layer(value)
    model = keras.Model(source, value, name="net")
    model.export(str(folder), verbose=False)
    insides = {op: keras.Model(source, model.get_layer(layer).output)(x) for layer, op in inner.items()}
    watched = {weight.path: weight.value for weight in model.trainable_weights}
    fed = tf.constant(x)
    with tf.GradientTape() as tape:
        if fed.dtype.is_floating:
            tape.watch(fed)
            watched["x"] = fed
        y = model(fed)
        loss = tf.reduce_sum(y * y)
    gradients = {name: tf.convert_to_tensor(value) for name, value in tape.gradient(loss, watched).items()}
    write_expected(folder, inputs={"x": x}, outputs={"output_0": y}, inner=insides, gradients=gradients)


def convolutional(folder: Path) -> None:
    layers = [
        keras.layers.Conv2D(3, 3, padding="same", activation="relu", name="conv"),
        keras.layers.BatchNormalization(name="norm"),
        keras.layers.MaxPooling2D(name="pool"),
        keras.layers.DepthwiseConv2D(2, name="depthwise"),
        keras.layers.GlobalAveragePooling2D(name="mean"),
        keras.layers.Dense(2, activation="softmax", name="head"),
    ]
    export_keras(folder, layers, normal(2, 6, 6, 1), {"conv": "conv_1/Relu", "pool": "pool_1/MaxPool2d"})


def attention(folder: Path) -> None:
    layers = [
        keras.layers.MultiHeadAttention(2, 2, name="attend"),
        keras.layers.LayerNormalization(name="norm"),
        keras.layers.Dense(3, activation="gelu", name="head"),
    ]
    export_keras(folder, layers, normal(2, 3, 4), {"attend": "attention_output_1/BiasAdd"})


def lstm(folder: Path) -> None:
    layers = [keras.layers.LSTM(3, name="memory"), keras.layers.Dense(2, activation="tanh", name="head")]
    export_keras(folder, layers, normal(2, 4, 2), {"head": "head_1/Tanh"})


def embedding(folder: Path) -> None:
    layers = [
        keras.layers.Embedding(10, 3, name="words"),
        keras.layers.GlobalAveragePooling1D(name="mean"),
        keras.layers.Dense(2, name="head"),
    ]
    export_keras(folder, layers, np.array([[1, 9, 1], [0, 4, 7]], np.int32), {"mean": "mean_1/Mean"})


def towers(package: Any) -> Any:
    """Calls layers twice, side by side and in a row, and has names that differ only by a number."""
    layers = package.layers
    q, d = package.Input((3,), name="q"), package.Input((3,), name="d")
    tower, again = layers.Dense(2, activation="tanh", name="tower"), layers.Dense(2, name="again")
    left, right = tower(q), tower(d)
    value = again(again(layers.Add(name="sum")([left, right, left])))
    for name in ("dense", "dense_1"):
        value = layers.Dense(2, activation="relu", name=name)(value)
    return package.Model([q, d], value, name="net")


def shared(folder: Path) -> None:
    towers(keras).export(str(folder), verbose=False)


def shared_keras2(folder: Path) -> None:
    """Each signature is a trace of its own, and one calls the tower only once."""
    model, module = towers(tf_keras), tf.Module()
    module.weights = list(model.weights)
    rows = tf.TensorSpec([None, 3])

    def embed(d: Any) -> Arrays:
        with tf.name_scope("net"):
            return {"vector": model.get_layer("tower")(d)}

    traces = {
        "serving_default": tf.function(lambda q, d: {"y": model([q, d])}).get_concrete_function(rows, rows),
        "halved": tf.function(lambda q, d: {"z": model([q / 2, d])}).get_concrete_function(rows, rows),
        "embed": tf.function(embed).get_concrete_function(rows),
    }
    tf.saved_model.save(module, str(folder), signatures=traces)


def training(folder: Path) -> None:
    """Left in training mode, with a layer normalisation that mixes no rows."""
    source = keras.Input((4,), name="x")
    value = keras.layers.LayerNormalization(name="each")(source)
    value = keras.layers.BatchNormalization(name="norm")(value, training=True)
    value = keras.layers.Dropout(0.5, name="drop")(value, training=True)
    keras.Model(source, value, name="net").export(str(folder), verbose=False)


def compiled(folder: Path) -> None:
    """XLA compiles the whole signature."""
    module = tf.Module()
    module.w = tf.Variable(normal(3, 2), name="w")

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")], jit_compile=True)
    def serve(x: Any) -> Arrays:
        return {"y": tf.tanh(tf.matmul(x, module.w, name="product"))}

    tf.saved_model.save(module, str(folder), signatures=serve)
    x = tf.constant(normal(2, 3))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = serve(x)["y"]
        loss = tf.reduce_sum(y * y)
    gradients = tape.gradient(loss, {"x": x, "w": module.w})
    write_expected(folder, inputs={"x": x}, outputs={"y": y}, inner={"product": x @ module.w}, gradients=gradients)


def xla_only(folder: Path) -> None:
    """Uses an op that only XLA can run."""

    @tf.function(input_signature=[tf.TensorSpec([4], name="x")], jit_compile=True)
    def serve(x: Any) -> Arrays:
        return {"y": xla.sort(x)}

    tf.saved_model.save(tf.Module(), str(folder), signatures=serve)


def signatures(folder: Path) -> None:
    """Several signatures, with state, control flow, a vocabulary file and tf.Examples."""
    vocabulary = Path("words.txt")
    vocabulary.write_text("cat\ndog\n")
    index = tf.lookup.TextFileIndex
    module = tf.Module()
    module.count = tf.Variable(10.0, name="count")
    module.words = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(vocabulary), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER), -1
    )
    module.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    module.seen.insert(["dog"], [7])

    def add(x: Any) -> Arrays:
        before = tf.identity(module.count)
        module.count.assign_add(x)
        return {"before": before, "after": tf.identity(module.count)}

    def parse(examples: Any) -> Arrays:
        spec = {
            "word": tf.io.FixedLenFeature([], tf.string),
            "age": tf.io.FixedLenFeature([], tf.float32, 1.0),
            "tags": tf.io.VarLenFeature(tf.int64),
        }
        parsed = tf.io.parse_example(examples, spec)
        word = parsed["word"]
        return {
            "id": module.words[word],
            "seen": module.seen[word],
            "age": parsed["age"],
            "tags": parsed["tags"].values,
        }

    def halve(x: Any) -> Arrays:
        (small,) = tf.while_loop(lambda v: v > 1, lambda v: (v / 2,), (x,))
        return {"y": tf.cond(x > 0, lambda: small * module.count, lambda: tf.sqrt(x))}

    def hidden_nan(x: Any) -> Arrays:
        with tf.name_scope("layer"):
            return {"y": tf.where(tf.math.is_nan(logged := tf.math.log(x)), 0.0, logged)}

    def log_to(path: Any) -> Arrays:
        def write() -> Any:
            tf.io.write_file(path, "written")
            return tf.constant(1)

        return {"y": tf.cond(tf.strings.length(path) > 0, write, lambda: tf.constant(0))}

    def total(x: Any) -> Arrays:
        return {"y": tf.data.Dataset.from_tensor_slices(x).map(tf.square).reduce(0.0, tf.add)}

    specs: dict[Callable[[Any], Arrays], Any] = {
        add: tf.TensorSpec([]),
        parse: tf.TensorSpec([None], tf.string),
        halve: tf.TensorSpec([]),
        hidden_nan: tf.TensorSpec([None]),
        log_to: tf.TensorSpec([], tf.string),
        total: tf.TensorSpec([None]),
    }
    exported = {f.__name__: tf.function(f, input_signature=[spec], autograph=False) for f, spec in specs.items()}
    tf.saved_model.save(module, str(folder), signatures=exported)
    vocabulary.unlink()


def functions(folder: Path) -> None:
    """No signature: only functions, with a table, a constant, nested arguments and a custom gradient."""

    @tf.custom_gradient
    def rounded(x: Any) -> Any:
        slope = tf.sigmoid(x)
        return tf.round(x), lambda dy: dy * slope

    class Module(tf.Module):
        def __init__(self) -> None:
            self.w = tf.Variable(normal(3, 2))
            self.unused = tf.Variable(7.0, name="unused")
            self.offset = tf.constant(normal(2))
            self.words = tf.lookup.StaticHashTable(
                tf.lookup.KeyValueTensorInitializer(["cat"], [4]), -1, experimental_is_anonymous=True
            )
            self.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0)
            self.seen.insert(["cat"], [7])

        @tf.function(autograph=False)
        def __call__(self, x: Any, training: bool = True) -> Any:
            return rounded(tf.matmul(x, self.w, name="product") + self.offset) * (0.0 if training else 1.0)

        @tf.function(autograph=False)
        def describe(self, features: Arrays, text: Any) -> Arrays:
            return {"id": self.words[features["word"]] + self.seen[features["word"]], "lengths": text.row_lengths()}

    module = Module()
    for training in (True, False):
        module.__call__.get_concrete_function(tf.TensorSpec([None, 3]), training=training)
    module.describe.get_concrete_function({"word": tf.TensorSpec([], tf.string)}, tf.RaggedTensorSpec([None, None]))
    tf.saved_model.save(module, str(folder), signatures={})
    loaded, x = tf.saved_model.load(str(folder)), tf.constant(normal(2, 3) * 3)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = loaded(x, training=False)
        loss = tf.reduce_sum(y * y)
    gradients = tape.gradient(loss, {"x": x, "w": loaded.w})
    write_expected(folder, inputs={"x": x}, outputs={"output_0": y}, inner={"product": x @ module.w}, gradients=gradients)


def version1(folder: Path) -> None:
    """Reference variables, a V1 table and a cyclic loop, as a SavedModel and as a MetaGraph."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        w = v1.Variable(normal(3, 2), name="dense/w", use_resource=False)
        steps = v1.Variable(0, name="steps", use_resource=False, trainable=False)
        split = v1.get_variable("split", [4, 2], partitioner=v1.fixed_size_partitioner(2), use_resource=False)
        hidden = tf.nn.relu(x @ w + tf.reduce_sum(split, 0), name="dense/Relu")
        y = tf.identity(hidden * 2, name="y")
        tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v + tf.reduce_sum(w)), (0, 0.0), name="loop")
        loss = tf.reduce_sum(y * y, name="loss")
        v1.train.MomentumOptimizer(0.01, 0.9).minimize(loss, global_step=steps, name="train")
        table = tf.raw_ops.HashTable(key_dtype=tf.string, value_dtype=tf.int64, name="table")
        fill = tf.raw_ops.InitializeTable(
            table_handle=table, keys=["a"], values=tf.constant([5], tf.int64), name="fill"
        )
        word = v1.placeholder(tf.string, [None], name="word")
        tf.raw_ops.LookupTableFind(table_handle=table, keys=word, default_value=tf.constant(-1, tf.int64), name="id")
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder))
        serving = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder.add_meta_graph_and_variables(session, ["serve"], serving, main_op=fill)
        builder.save()
        v1.train.Saver().save(session, str(folder / "model"), write_state=False)
        feed = {x: normal(2, 3)}
        gradients = dict(zip(["x", "dense/w"], tf.gradients(loss, [x, w]), strict=True))
        fetches = {"outputs": {"y": y}, "inner": {"dense/Relu": hidden}, "gradients": gradients}
        write_expected(folder, inputs={"x": feed[x]}, **session.run(fetches, feed))


def main() -> None:
    networks = (convolutional, attention, lstm, embedding, shared, shared_keras2, training)
    for export in (*networks, compiled, xla_only, signatures, functions, version1):
        folder = Path(export.__name__)
        if len(sys.argv) > 1 and folder.name not in sys.argv:
            continue
        shutil.rmtree(folder, ignore_errors=True)
        keras.utils.set_random_seed(1)
        export(folder)
        (folder / "fingerprint.pb").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
