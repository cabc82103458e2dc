"""Sign-in by OpenID Connect. Only a site that has a provider loads this package."""


class SignInFailed(Exception):
    """The user is not signed in. The message tells them why."""
