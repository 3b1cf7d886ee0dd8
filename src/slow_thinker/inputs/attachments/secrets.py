"""Recognising files that probably hold a secret, by name and by content."""

import re

from slow_thinker.secrecy import is_placeholder

_NAME = (
    r"(?:\.env(?:\.(?!example|sample|template)[\w.-]+)?|[\w.-]+\.env|\.envrc|\.netrc|\.npmrc|\.pypirc|\.pgpass"
    r"|\.git-credentials|\.?htpasswd|id_(?:rsa|dsa|ecdsa|ed25519)|kubeconfig|credentials"
    r"|[^/\n]*\.(?:pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfstate\.backup|tfvars)"
    r"|(?:[^/\n]*[._-])?(?:secrets?|credentials|passwords|service[_-]?account)\.(?:json|ya?ml|toml|ini|txt|csv))"
)
_SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
# Each starts with fixed text, which Python finds many times faster than a choice of patterns.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"PRIVATE KEY(?: BLOCK)?-----(?:\\n|\s|[+-])+[\w+/-]{9}",
        r"AKIA[0-9A-Z]{16}\b",
        r"AIza[\w-]{35}(?![\w-])",
        r"gh[pousr]_[A-Za-z0-9]{36}",
        r"github_pat_\w{40}",
        r"glpat-[\w-]{20}",
        r"hf_[A-Za-z]{34}\b",
        r"sk-(?<![\w-]sk-)(?=[\w-]{0,60}[0-9])[\w-]{32}",
        r"sk_live_\w{20}",
        r"xox[abpr]-[0-9]{8}[\w-]{10}",
        # A long password in an address.
        r"://[^\s:/@]{1,60}:(?=[^\s@]{0,80}[0-9])[^\s:/@${%]{12,80}@",
        # A diff of a secret file.
        rf"\n\+\+\+ (?:[^\n]{{0,500}}/)?(?i:{_NAME})(?=[\t\n])",
        rf"\n--- a/(?:[^\n]{{0,500}}/)?(?i:{_NAME})(?=[\t\n])",
    )
]


def has_secret_name(file_name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(file_name))


def line_with_secret(text: str) -> int | None:
    for pattern in _TOKENS:
        for match in pattern.finditer(text):
            if not (is_placeholder(match[0]) or "EXAMPLE" in match[0]):
                return text.count("\n", 0, match.start() + 1) + 1
    return None
