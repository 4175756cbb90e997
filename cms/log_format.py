import logging


class EveryLine(logging.Formatter):
    """Starts each line of a record with its time, level and source, so that any line can stand alone."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{self.formatTime(record)} {record.levelname} {record.name} "
        return prefix + super().format(record).replace("\n", "\n" + prefix)
