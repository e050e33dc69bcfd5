"""Finding a model by its spec: `brs`, `brs:forgetting=0.9`, `package.module.Class` or `file.py:Class`."""

import importlib
import importlib.util
import inspect
import math
import re
import sys
import zlib
from collections.abc import Container
from functools import cache
from types import ModuleType
from typing import Any

import msgspec
from msgspec.inspect import BoolType, FloatType, IntType, LiteralType, type_info

from troth.errors import InvalidInput
from troth.models.base import Model
from troth.values import quoted

MODELS = {
    "default": "troth.models.default:DefaultModel",
    "frequentist": "troth.models.frequentist:FrequentistModel",
    "mle": "troth.models.mle:MleModel",
    "beta": "troth.models.beta:BetaModel",
    "brs": "troth.models.brs:BrsModel",
    "brs-filtered": "troth.models.brs_filtered:FilteredBrsModel",
    "travos": "troth.models.travos:TravosModel",
    "dirichlet": "troth.models.dirichlet:DirichletModel",
    "blade": "troth.models.blade:BladeModel",
    "habit": "troth.models.habit:HabitModel",
    "hmm": "troth.models.hmm:HmmModel",
    "yu-singh": "troth.models.yu_singh:YuSinghModel",
    "subjective-logic": "troth.models.subjective_logic:SubjectiveLogicModel",
}

_OWN_CLASS = re.compile(r"(?P<module>.+?\.py(?=:)|[\w.]+)[.:](?P<name>\w+)(?::(?P<settings>.*))?")
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


@cache
def parse_model(spec: str) -> tuple[type[Model], Any]:
    """The class that a spec names and its checked parameters. A spec may import code, so trust its source."""
    name, _, settings = spec.strip().partition(":")
    if target := MODELS.get(name.strip().lower()):
        module, _, class_name = target.partition(":")
        model: type[Model] = getattr(importlib.import_module(module), class_name)
    elif spec.strip().endswith(".py"):
        raise InvalidInput(f"model {quoted(spec)} is a file: name its class too, as file.py:Class")
    elif own := _OWN_CLASS.fullmatch(spec.strip()):
        model, settings = _own_class(own["module"], own["name"]), own["settings"] or ""
    else:
        raise InvalidInput(f"unknown model {quoted(name)}: {_choices()}")
    return model, _parameters(model, settings)


def create_model(spec: str, named: Container[str] = ()) -> Model:
    """A fresh model. `named` is a live view of the witnesses that the operator vouches for."""
    model, parameters = parse_model(spec)
    return model(parameters, named)


def _choices() -> str:
    return f"choose from {', '.join(MODELS)}, or name your own as package.module.Class or file.py:Class"


def _own_class(module: str, name: str) -> type[Model]:
    try:
        source = _import_file(module) if module.endswith(".py") else importlib.import_module(module)
    except Exception as error:  # Importing runs the researcher's code, which may raise anything.
        raise InvalidInput(
            f"cannot load model {name} from {module!r} ({type(error).__name__}: {error}): {_choices()}"
        ) from error
    model = getattr(source, name, None)
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise InvalidInput(f"{module!r} has no subclass of troth.models.base.Model called {quoted(name)}")
    if inspect.isabstract(model):
        raise InvalidInput(f"model {name} must define {', '.join(sorted(model.__abstractmethods__))}")
    if "name" not in vars(model):
        model.name = name
    return model


@cache
def _import_file(path: str) -> ModuleType:
    # A name of its own, so that a file called random.py shadows nothing.
    spec = importlib.util.spec_from_file_location(f"troth_model_{zlib.crc32(path.encode()):x}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _parameters(model: type[Model], settings: str) -> Any:
    types = {field.name: field.type for field in msgspec.structs.fields(model.Parameters)}
    values: dict[str, Any] = {}
    for setting in filter(str.strip, settings.split(",")):
        key, _, text = (part.strip() for part in setting.partition("="))
        if key not in types:
            raise InvalidInput(
                f"model {model.name} has no parameter {quoted(key)}: it takes {', '.join(types) or 'none'}"
            )
        if key in values:
            raise InvalidInput(f"parameter {key} of model {model.name} is given twice")
        try:
            values[key] = _value(text, types[key])
        except ValueError:
            raise InvalidInput(
                f"parameter {key} of model {model.name} must be {_possible(types[key])}, not {quoted(text)}"
            ) from None
    try:
        return model.Parameters(**values)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"model {model.name}: {error}") from None


def _value(text: str, annotation: Any) -> Any:
    # Python reads `.9`, as people write it; msgspec wants JSON's `0.9`.
    raw = float(text) if isinstance(type_info(annotation), FloatType) else text
    if isinstance(raw, float) and not math.isfinite(raw):
        raise ValueError(text)
    return msgspec.convert(raw, annotation, strict=False)


def _possible(annotation: Any) -> str:
    info = type_info(annotation)
    if isinstance(info, LiteralType):
        return "one of " + ", ".join(map(str, info.values))
    if isinstance(info, BoolType):
        return "true or false"
    if isinstance(info, IntType | FloatType):
        limits = [
            f"{word} {getattr(info, key):g}"
            for key, word in _BOUNDS.items()
            if getattr(info, key) is not None
        ]
        return f"a {'whole ' * isinstance(info, IntType)}number {' and '.join(limits)}".strip()
    return f"of type {inspect.formatannotation(annotation)}"
