"""Imports the heavy libraries once, and forks the driver and Ray's workers from that process.

A trainer starts in five waves, and each would import torch and transformers anew. Here such a process only hands its
command line, environment and open files to the server, and then stands in for the fork: it relays signals and ends
with the fork's exit code. The trainer itself is not preloaded, so it is imported under each worker's own environment.
"""
