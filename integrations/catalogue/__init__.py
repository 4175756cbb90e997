"""The configuration, compiled and held in memory, and exact across processes."""

from integrations.catalogue.link import Link
from integrations.catalogue.route import Route
from integrations.catalogue.snapshot import Catalogue

__all__ = ["Catalogue", "Link", "Route"]
