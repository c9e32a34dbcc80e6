"""The peer's side of each piece of work in ../work.txtar, in each of its ordinary forms."""

import functools
import itertools
import json
import runpy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image
from timing import Step, data

v1 = tf.compat.v1
# The name of a form, its step, and the number that both sides must agree on.
Forms = Iterator[tuple[str, Step, Any]]


def both_forms(
    make: Callable[[], Callable[..., Any]], inputs: list[Any], shapes: list[Any], check: Callable[[Step], Any]
) -> Forms:
    """Runs the function that make gives in a session, and then as a tf.function."""
    with tf.Graph().as_default():
        fed = [v1.placeholder(np.asarray(value).dtype, shape) for value, shape in zip(inputs, shapes, strict=True)]
        result = make()(*fed)
        session = v1.Session()
        session.run(v1.global_variables_initializer())
    feed = dict(zip(fed, inputs, strict=True))

    def in_session() -> Any:
        return session.run(result, feed)

    yield "graph", in_session, check(in_session)

    function = tf.function(make())
    tensors = [tf.constant(value) for value in inputs]

    def as_function() -> Any:
        return function(*tensors).numpy()

    yield "tf.function", as_function, check(as_function)


def first(step: Step) -> Any:
    return step()


def after(steps: int) -> Callable[[Step], Any]:
    return lambda step: [step() for _ in range(steps)][-1]


def training(loss_of: Callable[..., Any], variables: list[Any], optimiser: Any) -> Callable[..., Any]:
    def step(*inputs: Any) -> Any:
        loss = loss_of(*inputs)
        with tf.control_dependencies([optimiser.minimize(loss, var_list=variables)]):
            return tf.identity(loss)

    return step


def train_classifier(batch: int, widths: list[int], steps: int) -> Forms:
    def make() -> Callable[..., Any]:
        layers = [
            (tf.Variable(data([m, n], 1 / m)), tf.Variable(tf.zeros([n]))) for m, n in itertools.pairwise(widths)
        ]

        def loss(h: Any, labels: Any) -> Any:
            for weights, bias in layers[:-1]:
                h = tf.nn.relu(h @ weights + bias)
            logits = h @ layers[-1][0] + layers[-1][1]
            return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

        return training(loss, [v for layer in layers for v in layer], v1.train.AdamOptimizer())

    inputs = [data([batch, widths[0]]), np.arange(batch, dtype=np.int32) % widths[-1]]
    return both_forms(make, inputs, [[None, widths[0]], [None]], after(steps))


def run_small(size: int) -> Forms:
    return both_forms(lambda: lambda x: x + tf.constant(2), [np.int32(3)], [None], first)


def add_op(size: int) -> Forms:
    def step() -> Any:
        with tf.Graph().as_default():
            x = y = v1.placeholder(tf.float32, [None, 3])
            for _ in range(size):
                y = y + x
        return x, y

    x, y = step()
    yield "graph", step, v1.Session(graph=x.graph).run(y, {x: [[1, 2, 3]]}).sum()


def new_op(size: int) -> Forms:
    graph, made = tf.Graph(), itertools.count(1)
    with graph.as_default():
        x = v1.placeholder(tf.float32, [])
        for _ in range(size):
            tf.add(x, x)
    session = v1.Session(graph=graph)

    def step() -> Any:
        with graph.as_default():
            return session.run(tf.nn.leaky_relu(x, next(made) / 1000), {x: -2})

    yield "graph", step, step()


def train_small(size: int) -> Forms:
    return train_classifier(size, [20, 32, 32, 4], 20)


def train_large(size: int) -> Forms:
    return train_classifier(size, [784, 1024, 1024, 10], 2)


