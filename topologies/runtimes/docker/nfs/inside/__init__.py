"""The programs that run in the containers and the guests.

This folder is mounted there by itself, so it imports only the standard library and its own modules.
"""
