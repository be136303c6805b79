"""Recall of arrays from damaged cues: a shortlist, judges that rank it, and a test of the winner's lead."""
