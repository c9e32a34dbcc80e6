"""Usage: convert.py FILE true|false. Writes a Keras model as the SavedModel "model" in the working directory.

The configuration is read before Keras is imported. If loading it could run the file's own code, the note
"code" says why, and the work goes on only if the file is trusted. A failure is told in the note "problem".
The note "imports" lists the modules that the result depends on.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

LACKS_KERAS = 3

# Parts of Keras that only describe a model. Others download files or change settings.
OWN_MODULE = re.compile(
    r"builtins|(tf_)?keras(\.src)?(\.(activations|applications|backend|constraints|dtype_policies|engine|initializers"
    r"|layers|legacy|losses|metrics|mixed_precision|models|ops|optimizers|quantizers|regularizers)(\.\w+)*)?"
)
# Classes of Keras that run what the file gives them.
RUNS_CODE = {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer", "TensorFlowOpLayer"}
RUNS_CODE |= {"ClassMethod", "InstanceMethod", "InstanceProperty"}
# Keras 2 records `x * 2` as a layer that can call any function of TensorFlow. These only compute.
PLAIN_FUNCTION = re.compile(
    r"(compat\.v[12]\.)?((__operators__|image|linalg|math|nn|signal)\.\w+|broadcast_to|cast|clip_by_value|concat"
    r"|convert_to_tensor|einsum|expand_dims|fill|gather(_nd)?|identity|one_hot|(ones|zeros)(_like)?|pad|range|repeat"
    r"|reshape|reverse|roll|shape|slice|split|squeeze|(un)?stack|stop_gradient|tile|transpose|where)"
)


def fail(problem: str, status: int = 1) -> NoReturn:
    Path("problem").write_text(problem, encoding="utf-8", errors="replace")
    sys.exit(status)


def installed(*modules: str) -> bool:
    return all(importlib.util.find_spec(module) for module in modules)


def objects(config: Any) -> Iterator[dict[str, Any]]:
    """Gives every part of a configuration that names a class or function."""
    if isinstance(config, dict):
        if "class_name" in config:
            yield config
        config = list(config.values())
    if isinstance(config, list):
        for part in config:
            yield from objects(part)


def name_of(item: dict[str, Any]) -> str:
    return str(item.get("config") if item["class_name"] == "function" else item["class_name"])


def is_foreign(item: dict[str, Any]) -> bool:
    if "module" not in item or item["class_name"] == "__typespec__" and item["module"] == "tensorflow":
        return False  # Keras looks among its own
    return not OWN_MODULE.fullmatch(str(item["module"])) or not name_of(item).isidentifier()


def code_in(config: Any) -> Iterator[str]:
    for item in objects(config):
        if str(item["class_name"]) in RUNS_CODE:
            yield f"a {item['class_name']} layer, which can run any Python code when it is loaded"
        elif is_foreign(item):
            yield f"{name_of(item)!r}, which is not part of Keras; loading it would run the Python code that defines it"
        elif item["class_name"] in ("TFOpLambda", "SlicingOpLambda"):
            if not PLAIN_FUNCTION.fullmatch(function := str(item["config"].get("function"))):
                yield f"a layer that calls TensorFlow's {function!r} when it is loaded"


def reaches_out(group: Any) -> bool:
    """Tells whether part of an HDF5 group is kept in another file, which could be any on this machine."""
    import h5py

    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            return True
        item = group[name]
        if reaches_out(item) if isinstance(item, h5py.Group) else item.external or item.is_virtual:
            return True
    return False


def describe(path: Path) -> tuple[str, Any, str, bool]:
    """Gives the ending that Keras expects, the configuration, the version of Keras, and whether it uses other files."""
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            config, version = file.attrs.get("model_config"), file.attrs.get("keras_version", "2")
            if config is None:
                is_keras = any(name in file or name in file.attrs for name in ("layer_names", "layers", "vars"))
                fail(
                    "it holds Keras weights only, with no layers\n"
                    "build the model in Python, load the weights, and call model.export"
                    if is_keras
                    else "it is an HDF5 file that holds no Keras model"
                )
            version = version.decode() if isinstance(version, bytes) else str(version)
            return ".h5", json.loads(config), version, reaches_out(file)
    root: Any = path if path.is_dir() else zipfile.Path(path)
    outside = False
    for part in root.iterdir():
        if part.name.endswith(".h5"):
            with part.open("rb") as stream, h5py.File(stream) as file:
                outside = outside or reaches_out(file)
    config, metadata = (json.loads((root / name).read_bytes()) for name in ("config.json", "metadata.json"))
    return "" if path.is_dir() else ".keras", config, str(metadata.get("keras_version", "3")), outside


def foreign_objects(config: Any) -> dict[str, Any]:
    """Imports the classes and functions that are not Keras's own, where this Python has their modules."""
    found = {}
    for item in filter(is_foreign, objects(config)):
        try:
            value = getattr(importlib.import_module(item["module"] or "__main__"), name_of(item).split(">")[-1])
        except (ImportError, AttributeError):
            continue
        found[name_of(item)] = found[item.get("registered_name") or ""] = value
    return found


