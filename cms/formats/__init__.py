"""Moments are written one way on every screen, and in an order that no reader takes for another."""

DATETIME_FORMAT = "Y-m-d H:i"
