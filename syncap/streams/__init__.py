"""The streams of features that systems read: what makes each, and what it needs."""
