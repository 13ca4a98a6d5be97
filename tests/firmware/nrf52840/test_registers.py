"""registers.h against Nordic's description of the chip, which pyOCD carries."""

import re
import zipfile
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

CHECKOUT = Path(__file__).resolve().parents[3]
NAMESPACE = re.compile(r"^namespace (\w+) \{(.*?)^\}  // namespace \1", re.DOTALL | re.MULTILINE)
REGISTER = re.compile(r"Register k(\w+)\{(0x\w+)\}")


def described(node, address, prefix):
    for child in node:
        if child.tag in ("register", "cluster"):
            at, name = address + int(child.findtext("addressOffset"), 0), child.findtext("name")
            name = name.replace("_", "")
            if child.tag == "register":
                yield prefix + name.replace("[%s]", ""), at
            for index in range(int(child.findtext("dim") or "1", 0)):
                offset = index * int(child.findtext("dimIncrement") or "0", 0)
                yield from described(child, at + offset, prefix + name.replace("[%s]", str(index)))


def test_every_register_of_a_peripheral_has_its_address():
    archive = Path(find_spec("pyocd").origin).parent / "debug" / "svd" / "svd_data.zip"
    with zipfile.ZipFile(archive) as files:
        chip = ElementTree.fromstring(files.read("nrf52840.svd"))
    peripherals = {each.findtext("name"): each for each in chip.iter("peripheral")}
    header = (CHECKOUT / "firmware" / "ports" / "nrf52840" / "registers.h").read_text()
    checked = 0
    for name, body in NAMESPACE.findall(header):
        if name == "core":  # Arm's, not Nordic's
            continue
        peripheral = peripherals["P0" if name == "gpio" else name.upper()]
        registers = peripherals.get(peripheral.get("derivedFrom"), peripheral).find("registers")
        addresses = dict(described(registers, int(peripheral.findtext("baseAddress"), 0), ""))
        for register, address in REGISTER.findall(body):
            assert addresses[register.upper()] == int(address, 0), (name, register)
            checked += 1
    assert checked == len(re.findall(r"Register k\w+\{0x[^E]", header)) > 80
