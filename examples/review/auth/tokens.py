import hmac
import secrets


def new_token():
    return secrets.token_urlsafe(32)


def is_same(given, kept):
    return hmac.compare_digest(given.encode(), kept.encode())
