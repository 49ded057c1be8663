"""Flickr's licences, by the short names that a user filters with."""

import re
from dataclasses import dataclass
from enum import StrEnum


class LicenceKind(StrEnum):
    BY = "by"
    BY_SA = "by-sa"
    BY_ND = "by-nd"
    BY_NC = "by-nc"
    BY_NC_SA = "by-nc-sa"
    BY_NC_ND = "by-nc-nd"
    PUBLIC_DOMAIN = "public-domain"
    ALL_RIGHTS_RESERVED = "all-rights-reserved"
    OTHER = "other"


OPEN_KINDS = (LicenceKind.BY, LicenceKind.BY_SA, LicenceKind.PUBLIC_DOMAIN)  # allow changes and commercial use
# These have no Creative Commons address: 7 is "No known copyright restrictions", 8 a United States government work.
_BY_ID = {"0": LicenceKind.ALL_RIGHTS_RESERVED, "7": LicenceKind.PUBLIC_DOMAIN, "8": LicenceKind.PUBLIC_DOMAIN}


@dataclass(frozen=True)
class Licence:
    kind: LicenceKind
    name: str
    url: str


def licence_from(number: str, name: str, url: str) -> Licence:
    """By its address where it can be, so that a new version of a licence is known too."""
    kind = _BY_ID.get(number, LicenceKind.OTHER)
    if "creativecommons.org/publicdomain/" in url:
        kind = LicenceKind.PUBLIC_DOMAIN
    elif found := re.search(r"creativecommons\.org/licenses/(by(-nc)?(-sa|-nd)?)/", url):
        kind = LicenceKind(found[1])
    return Licence(kind, name or f"Flickr licence {number or 'unknown'}", url)
