"""The calibrate command: learns what differs between the peers of a healthy match."""
