"""Has the features service describe a boxed object."""

from tagweave.domain.photos.images import Image
from tagweave.domain.vision.box import Box
from tagweave.domain.vision.region import Region
from tagweave.internal.v1.features_pb2 import DescribeRegionRequest
from tagweave.internal.v1.features_pb2_grpc import FeatureServiceStub
from tagweave.runtime.rpc import wire
from tagweave.runtime.rpc.calls import upload


def describe_region(features: FeatureServiceStub, image: Image, box: Box | None) -> Region:
    """With no box, the whole picture."""
    outline = wire.box_message(box) if box else None
    parts = (DescribeRegionRequest(image=part, box=outline) for part in wire.image_parts(image))
    return wire.region_from(upload(features.DescribeRegion, parts))
