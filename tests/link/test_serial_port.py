import errno
import os
import threading

import pytest

from hfedsl.errors import HfedslError
from hfedsl.link import serial_port
from hfedsl.link.serial_port import SerialTransport


class Cable:
    """A pty under a fixed name, which can be pulled and plugged in again."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self.board, self._port = os.openpty()
        self.path.symlink_to(os.ttyname(self._port))

    def pull(self):
        self.path.unlink()
        os.close(self.board)
        os.close(self._port)


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "ttyACM0")
    yield cable
    if cable.path.is_symlink():
        cable.pull()


@pytest.fixture
def transport(cable):
    transport = SerialTransport(str(cable.path), reconnect_s=2)
    yield transport
    transport.close()


def test_every_byte_value_passes_unchanged_both_ways(cable, transport):
    data = bytes(range(256))
    transport.write(data)
    assert os.read(cable.board, 1024) == data
    os.write(cable.board, data)
    assert transport.read(5) == data


def test_a_read_of_a_silent_line_ends_empty(transport):
    assert transport.read(0.1) == b""


def test_a_read_waits_for_bytes_that_come_within_its_timeout(cable, transport):
    threading.Timer(0.2, os.write, (cable.board, b"x")).start()
    assert transport.read(60) == b"x"


def test_a_missing_port_is_named(tmp_path):
    with pytest.raises(HfedslError, match=r"^serial:.*absent does not exist"):
        SerialTransport(str(tmp_path / "absent"))


def test_an_ordinary_file_is_no_port(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(HfedslError, match="notes is not a serial port"):
        SerialTransport(str(tmp_path / "notes"))


def test_a_forbidden_port_says_how_to_get_access(cable, monkeypatch):
    def refuse(*_):  # File modes do not stop root.
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(HfedslError, match=r"ttyACM0 .*dialout"):
        patch.setattr(os, "open", refuse)
        SerialTransport(str(cable.path))


def test_a_second_user_is_refused_until_the_first_closes(cable, transport):
    with pytest.raises(HfedslError, match="ttyACM0 is in use"):
        SerialTransport(str(cable.path))
    transport.close()
    SerialTransport(str(cable.path)).close()
    with pytest.raises(HfedslError, match="ttyACM0 is closed"):
        transport.write(b"x")


def test_a_port_that_takes_no_data_is_given_up(cable, monkeypatch):
    monkeypatch.setattr(serial_port, "WRITE_TIMEOUT_S", 0.1)
    transport = SerialTransport(str(cable.path))
    with pytest.raises(HfedslError, match="ttyACM0 accepts no data"):
        transport.write(bytes(1 << 20))
    transport.close()


@pytest.mark.parametrize("first_call", ["read", "write"])
def test_a_pulled_cable_is_reopened_when_it_returns(cable, transport, first_call):
    cable.pull()
    plugging = threading.Timer(0.2, cable.plug)
    plugging.start()
    if first_call == "read":
        assert transport.read(0.01) == b""
    transport.write(b"again")
    plugging.join()
    assert os.read(cable.board, 16) == b"again"


def test_a_cable_that_stays_out_is_reported(cable):
    transport = SerialTransport(str(cable.path), reconnect_s=0.2)
    cable.pull()
    with pytest.raises(HfedslError, match="ttyACM0 was disconnected"):
        transport.read(1)