def embedding(rows: int, optimiser: Callable[[], Any], dense: bool = False) -> Forms:
    def make() -> Callable[..., Any]:
        table, chosen = tf.Variable(data([rows, 64])), optimiser()
        if dense:  # its sparse form would leave the other rows' momentum as it was
            apply = chosen.apply_gradients
            chosen.apply_gradients = lambda pairs, **rest: apply(
                [(tf.convert_to_tensor(gradient), v) for gradient, v in pairs], **rest
            )
        return training(lambda ids: tf.reduce_mean(tf.square(tf.gather(table, ids))), [table], chosen)

    return both_forms(make, [np.arange(256, dtype=np.int32) * 7919 % rows], [[None]], after(5))


def embedding_sgd(size: int) -> Forms:
    return embedding(size, lambda: v1.train.GradientDescentOptimizer(0.1))


def embedding_momentum(size: int) -> Forms:
    return embedding(size, lambda: v1.train.MomentumOptimizer(0.1, 0.9), dense=True)


def embedding_adam(size: int) -> Forms:
    return embedding(size, v1.train.AdamOptimizer)


def train_loop(size: int) -> Forms:
    def make() -> Callable[..., Any]:
        w = tf.Variable(data([16, 16], 0.1))

        def loss(x: Any) -> Any:
            start = [0, tf.zeros([8, 16])]
            h = tf.while_loop(lambda t, h: t < size, lambda t, h: (t + 1, tf.tanh(h @ w + x[t])), start)[1]
            return tf.reduce_mean(tf.square(h))

        return training(loss, [w], v1.train.GradientDescentOptimizer(0.1))

    return both_forms(make, [data([size, 8, 16])], [[size, 8, 16]], after(5))


def matmul(size: int) -> Forms:
    return both_forms(lambda: lambda x: tf.reduce_mean(tf.abs(x @ x)), [data([size, size])], [[None, None]], first)


def convolution(size: int) -> Forms:
    def make() -> Callable[..., Any]:
        filters = [tf.Variable(data([3, 3, 64, 64], 0.05)) for _ in range(3)]

        def forward(h: Any) -> Any:
            for kernel in filters:
                h = tf.nn.relu(tf.nn.conv2d(h, kernel, 1, "SAME"))
            return tf.reduce_mean(h)

        return forward

    return both_forms(make, [data([size, 56, 56, 64])], [[None, 56, 56, 64]], first)


def wide(size: int) -> Forms:
    def make() -> Callable[..., Any]:
        weights = [tf.Variable(data([128, 128], 0.01 * (i + 1))) for i in range(size)]
        return lambda x: tf.add_n([tf.reduce_mean(tf.abs(tf.tanh(x @ w))) for w in weights])

    return both_forms(make, [data([128, 128])], [[None, 128]], first)


def feed_fetch(size: int) -> Forms:
    return both_forms(lambda: lambda x: x + 1, [data([size])], [[None]], lambda step: step()[-1])


load_model = functools.cache(tf.saved_model.load)


def inference(size: int, model: str) -> Forms:
    signature = load_model(model).signatures["serving_default"]
    x = tf.constant(data([size, *signature.inputs[0].shape[1:]]))

    def step() -> Any:
        return signature(x)["output_0"].numpy()

    yield "tf.function", step, np.abs(step()).mean()


def tensor_ops(size: int) -> Forms:
    t = tf.constant(data([size]))

    def step() -> Any:
        return (t + t) * t - t

    yield "eager", step, np.abs(step()).mean()


def host_loop(size: int) -> Forms:
    def step() -> int:
        total = 0
        for i in range(size):
            total += i * i % 7
        return total

    yield "Python", step, step()


