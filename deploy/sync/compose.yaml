# One machine: the server, and a service that keeps a photo folder in step. See docs/guides/syncing.md.
name: tagweave-sync

x-tagweave: &tagweave
  image: tagweave:0.1.0
  pull_policy: never
  user: ${PHOTOS_USER:?set it to the UID:GID that owns the photos}
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  logging: {driver: local}  # which rotates

x-data: &data
  type: bind
  source: ${DATA:?set it to a folder for the library, which that user owns}
  target: /data
  bind: {create_host_path: false}

services:
  server:
    <<: *tagweave
    command: [up]
    network_mode: none
    volumes: [*data]

  sync:
    <<: *tagweave
    command: [sync, /photos, --watch]
    # It finds the server's address and key in /data, and reaches it on loopback.
    network_mode: service:server
    volumes:
      - *data
      - type: bind
        source: ${PHOTOS:?set it to the photo folder}
        target: /photos
        bind: {create_host_path: false}
