"""Models that were made elsewhere, with every quirk of theirs resolved into plain conditions."""
