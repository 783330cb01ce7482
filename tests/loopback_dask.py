"""Keeps Dask on loopback. The test imports it, and each worker preloads it."""

import sys

import distributed.utils

HOST = "127.0.0.1"
distributed.utils.get_ip.__defaults__ = (HOST, 80)  # by default it finds its own address by aiming at a public one


def _audit(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple) and args[1][0] != HOST:
        raise RuntimeError(f"{event} to {args[1]}: only {HOST} may be reached")


sys.addaudithook(_audit)
