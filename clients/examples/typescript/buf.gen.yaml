version: v2
inputs:
  # protos/tagweave/v1, compiled together with the Google protos that it imports.
  - binary_image: ../../../protos/public-api.binpb.gz
plugins:
  - local: protoc-gen-es
    out: build/generated
    include_imports: true
    opt: [target=ts, import_extension=js]
