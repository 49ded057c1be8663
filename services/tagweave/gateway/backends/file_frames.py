"""The frame of a file that a caller sends. The gateway decodes no image itself."""

from tagweave.domain.vision.box import Box
from tagweave.internal.v1 import features_pb2
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import upload


def frame_of(features: FeatureServiceStub, file: bytes) -> Box:
    """A box round the whole upright picture."""
    chunks = (features_pb2.DescribeFileRequest(image=each) for each in wire.image_parts(file))
    described = upload(features.DescribeFile, chunks)
    return Box(0, 0, described.width, described.height)
