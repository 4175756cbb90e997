from cms.formats import DATETIME_FORMAT  # noqa: F401
