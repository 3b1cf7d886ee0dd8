"""Figures as words, the same in the console and in reports."""

from slow_thinker.models.call import Usage


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def cost(usage: Usage) -> str:
    """An unknown cost is never shown as zero."""
    if not usage.unpriced_calls:
        return dollars(usage.known_cost_usd)
    unpriced = f"{counted(usage.unpriced_calls, 'call')} unpriced"
    if not usage.known_cost_usd:
        return f"unknown, {unpriced}"
    return f"at least {dollars(usage.known_cost_usd)}, {unpriced}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def tokens(input_tokens: int | None, output_tokens: int | None) -> str:
    if input_tokens is None or output_tokens is None:
        return "tokens unknown"
    return f"{input_tokens:,} in / {output_tokens:,} out"
