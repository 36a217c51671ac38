"""Formatting of text and numbers for display."""


def strip_control_characters(text: str) -> str:
    """Return `text` with a space for each non-printable character, which a terminal might interpret."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def format_number(value: float) -> str:
    """Format `value` with four significant digits or, from 1,000 up, as an integer with separators."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
