"""From the bytes of a file to a table or to named arrays, with what the file itself declares."""
