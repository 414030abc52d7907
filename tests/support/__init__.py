"""What the tests share: the program, and clients that are not its own."""
