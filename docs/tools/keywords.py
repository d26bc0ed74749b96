"""Shows mkdocstrings the keywords of `called_with`. By itself it looks inside, and sees `fit(arguments)`."""

import inspect

import griffe


class Keywords(griffe.Extension):
    def on_function(self, *, func, **_):
        public = griffe.dynamic_import(func.path) if func.parent.is_module else None
        if not hasattr(public, "__signature__"):
            return
        func.docstring.value = inspect.getdoc(public)
        func.parameters = griffe.Parameters(
            *(
                griffe.Parameter(
                    each.name,
                    kind=griffe.ParameterKind[each.kind.name.lower()],
                    default=None if each.default is each.empty else repr(each.default),
                )
                for each in inspect.signature(public).parameters.values()
            )
        )
