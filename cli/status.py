"""`onemaster status`: ask reference brokers who is master."""

import argparse
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from onemaster.broker_ref.settings import Address
from onemaster.cli.outcome import INCONCLUSIVE, PASSED, VIOLATION, print_json, refuse

_PATIENCE = 3.0
_MAX_ANSWER_BYTES = 64 * 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "addresses", nargs="+", metavar="ADDRESS", help="a statusListen: HOST:PORT or http://..."
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    try:
        addresses = list(dict.fromkeys(map(_parse, arguments.addresses)))
    except ValueError as error:
        return refuse(error)
    with ThreadPoolExecutor(32) as pool:
        nodes = list(pool.map(_ask, addresses))
    masters = sum(node.get("Slave") is False for node in nodes)
    if arguments.json:
        print_json({"masters": masters, "nodes": nodes})
    else:
        width = max(len(str(address)) for address in addresses)
        for node in nodes:
            print(f"{node['address']:<{width}}  {_describe(node)}")
        print({0: "no master", 1: "one master"}.get(masters, f"{masters} masters"))
    return {0: INCONCLUSIVE, 1: PASSED}.get(masters, VIOLATION)


def _parse(text: str) -> Address:
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        plain = text.isprintable() and " " not in text
        if plain and url.scheme == "http" and url.hostname and url.port and url.path in ("", "/"):
            url.hostname.encode("idna")
            return Address(url.hostname, url.port)
    except ValueError:
        pass
    raise ValueError(
        f"{text!r} is not a status address: give a node's statusListen, as HOST:PORT or http://HOST:PORT"
    )


def _ask(address: Address) -> dict[str, object]:
    connection = http.client.HTTPConnection(address.host, address.port, timeout=_PATIENCE)
    try:
        connection.request("GET", "/")
        answer = json.loads(connection.getresponse().read(_MAX_ANSWER_BYTES))
    except OSError as error:
        return {"address": str(address), "error": error.strerror or str(error)}
    except (http.client.HTTPException, ValueError):
        answer = None
    finally:
        connection.close()
    if not isinstance(answer, dict) or not isinstance(answer.get("Slave"), bool):
        return {"address": str(address), "error": "this is not a reference broker's status port"}
    return {"address": str(address)} | {
        key: answer.get(key) for key in ("brokerName", "Slave", "state", "inSync")
    }


def _describe(node: dict[str, object]) -> str:
    if "error" in node:
        return f"no answer: {node['error']}"
    in_sync = ", in sync" if node["inSync"] else ""
    return f"{node['brokerName']}  Slave={str(node['Slave']).lower()}  {node['state']}{in_sync}"
