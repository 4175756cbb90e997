"""The parts of the Delivery and Collector screens."""
