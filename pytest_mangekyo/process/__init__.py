"""Calls into a spawned child that can crash or hang without taking pytest with it."""
