import threading

from tests.channels.messages import BULLETIN, failure, send
from warn.channels.callback import CallbackChannel
from warn.errors import DeliveryError


def test_the_function_gets_the_message_and_its_id():
    calls = []
    send(CallbackChannel(function=lambda *given: calls.append(given)))
    assert calls == [(BULLETIN, "msg_1")]


def test_a_fault_in_the_function_is_retried_unless_it_says_otherwise():
    def refuse(message, delivery_id):
        raise DeliveryError("no", permanent=True)

    error = failure(CallbackChannel(function=lambda *given: 1 / 0))
    assert "ZeroDivisionError" in str(error)
    assert not error.permanent
    assert failure(CallbackChannel(function=refuse)).permanent


def test_a_function_that_never_finished_has_not_accepted():
    async def never_run(message, delivery_id):
        pass

    done = threading.Event()
    assert "Timeout" in str(failure(CallbackChannel(function=lambda *given: done.wait(), timeout=0.05)))
    done.set()
    assert "async" in str(failure(CallbackChannel(function=never_run)))