def host_calls(size: int) -> Forms:
    def scale(x: int, factor: int = 2, offset: int = 0) -> int:
        return x * factor + offset

    def step() -> int:
        total = 0
        for i in range(size // 2):
            total += scale(i, offset=1) + scale(i)
        return total

    yield "Python", step, step()


def host_dicts(size: int) -> Forms:
    words = [f"word{i * 7919 % 5003}" for i in range(size)]

    def step() -> int:
        counts: dict[str, int] = {}
        for word in words:
            counts[word] = counts.get(word, 0) + 1
        return counts["word0"]

    yield "Python", step, step()


def methods(size: int) -> Forms:
    t = data([size // 100, 100])

    def step() -> Any:
        return ((t - t.mean(0)) / t.std(0)).clip(-1, 1).T.max(1).sum().item()

    yield "NumPy", step, step()


def records(size: int) -> Forms:
    """Reads the file that our side has just written."""
    features = {"x": tf.io.FixedLenFeature([16], tf.float32), "label": tf.io.FixedLenFeature([1], tf.int64)}
    batches = tf.data.TFRecordDataset("r.tfrecord").batch(256)
    parsed = batches.map(lambda batch: tf.io.parse_example(batch, features), tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)

    def step() -> int:
        return sum(len(batch["label"]) for batch in parsed)

    yield "tf.data", step, step()


def jsonl(size: int) -> Forms:
    def step() -> int:
        with open("r.jsonl") as file:
            return len([json.loads(line) for line in file])

    yield "Python", step, step()


def gradients(size: int) -> Forms:
    with tf.Graph().as_default() as graph:
        x = y = v1.placeholder(tf.float32, [None, 4])
        for _ in range(size):
            y = tf.sin(y) + x * 0.001

    def step() -> Any:
        with graph.as_default():
            return tf.gradients(y, [x])[0]

    yield "graph", step, v1.Session(graph=graph).run(step(), {x: data([2, 4])}).sum()


def parse(size: int) -> Forms:
    def step() -> Any:
        return runpy.run_path(f"lines{size}.tfs")["last"]

    yield "Python", step, step()


def save_npy(size: int) -> Forms:
    t = data([size])
    yield "NumPy", lambda: np.save("t.npy", t), t[-1]


def load_npy(size: int) -> Forms:
    np.save("t.npy", data([size]))
    yield "NumPy", lambda: np.load("t.npy"), len(np.load("t.npy"))


def return_npy(size: int) -> Forms:
    return load_npy(size)


def load_npys(size: int) -> Forms:
    """Reads the files that our side has just written."""

    def step() -> list[Any]:
        return [np.load(f"t{i}.npy") for i in range(25)]

    yield "NumPy", step, step()[-1][-1]


def npz(size: int) -> Forms:
    t = data([size])

    def step() -> Any:
        np.savez("t.npz", t=t)
        return np.load("t.npz")["t"][-1]

    yield "NumPy", step, step()


def save_csv(size: int) -> Forms:
    t = data([size // 10, 10])
    yield "NumPy", lambda: np.savetxt("t.csv", t, "%.8g", ","), t[-1, -1]


def load_csv(size: int) -> Forms:
    np.savetxt("t.csv", data([size // 10, 10]), "%.8g", ",")

    def step() -> Any:
        return np.loadtxt("t.csv", np.float32, delimiter=",")[-1, -1]

    yield "NumPy", step, step()


def json_file(size: int) -> Forms:
    values = data([size]).tolist()

    def step() -> Any:
        with open("t.json", "w") as file:
            file.write(json.dumps(values))
        with open("t.json") as file:
            return json.load(file)[-1]

    yield "Python", step, step()


def png(size: int) -> Forms:
    pixels = tf.cast(data([size // 1000, 1000, 3], 100) + 128, tf.uint8)

    def step() -> Any:
        tf.io.write_file("t.png", tf.io.encode_png(pixels))
        return tf.io.decode_png(tf.io.read_file("t.png"))[-1, -1, -1]

    yield "eager", step, step()


def load_png(size: int) -> Forms:
    """Reads the file that our side has just written."""

    def step() -> Any:
        return tf.io.decode_png(tf.io.read_file("t.png"))[-1, -1, -1]

    def with_pillow() -> Any:
        return np.asarray(Image.open("t.png"))[-1, -1, -1]

    yield "eager", step, step()
    yield "Pillow", with_pillow, with_pillow()


def checkpoint(size: int) -> Forms:
    weights = tf.Variable(data([size]))
    saver = tf.train.Checkpoint(weights=weights)
    yield "eager", lambda: saver.read(saver.write("peer_checkpoint")), weights[-1]
