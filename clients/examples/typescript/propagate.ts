// Uploads photos, tags a box in the first, and prints where the tag went and what is recommended there.
//
//   npm install && npm run build
//   TAGWEAVE_KEY=... node dist/propagate.js http://127.0.0.1:7480 LIBRARY TAG x0,y0,x1,y1 PHOTO...

import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { basename } from "node:path";

import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";

import { ObjectService } from "./build/generated/tagweave/v1/objects_pb.js";
import { OperationService } from "./build/generated/tagweave/v1/operations_pb.js";
import { PhotoService } from "./build/generated/tagweave/v1/photos_pb.js";

const [baseUrl, libraryId, tag, edges, ...files] = process.argv.slice(2);
const [x0, y0, x1, y1] = edges.split(",").map(Number);

const withKey: Interceptor = (next) => (request) => {
  request.header.set("authorization", `Bearer ${process.env.TAGWEAVE_KEY}`);
  return next(request);
};
const transport = createConnectTransport({ baseUrl, httpVersion: "1.1", interceptors: [withKey] });
const photos = createClient(PhotoService, transport);
const objects = createClient(ObjectService, transport);
const operations = createClient(OperationService, transport);

/** For each file: a message that names it, its chunks, and a message that ends it. */
async function* uploads() {
  for (const file of files) {
    yield { libraryId, upload: { photoId: basename(file) }, moreChunks: true };
    for await (const chunk of createReadStream(file)) yield { chunk, moreChunks: true };
    yield { moreChunks: false };
  }
}

async function main() {
  for await (const { photoId, error } of photos.addPhotos(uploads())) {
    if (error) throw new ConnectError(`${photoId}: ${error.message}`, error.code);
  }

  const seed = { photoId: basename(files[0]), place: { case: "box" as const, value: { x0, y0, x1, y1 } } };
  let operation = await objects.propagateTag({ libraryId, ...seed, tag, requestId: randomUUID() });
  const { operationId } = operation;
  while (!operation.done) operation = await operations.waitOperation({ libraryId, operationId });
  if (operation.error) throw new ConnectError(operation.error.message, operation.error.code);

  let pageToken = "";
  do {
    const page = await objects.listPropagationMatches({ libraryId, operationId, pageToken });
    for (const { match } of page.matches) {
      const query = { photo: { case: "photoId" as const, value: match!.photoId }, box: match!.box };
      const { recommendations } = await objects.recommendTags({ libraryId, query });
      console.log(JSON.stringify({ photo: match!.photoId, recommended: recommendations.map((each) => each.tag) }));
    }
    pageToken = page.nextPageToken;
  } while (pageToken);
}

await main().catch((failure) => {
  const error = ConnectError.from(failure);
  console.error(`${Code[error.code]}: ${error.rawMessage}`);
  process.exitCode = 1;
});
