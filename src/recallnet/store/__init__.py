"""Rows of bytes under triggers, in one SQLite file. The store knows nothing of what the bytes mean.

`store` is the interface, over `rows` and `blobs`, and over the index: the `catalogue` of files, their `locations`
on the disk, and the `postings` of words. Under it, `database` runs transactions on a connection that `opened` has
checked, and `layout` defines the file. `holds`, `log` and `lineage` each close a way in which SQLite alone could lose
writes. `restore` rebuilds a store that they have refused.

The words here are SQLite's (sqlite.org/wal.html). A commit appends frames, each a version of one page, to the
write-ahead log, `NAME-wal`. The index, `NAME-shm`, says how many are committed. A checkpoint copies them into the
store's own file, after which the log may start again from its beginning. We call each such start a round of the log.
"""
