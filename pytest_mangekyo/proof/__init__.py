"""What a passing test may still have got wrong: the rules, apart from any device."""
