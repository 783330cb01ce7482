"""Turns the Runtime client's failures into messages, and tries again where that can help."""

import logging
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from qiskit.providers.exceptions import JobError, QiskitBackendNotFoundError
from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError, InvalidAccountError
from qiskit_ibm_runtime.exceptions import IBMError, IBMInputValueError, IBMNotAuthorizedError
from tqdm import tqdm

from qrl_qiskit.errors import InputError, Paused, QrlError

T = TypeVar("T")
RETRY_WAITS = (2, 10, 60)  # seconds; the last outlasts the rate limit's window
SET_KEY = "set QISKIT_IBM_TOKEN to an IBM Cloud API key, or save one with QiskitRuntimeService.save_account"


class Unavailable(Paused):
    """IBM could not be reached, or asked us to come back later."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"IBM Quantum is unavailable: {reason}. Nothing is lost: the same command goes on from here")
        self.reason = reason


def is_refusal(failure: QrlError) -> bool:
    """Whether the request certainly had no effect. After a 5xx or a dropped connection, it may have had one."""
    return not isinstance(failure, Unavailable) or "429 Client Error" in failure.reason


def tell(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def retrying(call: Callable[[], T]) -> T:
    for seconds in RETRY_WAITS:
        try:
            return call()
        except Unavailable as failure:
            tell(f"IBM Quantum is unavailable: {failure.reason}. Trying again in {seconds} s")
            time.sleep(seconds)
    return call()


@contextmanager
def talking() -> Iterator[None]:
    """Wraps every use of the client. Its own warnings are held back: they repeat ours, or quote the service."""
    logger = logging.getLogger("qiskit_ibm_runtime")
    level = logger.level
    if logger.getEffectiveLevel() == logging.WARNING:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    except (IBMError, JobError, QiskitBackendNotFoundError, OSError) as error:
        raise _explained(error) from None  # the chain of causes may quote the key
    except KeyError as error:  # the client does not check the replies that it reads
        raise Unavailable(f"its reply has no {error}") from None
    finally:
        logger.setLevel(level)


def without_token(text: str) -> str:
    try:
        token = AccountManager.get().token
    except IBMError:  # the client could not read the account either, so it has no key to quote
        return text
    return text.replace(str(token), "[API key]") if token else text


def _explained(error: Exception) -> QrlError:
    if isinstance(error, AccountNotFoundError):
        return InputError(f"no IBM Quantum account was found: {SET_KEY}")
    sign_in_status = getattr(error.__cause__, "status_code", 0) if isinstance(error, InvalidAccountError) else 0
    if isinstance(error, IBMNotAuthorizedError) or sign_in_status in (400, 401, 403):
        return InputError(f"IBM Quantum rejected the API key: {SET_KEY}")
    # The client blames the key for any failed sign-in, and the device's name for any failed list of devices.
    if isinstance(error, InvalidAccountError) and error.__cause__:
        return Unavailable("signing in failed")
    if isinstance(error, QiskitBackendNotFoundError):
        return Unavailable("it did not describe its devices")
    text = without_token(getattr(error, "message", str(error)))[:500].strip("'\". ")
    if isinstance(error, InvalidAccountError):
        return InputError(f"the IBM Quantum account cannot be used ({text}): {SET_KEY}")
    if isinstance(error, IBMInputValueError):
        return InputError(f"IBM Quantum: {text}")
    if re.search(r"\b(?!408|429)4\d\d Client Error", text):
        return Paused(f"IBM Quantum refused the request: {text}")
    return Unavailable(text)
