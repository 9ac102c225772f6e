"""Bytes and wires: the Kobuki protocol, the serial port and the motor guardian."""
