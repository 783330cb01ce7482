"""An audit hook that lets this process reach one loopback port and nothing else.

It imports nothing heavy, so a subprocess can install it from `sitecustomize`, before any client exists.
"""

import os
import sys

HOST = "127.0.0.1"
LOOKUPS = ("socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo")
allowed_port = None  # a hook cannot be removed, so None switches it off for the other tests of the process


class Refused(BaseException):
    """Not an Exception, which IBM's client would swallow."""


def _audit(event, args):
    if allowed_port is None:
        return
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        address = args[1]
    elif event == "socket.getaddrinfo":
        address = args[:2]
    elif event in LOOKUPS:
        address = None
    else:
        return
    if address != (HOST, allowed_port):
        raise Refused(f"{event}{args}: only {HOST}:{allowed_port} may be reached")


def allow_only(port):
    global allowed_port
    allowed_port = port


def allow_only_the_parents_server():
    allow_only(int(os.environ["LOOPBACK_PORT"]))


sys.addaudithook(_audit)
