"""One module for each kind of reranker. The module's name is the value of `kind` in params.

Each defines one subclass of `Reranker`. Checking params imports it, so it imports torch only inside
the methods that need it.
"""

import pkgutil
from importlib import import_module

from whywrong.errors import InputError
from whywrong.reranking.interface import Reranker


def reranker_class(kind: object) -> type[Reranker]:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if kind not in known:
        raise InputError(f"kind is {kind}, which is not among: {', '.join(known)}")
    module = import_module(f"{__name__}.{kind}")
    own = [
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Reranker)
        and value.__module__ == module.__name__
    ]
    if len(own) != 1:
        raise InputError(f"{module.__name__} should define one subclass of Reranker")
    return own[0]
