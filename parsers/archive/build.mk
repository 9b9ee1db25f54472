NEEDED_HEADERS += archive.h
