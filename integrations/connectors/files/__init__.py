"""Files, on this machine or over SFTP. See docs/connectors/file.md."""
