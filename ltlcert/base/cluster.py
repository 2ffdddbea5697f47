"""A connection to a Dask cluster, with our own errors."""

import contextlib
import logging
import os
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

from ltlcert.base.errors import InputError, LtlcertError, import_extra

Returned = TypeVar("Returned")

POLL_SECONDS = 1.0
_CONNECT_SECONDS = 10.0


class Cluster:
    """`timeout` is how long it may be without workers. Once it is connected, its errors are of the kind `failure`."""

    def __init__(self, address: str, timeout: float, failure: type[LtlcertError]) -> None:
        distributed = import_extra("distributed", "dask", "--scheduler")
        self._address, self._timeout, self._failure = address, timeout, failure
        with contextlib.ExitStack() as stack:
            # Dask logs each failure with its traceback, and we report it too.
            stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL + 1))
            try:
                # A client that is given a malformed address cannot be closed, so look at the address first.
                distributed.comm.get_address_host(address)
                self.client = distributed.Client(address, timeout=min(timeout, _CONNECT_SECONDS), set_as_default=False)
            except Exception as error:
                raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
            stack.callback(self.client.close)
            self._connection = stack.pop_all()

    def resident(self, make: Callable[..., object], *arguments: object) -> Any:
        """An object that lives on the cluster. Each worker whose task is given it gets a copy, and keeps that."""
        return self.client.submit(make, *arguments, key=f"ltlcert-{os.urandom(8).hex()}")

    def threads(self) -> dict[str, int]:
        """The threads of each worker, by its address, once there is any."""
        try:
            self.client.wait_for_workers(1, timeout=self._timeout)
            return self.client.nthreads()
        except Exception as error:
            message = f"the Dask scheduler at {self._address} has gone, or has no workers: {error}"
            raise self._failure(message) from None

    def result(self, future: futures.Future[Returned]) -> Returned:
        try:
            return future.result()
        except Exception as error:
            hint = "each worker needs the same ltlcert" if isinstance(error, ImportError | AttributeError) else None
            raise self._failure(f"the cluster failed: {type(error).__name__}: {error}", hint=hint) from None

    def close(self) -> None:
        self._connection.close()
