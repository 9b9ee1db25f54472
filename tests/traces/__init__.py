"""Writers of small traces, one module for each format or family of packets."""
