"""Runs the site. TAGWEAVE_KEY holds an admin key with the prefix `site-`."""

import argparse
import os
import threading
from pathlib import Path

import uvicorn

from tagweave.client import Client

from .database import Database
from .mirror import follow
from .routes import Site

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("database", type=Path, help="the site's own SQLite file")
parser.add_argument("--gateway", default="127.0.0.1:7411")
parser.add_argument("--port", type=int, default=8000)
options = parser.parse_args()

database = Database(options.database)
with Client(options.gateway, os.environ["TAGWEAVE_KEY"]) as client:
    threading.Thread(target=follow, args=(client, database), daemon=True).start()
    uvicorn.run(Site(client, database).app(), host="127.0.0.1", port=options.port)
