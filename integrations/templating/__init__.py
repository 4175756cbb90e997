"""Jinja with exact numbers and limits on time and memory. See docs/expressions.md.

Jinja parses and runs the source. In between, `compiler` routes every operator, lookup and call
through this package, so that only plain data is reachable and each step is paid for.
"""
