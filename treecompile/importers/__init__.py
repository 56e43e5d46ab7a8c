"""Other libraries' models, with every quirk of theirs resolved into plain conditions."""
