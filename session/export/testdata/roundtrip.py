"""Usage: roundtrip.py TFREPL SCRIPT. Writes models, has the script export them again, and runs what it wrote."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.python.tools import saved_model_utils

v1 = tf.compat.v1
os.mkdir("from")
Path("from/words.txt").write_text("cat\ndog\n")

layers = keras.layers
net = keras.Sequential([keras.Input([5, 5, 4], name="x"), layers.Conv2D(4, 3, groups=2, activation="relu"), layers.Dense(2)])
net.export("from/keras")
smooth = keras.Sequential([keras.Input([5, 5, 4], name="x"), layers.Dense(2, "silu")])
smooth.export("from/smooth")


class Words(tf.Module):
    def __init__(self):
        self.file = tf.saved_model.Asset("from/words.txt")
        self.table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(self.file, tf.string, -2, tf.int64, -1), -1)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def find(self, words):
        return {"ids": self.table.lookup(words), "text": tf.io.read_file(self.file)}


words = Words()
tf.saved_model.save(words, "from/words", words.find)
os.mkdir("from/words/assets.extra")
Path("from/words/assets.extra/notes.txt").write_text("kept")


class State(tf.Module):
    def __init__(self):
        table = tf.lookup.experimental.DenseHashTable
        self.tables = [table(tf.int64, tf.int64, -1, -5, -6, experimental_is_anonymous=anonymous) for anonymous in [False, True]]
        for table in self.tables:
            table.insert(tf.constant([1], tf.int64), tf.constant([7], tf.int64))
        self.generator = tf.random.Generator.from_seed(1)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64), tf.TensorSpec([], tf.string)])
    def find(self, ids, unread):
        return {"found": self.tables[0].lookup(ids) + self.tables[1].lookup(ids)}

    @tf.function(input_signature=[])
    def draw(self):
        return {"y": self.generator.normal([2])}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.float32)])
    def draw_in_loop(self, x):
        return {"y": tf.map_fn(lambda item: item + self.generator.normal([]), x)}


state = State()
tf.saved_model.save(state, "from/state", {"serving_default": state.find, "draw": state.draw, "draw_in_loop": state.draw_in_loop})

with tf.Graph().as_default(), v1.Session() as session:
    records, sparse = v1.placeholder(tf.string, [None]), v1.sparse_placeholder(tf.float32, [None, 2])
    w = v1.get_variable("w", [4], initializer=v1.ones_initializer(), partitioner=v1.fixed_size_partitioner(2))
    scores = tf.io.parse_example(records, {"x": tf.io.FixedLenFeature([1], tf.float32)})["x"] * w
    session.run(v1.global_variables_initializer())
    builder = v1.saved_model.Builder("from/estimator")
    signatures = {
        "classify": v1.saved_model.classification_signature_def(records, None, scores),
        "total": v1.saved_model.predict_signature_def({"s": sparse}, {"y": tf.sparse.reduce_sum(sparse)}),
    }
    builder.add_meta_graph_and_variables(session, ["serve", "gpu"], signatures)
    builder.save()

with tf.Graph().as_default(), v1.Session() as session:
    x, loads = v1.placeholder(tf.float32, []), v1.get_variable("loads", initializer=0.0)
    session.run(loads.initializer)
    signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": x + loads})}
    builder = v1.saved_model.Builder("from/counted")
    builder.add_meta_graph_and_variables(session, ["serve"], signatures, main_op=tf.group(loads.assign_add(1)))
    builder.save()

subprocess.run(sys.argv[1:], check=True)
shutil.rmtree("from")

x = np.random.default_rng(0).normal(size=[2, 5, 5, 4]).astype("float32")
assert_allclose(layers.TFSMLayer("same/keras")(x), net(x), atol=1e-5)
trained = tf.saved_model.load("trained")
assert_allclose(trained.serve(x), net(x) + 1, atol=1e-5)
assert_allclose(layers.TFSMLayer("edited/keras")(x)["output_0"], net(x), atol=1e-5)
assert_allclose(layers.TFSMLayer("clamped")(x)["output_0"], np.minimum(net(x), 0), atol=1e-5)


def gradient(function, value):
    value = tf.constant(value)
    with tf.GradientTape() as tape:
        tape.watch(value)
        result = function(value)
    return tape.gradient(result, value)


assert_allclose(gradient(layers.TFSMLayer("edited/smooth"), x), gradient(smooth, x), atol=1e-5)
rounded = tf.saved_model.load("rounded").signatures["serving_default"]
assert_array_equal(rounded(tf.constant([1.25]))["y"], [1.25])
with np.testing.assert_raises_regex(LookupError, "No gradient defined"):
    gradient(rounded, [1.25])

for folder in ["same", "edited", "parts"]:
    Path(folder, "words/assets/words.txt").write_text("dog\ncat\n")
    loaded = tf.saved_model.load(folder + "/words")
    found = loaded.signatures["serving_default"](words=tf.constant(["cat", "emu"]))
    assert_array_equal(found["ids"], [1, -1])
    assert found["text"] == "dog\ncat\n"

for folder in ["same", "edited"]:
    loaded = tf.saved_model.load(folder + "/state")
    found = loaded.signatures["serving_default"](ids=tf.constant([1, 2], tf.int64), unread=tf.constant(""))
    assert_array_equal(found["found"], [14, -2])
    assert Path(folder, "words/assets.extra/notes.txt").read_text() == "kept"
    stated = saved_model_utils.get_meta_graph_def(folder + "/estimator", "serve,gpu").signature_def
    assert stated["classify"].method_name == "tensorflow/serving/classify"
    assert stated["total"].inputs["s"].WhichOneof("encoding") == "coo_sparse"
    loaded = tf.saved_model.load(folder + "/estimator")
    record = tf.train.Example(features={"feature": {"x": {"float_list": {"value": [3]}}}}).SerializeToString()
    assert_array_equal(loaded.signatures["classify"](tf.constant([record]))["scores"], [[3] * 4])
    with tf.Graph().as_default(), v1.Session() as session:
        v1.saved_model.load(session, ["serve", "gpu"], folder + "/estimator")
        s = v1.saved_model.get_tensor_from_tensor_info(stated["total"].inputs["s"])
        assert session.run(stated["total"].outputs["y"].name, {s: ([[0, 1]], [5.0], [1, 2])}) == 5
