"""Structs as words. Whatever is printed goes through `output`, which keeps users' text from steering the terminal."""
