"""A real gateway in this process, with no service behind it: enough for all that is decided at the door."""

import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import grpc
from google.protobuf import descriptor_pool, message_factory

from tagweave.client import Client
from tagweave.gateway.servicer import PUBLIC_SERVICES, serving
from tagweave.runtime.settings import Settings

OWNER_KEY = "the-owner-key-of-these-tests-0123456789"


def methods():
    return [method for name in PUBLIC_SERVICES for method in descriptor_pool.Default().FindServiceByName(name).methods]


def method_named(name):
    return next(method for method in methods() if method.name == name)


def request_for(method, library="", **fields):
    if "library_id" in method.input_type.fields_by_name:
        fields["library_id"] = library
    return message_factory.GetMessageClass(method.input_type)(**fields)


@dataclass
class LoneGateway:
    settings: Settings
    address: str
    channel: grpc.Channel
    owner: Client

    def library(self, prefix=""):
        return self.owner.libraries.create(prefix + uuid.uuid4().hex, auto_predict=False).library_id

    def key(self, role, *libraries):
        return self.owner.keys.create("a test", role, libraries).secret

    def prefix_key(self, role, prefix):
        return self.owner.keys.create("a test", role, prefix=prefix).secret

    def client(self, key, library="default", retry_for=0):
        return Client(self.address, key, library=library, retry_for=retry_for)

    def start(self, method, key, requests):
        """Any kind of call, as a stream each way."""
        call = self.channel.stream_stream(
            f"/{method.containing_service.full_name}/{method.name}",
            lambda request: request.SerializeToString(),
            message_factory.GetMessageClass(method.output_type).FromString,
        )
        return call(requests, metadata=[] if key is None else [("authorization", f"Bearer {key}")], timeout=60)

    def status(self, method, key, *requests):
        call = self.start(method, key, iter(requests))
        try:
            list(islice(call, 1 if method.name == "WatchChanges" else None))  # which has no end
            call.cancel()
        except grpc.RpcError as error:
            return error.code().name, error.details()
        return "OK", ""


@contextmanager
def lone_gateway(data, name="a", **settings):
    """Those on one folder are replicas."""
    settings = Settings(data=data, sockets=data / name, port=0, workers=1, **{"owner_key": OWNER_KEY} | settings)
    settings.sockets_folder.mkdir(parents=True, exist_ok=True)
    with serving(settings):
        address = settings.address_file.read_text().strip()
        with grpc.insecure_channel(address) as channel, Client(address, OWNER_KEY) as owner:
            yield LoneGateway(settings, address, channel, owner)
