from gin_env.compiled.jit import kernel


def as_ours(function):
    """Compile a function as if it were one of the project's. It must be a closure, which is never cached."""
    assert function.__closure__
    function.__module__ = "gin_env.invented"
    return kernel(function)
