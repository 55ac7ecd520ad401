"""The cases of `mangekyo check`. Their files are not named test_*, so no other run collects them."""
