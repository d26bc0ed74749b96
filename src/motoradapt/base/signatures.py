"""Public functions whose keywords are options, so that editors, type checkers and `help` know each one."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import wraps
from typing import ParamSpec, TypeVar, cast, get_args, get_origin

from motoradapt.base.options import Option, Options, check_keywords

Signature = ParamSpec("Signature")
Arguments = TypeVar("Arguments", bound=Options)
Returned = TypeVar("Returned")


def called_with(
    arguments: Callable[Signature, Arguments],
) -> Callable[[Callable[[Arguments], Returned]], Callable[Signature, Returned]]:
    """Gives a function the signature of an `Options` class, and passes it one instance of that.

    The options' help joins the docstring, at the end of its Parameters.
    """
    declared = sorted(
        fields(cast(type[Options], arguments)), key=lambda each: (bool(each.kw_only), bool(each.metadata))
    )

    def publish(function: Callable[[Arguments], Returned]) -> Callable[Signature, Returned]:
        @wraps(function)
        def public(*args: Signature.args, **keywords: Signature.kwargs) -> Returned:
            check_keywords(keywords, {each.name: each for each in declared})
            return function(arguments(*args, **keywords))

        parameters, returned = [*map(_parameter, declared)], function.__annotations__["return"]
        vars(public)["__signature__"] = inspect.Signature(parameters, return_annotation=returned)
        public.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": returned}
        entries = "".join(_entry(each) for each in declared if each.metadata)
        public.__doc__ = (inspect.getdoc(function) or "").replace("\n\nReturns\n", f"{entries}\n\nReturns\n")
        return public

    return publish


def _parameter(declared: Field[object]) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY if declared.kw_only else inspect.Parameter.POSITIONAL_OR_KEYWORD
    default = inspect.Parameter.empty if declared.default is MISSING else declared.default
    taken = get_args(declared.type)[0] if get_origin(declared.type) is Option else declared.type
    return inspect.Parameter(declared.name, kind, default=default, annotation=taken)


def _entry(declared: Field[object]) -> str:
    declaration = declared.metadata["declaration"]
    described = textwrap.indent(textwrap.fill(declaration.help, 100), "    ")
    return f"\n{declared.name} : {declaration.form or 'bool'}\n{described}"
