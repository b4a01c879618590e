"""The study that finds the stocks most like a given one."""
