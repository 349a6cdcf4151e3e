class RoutingError(Exception):
    """A model, tool or assistant is misconfigured. The message names the cause and the fix."""


class ModelError(RoutingError):
    """A model call failed. Raised directly for a configuration error or a request that the provider rejects."""


class ModelUnavailableError(ModelError):
    """The provider is unreachable, timed out, is overloaded or rejected the credentials, or the budget is exhausted."""


class ModelResponseError(ModelError):
    """The completion was truncated, filtered or refused, or does not match the requested schema."""


class UnqualifiedModelError(ModelError):
    """Every model of the tier failed the qualification suite."""
