"""One reader for each kind of file. A reader raises ValueError if its file is broken."""