def package_for(version: str) -> str:
    """Names the package that reads a file of this version. Keras 3 would load many of Keras 2, and compute otherwise."""
    installed_is_old = importlib.metadata.version("keras").startswith("2")
    if version.startswith(("1", "2")):
        if not installed_is_old and not installed("tf_keras"):
            fail(f"it is from Keras {version}, which only the package tf-keras reads faithfully", LACKS_KERAS)
        return "keras" if installed_is_old else "tf_keras"
    if installed_is_old:
        fail(f"it is from Keras {version}, and the Python here has only Keras 2", LACKS_KERAS)
    return "keras"


def export_for_inference(model: Any) -> None:
    """Keras 3 exports a call that says nothing of training, in which layers that augment data stay on."""
    base = type(model)

    def predict(self: Any, *args: Any, **options: Any) -> Any:
        return base.__call__(self, *args, **{**options, "training": False})

    object.__setattr__(model, "__class__", type(base.__name__, (base,), {"__call__": predict}))
    model.export("model")


def files_of(modules: Iterable[str]) -> list[str]:
    files = (vars(sys.modules[name]).get("__file__") for name in modules if sys.modules.get(name))
    return [os.path.abspath(file) for file in files if isinstance(file, str)]


def convert(source: str, config: Any, trusted: bool, package: str) -> None:
    import tensorflow as tf

    keras = importlib.import_module(package)
    known = {name.partition(".")[0] for name in sys.modules} | {"keras", "tf_keras"}
    custom = foreign_objects(config)
    model = keras.models.load_model(source, custom_objects=custom, compile=False, safe_mode=not trusted)
    if package == "keras" and not importlib.metadata.version("keras").startswith("2"):
        export_for_inference(model)
    else:
        tf.saved_model.save(model, "model")
    own = [name for name in list(sys.modules) if name.partition(".")[0] not in known] if any(code_in(config)) else []
    libraries = ["tensorflow", package, package + ".src.version"]
    Path("imports").write_text(json.dumps({"Libraries": files_of(libraries), "Own": files_of(own)}))


def is_operation(name: str, config: Any) -> bool:
    """Tells one of keras.ops from a layer, which always says whether it is trainable."""
    steps = (item for item in objects(config) if item["class_name"] == name and "inbound_nodes" in item)
    return any("trainable" not in item["config"] for item in steps)


def explain(error: BaseException, config: Any) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    text = re.sub(r"\x1b\[\d*m", "", str(error)).strip()
    if unknown := re.search(r"(?:Unknown [\w ]+:|Could not (?:locate|deserialize) \w+) '?([\w>]+)", text):
        if "Unknown" in unknown[0] and is_operation(unknown[1], config):
            return (
                f"it has the operation {unknown[1]!r} between its layers, which Keras 3 writes to an .h5 file but cannot read from one\n"
                "build the model in Python, load the weights from this file, and save it as .keras or call model.export"
            )
        return (
            f"it uses {unknown[1]!r}, whose code is neither in the file nor in this Python, so trust=True is not enough\n"
            "load it in the program that defines that, and call model.export"
        )
    return f"Keras could not load it: {type(error).__name__}: {text[:500]}"


def main() -> None:
    path, trusted = Path(sys.argv[1]), sys.argv[2] == "true"
    if not installed("tensorflow", "keras", "h5py"):
        sys.exit(LACKS_KERAS)
    try:
        ending, config, version, outside = describe(path)
        config.pop("compile_config", None)  # which is not loaded
        code = next(code_in(config), "weights that are kept in other files" if outside else "")
    except Exception as error:
        fail(f"it is cut off or damaged: {error}")
    if code:
        Path("code").write_text(code, encoding="utf-8", errors="replace")
        if not trusted:
            sys.exit(1)
    package, source = package_for(version), "source" + ending
    os.symlink(path, source)
    try:
        convert(source, config, trusted, package)
    except Exception as error:
        fail(explain(error, config))
    finally:
        os.remove(source)


main()
