"""The CPU, its memory and its drive, measured by machine code that runs in a child process."""
