"""Opens what write.tfs wrote, with TensorFlow's own readers."""

import os
import sys

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.python.tools import saved_model_cli

v1 = tf.compat.v1
expected = np.load("expected.npz")
x, ids = np.float32([[1, 2], [3, 4]]), np.int32([4, 0])


def check_outputs(run):
    first, again = run(), run()
    assert_allclose(first["y"], expected["y"], rtol=1e-5)
    assert_allclose(first["second"], expected["y"][:, 1:], rtol=1e-5)
    assert not np.array_equal(first["noisy"], again["noisy"])


model = tf.saved_model.load("serving/1")
check_outputs(lambda: model.signatures["serving_default"](x=tf.constant(x), ids=tf.constant(ids)))
assert_array_equal({v.name: v for v in model.variables}["w:0"], expected["w"])

tail = tf.saved_model.load("tail")
assert_allclose(tail.signatures["serving_default"](tf.constant(expected["hidden"]))["y"], expected["y"], rtol=1e-5)
lookup = tf.saved_model.load("lookup")
assert_array_equal(lookup.signatures["serving_default"](tf.constant(["dog", "emu"]))["found"], [2, -1])
rounded = tf.saved_model.load("rounded")
assert_array_equal(rounded.signatures["serving_default"](tf.constant(x + 0.25))["y"], x)

for path in ["frozen.pb", "frozen.pbtxt", "graph.pb"]:
    graph_def = v1.GraphDef()
    with open(path, "rb") as file:
        text_format.Parse(file.read(), graph_def) if path.endswith("txt") else graph_def.ParseFromString(file.read())
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        if path == "graph.pb":
            session.run("init")
        else:
            assert not any("Var" in node.op for node in graph_def.node), path
        check_outputs(lambda: session.run({n: n + ":0" for n in ["y", "second", "noisy"]}, {"x:0": x, "ids:0": ids}))

assert sorted(os.listdir("ckpt")) == ["model.data-00000-of-00001", "model.index"]
assert_array_equal(tf.train.load_variable("ckpt/model", "w"), expected["w"])
assert_array_equal(tf.train.load_variable("ckpt/model", "größe"), expected["bias"])
assert {"w/Adam", "w/Adam_1"} <= dict(tf.train.list_variables("ckpt/model")).keys()

sys.argv = ["saved_model_cli", "run", "--dir", "serving/1", "--tag_set", "serve", "--signature_def", "serving_default"]
sys.argv += ["--input_exprs", "x=[[1,2],[3,4]];ids=[4,0]", "--outdir", "cli"]
try:
    saved_model_cli.main()
except SystemExit as status:
    assert not status.code
assert_allclose(np.load("cli/y.npy"), expected["y"], rtol=1e-5)
