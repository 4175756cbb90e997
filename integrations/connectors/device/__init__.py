"""What Modbus and OPC UA share: limits, preconditions, one write at a time, and read-back."""
