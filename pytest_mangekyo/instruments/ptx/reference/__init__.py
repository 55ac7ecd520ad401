"""What each instruction must give, from the PTX manual's semantics and error bounds."""
