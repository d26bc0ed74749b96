"""Shows mkdocstrings the keywords of `called_with`. By itself it looks inside, and sees `fit(arguments)`."""

import inspect

import griffe


class Keywords(griffe.Extension):
    def on_function(self, *, func, **_):
        public = griffe.dynamic_import(func.path) if func.parent.is_module else None
        if not hasattr(public, "__signature__"):
            return
        func.docstring.value = inspect.getdoc(public)
        # The docstring lists the keywords, so the signature need not list them too.
        positional = [
            griffe.Parameter(each.name, default=None if each.default is each.empty else repr(each.default))
            for each in inspect.signature(public).parameters.values()
            if each.kind != each.KEYWORD_ONLY
        ]
        func.parameters = griffe.Parameters(
            *positional, griffe.Parameter("options", kind=griffe.ParameterKind.var_keyword)
        )
