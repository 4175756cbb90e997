"""SQL databases, through SQLAlchemy. See docs/connectors/sql.md."""
