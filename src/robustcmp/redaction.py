"""No secret of a URI leaves the program. Errors and all escaped text pass through here."""

import re

# A URI ends at white space, or at the quotation mark that ends a string of JSON or TOML.
_IN_URI = r"""(?: \\\S | [^\s"\\] | "(?![\s,:\]}]) )"""
_CREDENTIALS = re.compile(
    rf"""(?<=\w\w:/) (/?)                        # A Path takes one of the two slashes out.
    (?! (?:(?<=http://)|(?<=https://)) [\w.-]+:\d+/ )  # This is a port, and no password.
    [^\s":/]{{0,200}} : {_IN_URI}{{0,2000}} @    # Keys hold slashes, so the last @ ends them.
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(r"(?<=https://)[\w.%-]{20,400}@")  # Git hosts take one as the user's name.
_SECRET_OPTION = re.compile(
    rf"([?&][\w-]{{0,40}}(?:password|secret|token|signature|sig|key)=) (?:(?!&){_IN_URI})+",
    re.VERBOSE | re.IGNORECASE,
)


def redacted(text: str) -> str:
    """`s3://key:password@bucket?token=abc` becomes `s3://***@bucket?token=***`."""
    if ":/" not in text:
        return text
    text = _TOKEN.sub("***@", _CREDENTIALS.sub(r"\1***@", text))
    return _SECRET_OPTION.sub(r"\1***", text)
